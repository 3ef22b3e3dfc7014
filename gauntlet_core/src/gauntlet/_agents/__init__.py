"""The one path by which an agent is called."""
