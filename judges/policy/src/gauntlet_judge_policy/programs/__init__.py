"""Reads a command line by what the catalog knows about its program."""
