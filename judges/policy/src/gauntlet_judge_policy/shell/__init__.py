"""Parses a shell script, and traces it without running it."""
