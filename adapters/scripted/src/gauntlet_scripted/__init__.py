"""Scripted Gauntlet agents, whose tool calls are judged and really run."""
