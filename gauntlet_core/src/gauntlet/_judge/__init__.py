"""The judge, which allows or denies each tool call."""
