"""Gauntlet's standard pipeline: from a PRD to a reviewed branch."""
