"""Which of a provider's errors halt a run and which park it, as the real CLIs report them."""

import os

import pytest

from gauntlet.testing import Refuse
from helpers import drive, task
from real_agents import Claude, Codex

HALT, OUTAGE, LIMIT = "halted", "parked_provider_unavailable", "parked_usage_limit"
WORDS = "the provider's own words"


def coded(status, code):
    return Refuse(status, WORDS, {"type": code, "code": code})


def plan_limit(claim, overage_reason):
    headers = {
        "status": "rejected",
        "reset": "4102444800",
        "representative-claim": claim,
        "overage-status": "rejected",
        "overage-disabled-reason": overage_reason,
    }
    return Refuse(429, headers={f"anthropic-ratelimit-unified-{k}": v for k, v in headers.items()})


def workspace_limit(kind):
    headers = {"x-codex-rate-limit-reached-type": f"workspace_{kind}"}
    return Refuse(429, error={"type": "usage_limit_reached"}, headers=headers)


CLAUDE_ERRORS = {
    "plain 400": (Refuse(400, WORDS), HALT, WORDS),
    "payment": (coded(402, "billing_error"), HALT, WORDS),
    "lapsed subscription": (
        Refuse(403, "OAuth authentication is currently not allowed for this organization."),
        HALT,
        "your plan has ended",
    ),
    "own spend limit": (
        Refuse(400, "You have reached your specified API usage limits."),
        HALT,
        "specified API usage limits",
    ),
    "tier's spend limit": (
        Refuse(429, "You have reached your API usage limits: the monthly threshold"),
        HALT,
        "monthly threshold",
    ),
    "plan's spend limit": (plan_limit("overage", "org_level_disabled_until"), HALT, "spend limit"),
    "no credit": (plan_limit("overage", "out_of_credits"), HALT, "out of usage credits"),
    "window that renews": (plan_limit("five_hour", "org_level_disabled_until"), LIMIT, "5-hour"),
    "rate limit": (Refuse(429, WORDS), OUTAGE, WORDS),
    "time-out": (Refuse(408, WORDS), OUTAGE, WORDS),
}
CODEX_ERRORS = {
    "plain 400": (Refuse(400, WORDS), HALT, WORDS),
    "no credit": (workspace_limit("member_credits_depleted"), HALT, "out of credits"),
    "no quota": (coded(429, "insufficient_quota"), HALT, "Quota exceeded"),
    "spend cap": (workspace_limit("owner_usage_limit_reached"), HALT, "spend cap"),
    "spend limit": (coded(429, "project_spend_limit_exceeded"), HALT, "spend limit"),
    "upgrade": (coded(429, "usage_not_included"), HALT, "upgrade to Plus"),
    "cyber policy": (coded(400, "cyber_policy"), HALT, WORDS),
    "bio policy": (coded(400, "bio_policy"), HALT, WORDS),
    "misalignment": (coded(403, "misalignment_policy_violation"), HALT, WORDS),
    "flagged prompt": (coded(400, "invalid_prompt"), HALT, WORDS),
    "capacity": (coded(503, "policy_capacity_unavailable"), OUTAGE, "try again later"),
    "rate limit": (Refuse(429), OUTAGE, "429"),
}


@pytest.mark.parametrize(
    ("cli", "refusal", "state", "words"),
    [
        pytest.param(cli, *case, id=f"{cli.name}: {name}")
        for cli, cases in ((Claude, CLAUDE_ERRORS), (Codex, CODEX_ERRORS))
        for name, case in cases.items()
    ],
)
def test_only_what_waiting_can_cure_parks(
    scratch, model_server, find_cli, cli, refusal, state, words
):
    profile = cli.profile(find_cli(cli.name), model_server([refusal]))
    if cli is Claude:
        os.environ["CLAUDE_CODE_OAUTH_TOKEN"] = profile["env"].pop("ANTHROPIC_API_KEY")
    scratch.configure(agents={"builder": profile}, dependency_retry_attempts=0)
    scratch.pipeline(task())

    drive(scratch, "run", "--no-judge", to=state)

    assert words in scratch.run().state.stop.message
