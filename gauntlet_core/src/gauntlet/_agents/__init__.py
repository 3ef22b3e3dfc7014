"""The one path to an agent, and the judge of its tool calls."""
