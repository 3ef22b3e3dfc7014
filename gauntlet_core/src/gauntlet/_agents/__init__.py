"""The one path to an agent."""
