"""Runs Gauntlet agents on the Codex CLI."""
