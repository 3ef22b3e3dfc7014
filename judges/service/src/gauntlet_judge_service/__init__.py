"""Serves Gauntlet's judge to agent CLIs on loopback."""
