"""A model provider on loopback that follows a script, for real agent CLIs and LiteLLM to call."""

from gauntlet.scripted_model._server import ModelRequest, ModelServer, Refuse, Script
from gauntlet.scripted_model._wire import Call, Say

__all__ = ["Call", "ModelRequest", "ModelServer", "Refuse", "Say", "Script"]
