"""`gauntlet eval mine`: cases from the history of a repository."""
