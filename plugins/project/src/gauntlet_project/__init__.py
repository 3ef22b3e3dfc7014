"""Setting a repository up: `gauntlet init` and `gauntlet new`."""

from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

import attrs

import gauntlet


@attrs.frozen
class UnsupportedSettings:
    """Keys from gauntlet-spec's config. They load, with a notice, so that its users can switch."""

    ignored_keys: ClassVar[Mapping[str, str]] = {
        "interrupted_step": "the work is kept unless you pass `resume --reset-interrupted`",
    } | dict.fromkeys(
        (
            "agent_silence_s",
            "collectors",
            "external_scheduler",
            "heartbeat_interval_s",
            "keep_awake",
            "max_auto_resume_attempts",
            "notify",
            "providers",
            "quota_denials_before_escalation",
            "quota_retry_interval_s",
            "resume_on_provider_unavailable",
            "resume_on_quota",
            "review",
            "suspend_credit_cap_s",
            "web",
        ),
        "no installed plugin uses it",
    )


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, str]:
    return {"init": "gauntlet_project.commands:init", "new": "gauntlet_project.commands:new"}


@gauntlet.hookimpl
def gauntlet_settings() -> dict[str, type]:
    return {"unsupported": UnsupportedSettings}


@gauntlet.hookimpl
def gauntlet_assets() -> Path:
    return Path(__file__).with_name("assets")
