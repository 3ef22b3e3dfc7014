"""Runs Gauntlet agents on the Claude Code CLI."""
