"""The text of a run's pull request."""
