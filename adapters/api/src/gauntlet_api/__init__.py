"""Runs Gauntlet agents on any model API, through LiteLLM."""
