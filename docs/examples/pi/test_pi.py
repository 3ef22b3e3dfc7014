"""The real pi, which must be on PATH, against a scripted model."""

import json
from pathlib import Path

from gauntlet.testing import AdapterConformance, Call


def pi_profile(server):
    settings = Path.home() / ".pi" / "agent"
    settings.mkdir(parents=True)
    provider = {"baseUrl": server.url, "api": "anthropic-messages", "apiKey": "dummy"}
    models = {"providers": {"local": provider | {"models": [{"id": "scripted"}]}}}
    no_retries = {"retry": {"enabled": False, "provider": {"maxRetries": 0}}}
    (settings / "models.json").write_text(json.dumps(models))
    (settings / "settings.json").write_text(json.dumps(no_retries))
    return {"adapter": "pi", "model": "local/scripted"}


class TestPi(AdapterConformance):
    def profile(self, server):
        return pi_profile(server)

    def shell(self, command):
        return Call("bash", {"command": command})
