"""The `api` adapter, on the real LiteLLM."""

import json
import os

import pytest

from gauntlet.testing import Refuse, Say
from helpers import assert_refused, cycle, drive, status, task
from real_agents import api_profile


@pytest.fixture
def writer(scratch, model_server):
    def configure(*answers, **keys):
        server = model_server(answers)
        scratch.configure(
            agents={"builder": api_profile(server, **keys)}, dependency_retry_base_s=0
        )
        scratch.pipeline(task(output="notes.md"))
        return server

    return configure


def test_a_reply_is_kept_and_priced_and_no_judge_is_started(scratch, writer):
    server = writer(Say("Notes."), effort="minimal")

    drive(scratch, "run", to="done")

    assert (scratch.run().folder / "artifacts/notes.md").read_text() == "Notes.\n"
    assert server.requests[0].body["reasoning_effort"] == "minimal"
    assert server.requests[0].headers["authorization"] == "Bearer dummy-openai-key"
    totals = status(scratch)["totals"]
    assert (totals["input_tokens"], totals["cached_input_tokens"]) == (100, 40)
    assert totals["cost_usd"] > 0
    assert scratch.run().state.start.rungs == []


def test_an_unknown_model_has_an_unknown_cost_unless_it_is_given_a_price(scratch, writer):
    writer(Say("Notes."), model="openai/home-made")
    drive(scratch, "run", to="done")
    assert status(scratch)["totals"]["cost_usd"] is None

    scratch.cli("clean", "feature", "--force")
    writer(Say("Notes."), model="openai/home-made", price={"input": 1000, "output": 10000})
    drive(scratch, "run", to="done")
    assert status(scratch)["totals"]["cost_usd"] == pytest.approx(0.2)


def test_a_schema_goes_out_strict_and_a_reply_that_misses_it_is_sent_back(scratch, model_server):
    server = model_server([Say("Looks fine!"), Say(json.dumps({"findings": [], "summary": "Ok."}))])
    fixer = {"adapter": "scripted", "script": "script.yaml"}
    scratch.write("script.yaml", [])
    model = api_profile(server)
    scratch.configure(agents={"reviewer": model, "triage": model, "builder": fixer})
    scratch.pipeline(cycle(artifact="prd.md"))

    drive(scratch, "run", to="done")

    contract = server.requests[0].body["response_format"]["json_schema"]
    assert contract["strict"] is True
    assert contract["schema"]["required"] == ["findings", "open_questions", "summary"]
    assert "Looks fine!" in server.requests[1].text


@pytest.mark.parametrize(
    ("refusal", "state", "requests"),
    [
        (Refuse(503), "parked_provider_unavailable", 4),
        (Refuse(429, headers={"Retry-After": "0"}), "parked_provider_unavailable", 4),
        (Refuse(429, headers={"Retry-After": "7200"}), "parked_provider_unavailable", 1),
        (Refuse(429, "You exceeded your current quota"), "parked_usage_limit", 1),
        (
            Refuse(429, "You exceeded your current quota", {"code": "insufficient_quota"}),
            "halted",
            1,
        ),
        (Refuse(429, error={"code": "project_spend_limit_exceeded"}), "halted", 1),
        (Refuse(429, "You have reached your API usage limits"), "halted", 1),
        (Refuse(401), "halted", 1),
        (Refuse(400), "halted", 1),
    ],
)
def test_each_error_has_its_own_outcome(scratch, writer, refusal, state, requests):
    server = writer(refusal)

    result = drive(scratch, "run", to=state)

    assert len(server.requests) == requests
    assert "Give Feedback" not in result.stdout


def test_a_missing_key_is_named_before_anything_starts(scratch, writer):
    server = writer(Say("Notes."))
    del os.environ["OPENAI_API_KEY"]
    scratch.write(".env", "OPENAI_API_KEY=from-a-file\n")

    assert_refused(scratch.cli("run", "feature"), "agents.builder", "needs OPENAI_API_KEY")
    assert server.requests == []


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"model": "gpt-4o-mini", "effort": "high"}, "does not take reasoning_effort high"),
        ({"model": "no-such-model"}, "write it as PROVIDER/MODEL"),
        ({"api_key": "secret"}, "api_key: unknown key"),
    ],
)
def test_what_the_model_cannot_take_is_refused_at_load(scratch, writer, keys, complaint):
    writer(Say("Notes."), **keys)

    assert_refused(scratch.cli("validate"), "config.yaml:", complaint)
