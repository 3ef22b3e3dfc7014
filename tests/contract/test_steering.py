"""A person steers the real Claude Code, whose model is scripted, under a real driver."""

import json
import threading

from gauntlet.testing import Refuse, Say
from helpers import calls, drive, status, task
from real_agents import Claude


def test_claude_code_finishes_its_turn_at_a_pause_and_then_gets_the_words(scratch, builder):
    asked, steered = threading.Event(), threading.Event()

    def model(request):
        if "Use the csv module." in request.text:
            return Say("I have used it.")
        if request.tool_results:
            return Refuse(529, "Overloaded", {"type": "overloaded_error"})
        asked.set()
        steered.wait(60)
        return Claude.write("a.txt", "half of the work\n")

    server = builder(Claude, model)
    scratch.pipeline(task())
    driver = scratch.spawn("run", "feature")
    assert asked.wait(60)

    scratch.cli("tell", "feature", "Use the csv module.")
    said = scratch.cli("pause", "feature", "--no-wait").stdout
    steered.set()

    assert "Waiting for the turn of builder at work" in said
    assert "paused at your request" in driver.communicate()[0]
    assert (scratch.run().worktree / "a.txt").exists()
    assert not status(scratch)["messages"][0]["delivered"]

    drive(scratch, "resume", to="done")

    continued = json.dumps(server.requests[-1].body["messages"])
    assert continued.index("half of the work") < continued.index("Use the csv module.")
    assert "The task has changed" not in continued
    assert calls(scratch) == ["task-1", "task-1"]
    assert status(scratch)["messages"][0]["delivered"]
