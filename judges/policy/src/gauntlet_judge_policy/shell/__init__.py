"""Reads a shell script, and follows it without running it."""
