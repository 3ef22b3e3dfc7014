"""Each of our adapters passes the suite that the test kit gives to everyone."""

import pytest

from gauntlet.testing import AdapterConformance, Call, Refuse, Say
from helpers import bash
from real_agents import Claude, Codex, api_profile


class RealCli(AdapterConformance):
    pytestmark = pytest.mark.slow

    @pytest.fixture(autouse=True)
    def _program(self, find_cli):
        self.program = find_cli(self.cli.name)

    def profile(self, server):
        return self.cli.profile(self.program, server)

    def shell(self, command):
        return self.cli.shell(command)

    def structured(self, value):
        return self.cli.structured(value)


class TestClaudeCode(RealCli):
    cli = Claude


class TestCodex(RealCli):
    cli = Codex


class TestApi(AdapterConformance):
    def profile(self, server):
        return api_profile(server)


class TestScripted(AdapterConformance):
    """Its script takes the server's place, so nothing can be asked of what a model was sent."""

    test_a_long_and_awkward_prompt_arrives_as_text = None
    test_a_schema_reaches_the_model_and_its_reply_is_read = None
    test_a_reply_that_does_not_fit_is_repaired_and_all_usage_counts_once = None
    test_a_silent_model_is_given_up_at_the_time_limit = None
    test_the_model_is_told_why_a_call_was_denied = None

    def profile(self, server):
        turns, tools = [], []
        for answer in server.script:
            match answer:
                case Call(_, command):
                    tools.append(bash(command))
                case Say(text):
                    turns.append({"tools": tools, "reply": text})
                case Refuse(status):
                    turns.append(
                        {"error": "refused" if status < 500 else "unavailable", "times": 1}
                    )
        self.scratch.write("script.yaml", turns)
        return {"adapter": "scripted", "script": "script.yaml"}

    def shell(self, command):
        return Call("Bash", command)
