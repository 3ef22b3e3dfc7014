"""Eval reports as text, JSON, JUnit XML and HTML."""
