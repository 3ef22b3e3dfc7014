"""A whole Gauntlet run on a sample repository, with no key."""
