"""What the kernel does with an adapter's events and faults. Each turn here is a Python function."""

from types import SimpleNamespace

import attrs
import pytest

import gauntlet
from gauntlet import AgentError, Metered, SessionStarted, ToolResult, Usage
from helpers import assert_refused, audit, drive, task


def run_turns(scratch, *turns, to="done", profile=None, **step):
    """Run one agent task, whose turns are these functions. Return what the command printed."""
    remaining = list(turns)

    @attrs.frozen(kw_only=True)
    class Functions(gauntlet.Adapter):
        scripted = uses_tools = True
        harmless_tools = frozenset({"Think"})

        def run(self, turn):
            return remaining.pop(0)(turn) or "Done."

    adapters = gauntlet.hookimpl(lambda: {"functions": Functions})
    scratch.plugins["functions"] = SimpleNamespace(gauntlet_adapters=adapters)
    builder = {"adapter": "functions", **(profile or {})}
    scratch.configure(agents={"builder": builder}, dependency_retry_base_s=0)
    scratch.pipeline(task(**step))
    said = drive(scratch, "run", to=to).stdout
    assert remaining == []
    return said


def cut_off(turn):
    turn.emit(SessionStarted("first"))
    turn.emit(Metered(Usage(input_tokens=100, output_tokens=10), cumulative=True))
    turn.emit(gauntlet.Message("I have begun."))
    raise AgentError("unavailable", "overloaded")


@pytest.mark.parametrize(("reported", "counted"), [(250, 250), (30, 130)], ids=["grown", "reset"])
def test_a_running_total_is_counted_once(scratch, reported, counted):
    def continued(turn):
        assert turn.session == "first"
        turn.emit(Metered(Usage(input_tokens=reported, output_tokens=20), cumulative=True))

    run_turns(scratch, cut_off, continued)

    assert scratch.run().state.totals.input_tokens == counted


def test_a_lost_conversation_starts_again_with_the_whole_prompt(scratch):
    seen = []

    def lost(turn):
        raise AgentError("session_lost", "no such session")

    run_turns(scratch, cut_off, lost, lambda turn: seen.append((turn.session, turn.prompt)))

    ((session, prompt),) = seen
    assert session is None
    assert "Work." in prompt


@pytest.mark.parametrize(("cached", "cost"), [({}, 2.5), ({"cached_input": 0.5}, 1.9)])
def test_a_profiles_price_gives_the_cost(scratch, cached, cost):
    usage = Usage(input_tokens=1_000_000, cached_input_tokens=400_000, output_tokens=50_000)
    price = {"input": 2, "output": 10} | cached

    run_turns(scratch, lambda turn: turn.emit(Metered(usage)), profile={"price": price})

    assert scratch.run().state.totals.cost_usd == pytest.approx(cost)


def test_an_adapters_warning_is_kept_with_its_step(scratch):
    run_turns(scratch, lambda turn: turn.warn("has no network"))

    assert scratch.run().state.step("work").warnings == ["builder has no network"]


def test_a_harmless_tool_is_not_put_to_the_judge(scratch):
    def think(turn):
        assert turn.gate.decide("Think", {}, call_id="1").allow
        turn.emit(ToolResult("", ran=True, call_id="1"))

    run_turns(scratch, think)

    assert (audit(scratch), scratch.run().state.step("work").allowed) == ([], 0)


@pytest.mark.parametrize("call_id", ["1", "2", None], ids=["twice", "another", "unnamed"])
def test_a_tool_call_that_ran_without_its_own_allow_halts_the_run(scratch, call_id):
    def one_too_many(turn):
        assert turn.gate.decide("Bash", {"command": "ls"}, call_id="1").allow
        turn.emit(ToolResult("", ran=True, call_id="1"))
        turn.emit(ToolResult("", ran=True, call_id=call_id))

    run_turns(scratch, one_too_many, to="halted")

    assert "ran without the judge's allow" in scratch.run().state.stop.message


def test_an_agent_whose_calls_never_reached_the_judge_has_not_succeeded(scratch):
    def blocked(turn):
        turn.gate.blocked = True

    run_turns(scratch, blocked, to="halted")

    assert "no tool call of builder reached the judge" in scratch.run().state.stop.message


def test_an_adapter_that_needs_an_endpoint_is_told_what_to_install(scratch):
    scratch.configure(disabled_plugins=["judge-service"])

    run_turns(scratch, lambda turn: turn.gate.endpoint, to="halted")

    assert "gauntlet-judge-service" in scratch.run().state.stop.message


def test_a_program_that_is_missing_halts_with_its_name(scratch):
    run_turns(scratch, lambda turn: turn.spawn(["no-such-agent"]), to="halted")

    assert "cannot start no-such-agent" in scratch.run().state.stop.message


def test_a_program_that_outlasts_the_profiles_time_limit_halts(scratch):
    def slow(turn):
        turn.spawn(["sleep", "60"])

    run_turns(scratch, slow, to="halted", profile={"timeout_s": 0.3})

    assert scratch.run().state.stop.reason == "timeout"


def test_a_program_is_answered_while_it_runs_and_is_asked_to_stop_at_the_time_limit(scratch):
    heard, long_line = [], "x" * 300_000

    def converse(turn):
        stdin = gauntlet.LiveInput()
        stdin.write(f"{long_line}\n")
        stdin.on_timeout = "cancel\n"

        def answer(line):
            heard.append(line)
            if line == long_line:
                stdin.write("second\n")
            elif line == "cancel":
                stdin.close()

        turn.spawn("cat; echo left", stdin=stdin, on_stdout=answer)

    run_turns(scratch, converse, to="halted", profile={"agent_silent_timeout_s": 1})

    assert heard == [long_line, "second", "cancel", "left"]
    assert scratch.run().state.stop.reason == "timeout"


def test_a_transcript_reads_back_and_a_broken_line_is_skipped(scratch, tmp_path):
    said = [ToolResult("x" * 100_000, ran=False), Metered(Usage(input_tokens=5))]

    def talk(turn):
        for event in said:
            turn.emit(event)

    run_turns(scratch, talk)
    (path,) = scratch.run().folder.rglob(gauntlet.TRANSCRIPT_FILE)
    with path.open("a") as file:
        file.write('{"at": "2026-01-01T00:00:00", "kind": "Future"}\n[]\n{"at": "2026-')

    assert [entry.event for entry in gauntlet.read_transcript(path.parent)] == said
    assert list(gauntlet.read_transcript(tmp_path)) == []
    assert "more characters" in path.with_name("transcript.md").read_text()


def test_a_plugins_warning_before_a_call_is_given_once(scratch):
    warn = gauntlet.hookimpl(lambda: "the quota is low")
    scratch.plugins["quota"] = SimpleNamespace(gauntlet_before_agent_call=warn)

    run_turns(scratch, cut_off, lambda turn: None)

    assert scratch.run().state.warnings.count("the quota is low") == 1


def test_a_rung_that_cannot_be_created_stops_the_judge(scratch):
    class Broken(gauntlet.Rung):
        def __init__(self, context):
            raise KeyError("rules")

    rungs = gauntlet.hookimpl(lambda: {"broken": Broken})
    scratch.plugins["broken"] = SimpleNamespace(gauntlet_judge_rungs=rungs)

    assert_refused(scratch.cli("judge", "check", "ls"), "'broken' failed to load", "KeyError")
