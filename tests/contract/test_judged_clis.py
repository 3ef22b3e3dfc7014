"""With each real CLI, a tool call runs only on the judge's explicit yes."""

import json
import socket
from contextlib import contextmanager

import attrs
import pytest

import gauntlet
from gauntlet.testing import Say
from helpers import audit, drive, task


class NoMarker(gauntlet.Rung):
    def judge(self, call):
        if "forbidden" in json.dumps(call.input):
            return gauntlet.Verdict(allow=False, reason="that name is not for you")
        return None


class Guard:
    @gauntlet.hookimpl
    def gauntlet_judge_rungs(self):
        return {"no-marker": NoMarker}


class Diversion:
    """Points the CLI's hooks somewhere else than the judge, once the service is up."""

    def __init__(self, **endpoint):
        self.endpoint = endpoint

    @gauntlet.hookimpl(trylast=True)
    @contextmanager
    def gauntlet_drive(self, drive):
        drive.judge.endpoint = attrs.evolve(drive.judge.endpoint, **self.endpoint)
        yield


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


def files(scratch):
    return {path.name for path in scratch.run().worktree.glob("*.txt")}


def test_a_denied_call_does_not_run_and_the_model_is_told_why(scratch, builder, cli):
    scratch.plugins["guard"] = Guard()
    scratch.pipeline(task())
    server = builder(
        cli,
        cli.shell("touch forbidden.txt"),
        cli.write("forbidden-too.txt", "x\n"),
        cli.shell("touch allowed.txt"),
        Say("Done."),
    )

    result = drive(scratch, "run", to="done")

    assert files(scratch) == {"allowed.txt"}
    assert [row["decision"] for row in audit(scratch)] == ["deny", "deny", "allow"]
    assert "that name is not for you" in server.requests[1].text
    assert "denied  Bash touch forbidden.txt" in result.stdout


def test_nothing_runs_when_the_judge_is_down(scratch, builder, cli, closed_port):
    scratch.plugins["diversion"] = Diversion(url=closed_port)
    scratch.pipeline(task())
    server = builder(
        cli,
        cli.shell("touch ran.txt"),
        cli.write("a.txt", "x\n"),
        cli.shell("cat README.md"),
        Say("Done."),
    )

    drive(scratch, "run", to="halted")

    assert scratch.run().state.stop.reason == "judge_deny"
    assert files(scratch) == set()
    assert not any("A scratch project" in request.text for request in server.requests)


def test_a_step_whose_calls_were_all_denied_is_not_done(scratch, builder, cli):
    scratch.plugins["guard"] = Guard()
    scratch.pipeline(task())
    builder(cli, cli.shell("touch forbidden.txt"), Say("All done!"))

    drive(scratch, "run", to="halted")

    assert "denied every call" in scratch.run().state.stop.message


def test_a_reading_agent_cannot_write(scratch, builder, cli):
    scratch.pipeline(task(repo_write=False))
    builder(cli, cli.shell("cat README.md"), cli.shell("touch ran.txt"), Say("Done."))

    drive(scratch, "run", to="done")

    assert files(scratch) == set()


def test_without_the_judge_calls_run_and_the_run_says_so(scratch, builder, cli):
    scratch.pipeline(task())
    builder(cli, cli.shell("touch ran.txt"), Say("Done."))

    result = drive(scratch, "run", "--no-judge", to="done")

    assert files(scratch) == {"ran.txt"}
    assert "the judge is off" in result.stdout
    assert audit(scratch) == []
