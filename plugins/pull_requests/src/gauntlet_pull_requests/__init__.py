"""`gauntlet publish` and `gauntlet follow`: a pull request that answers its reviewers."""

import attrs
from attrs.validators import ge, gt

import gauntlet


@attrs.frozen(kw_only=True)
class FollowSettings:
    max_rounds: int = attrs.field(default=5, validator=ge(0))
    budget_usd: float = attrs.field(default=20, validator=gt(0))
    poll_s: float = attrs.field(default=60, validator=gt(0))


@attrs.frozen(kw_only=True)
class PullRequestSettings:
    follow: FollowSettings = FollowSettings()


@gauntlet.hookimpl
def gauntlet_settings() -> type:
    return PullRequestSettings


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, tuple[str, str]]:
    return {
        "publish": (
            "gauntlet_pull_requests.commands:publish",
            "Push a run's branch, and open its pull request.",
        ),
        "follow": (
            "gauntlet_pull_requests.commands:follow",
            "Answer a pull request's comments and failed checks.",
        ),
    }


@gauntlet.hookimpl
def gauntlet_step_types() -> dict[str, str]:
    return {"publish": "gauntlet_pull_requests.step:Publish"}


@gauntlet.hookimpl(optionalhook=True)
def gauntlet_status_fields() -> dict[str, str]:
    return {"pull_request": "gauntlet_pull_requests.publication:status_fields"}


@gauntlet.hookimpl(optionalhook=True)
def gauntlet_sweep_tasks() -> dict[str, str]:
    return {"follow": "gauntlet_pull_requests.publication:due_follow"}
