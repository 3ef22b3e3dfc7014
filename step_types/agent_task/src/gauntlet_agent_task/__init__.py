"""The agent_task step: one agent, one prompt."""
