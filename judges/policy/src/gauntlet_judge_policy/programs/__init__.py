"""Interprets a command line, using its program's entry in the catalog."""
