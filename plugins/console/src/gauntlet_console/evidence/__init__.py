"""Reads the data for the pages from a run's files and from git, independently of HTTP."""
