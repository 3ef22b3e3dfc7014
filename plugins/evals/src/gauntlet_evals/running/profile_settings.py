"""Records how a preset's agent profiles were set, so that a comparison can name any change."""

import json
from collections.abc import Iterator

import attrs

from gauntlet import Adapter, digest, unstructure
from gauntlet_evals.case import Case, Preset
from gauntlet_evals.running.kits import Kit

_JUDGE = "judge"
# A kit's conditions have these already, or they cannot change a result.
_OMITTED = ("skills", "mcp_servers", "price", "fallback")
_IDENTITY = ("adapter", "model", "effort")


def profile_settings(case: Case, preset: Preset, run_kit: Kit, judging_kit: Kit) -> dict[str, str]:
    """The settings that the kits' conditions lack, also of the profiles that check tool calls."""
    settings: dict[str, str] = {}
    own_role = "reviewer" if case.review else "builder"
    for name, profile in run_kit.profiles.items():
        is_own = name == preset.agent and not preset.pipeline
        subject = f"agent {own_role if is_own else name}"
        settings.update(_settings(subject, profile, is_described=subject in run_kit.conditions))
    return with_judge(settings, case, judging_kit)


def with_judge(settings: dict[str, str], case: Case, judging_kit: Kit) -> dict[str, str]:
    """Replace the judge's settings with those in this kit."""
    settings = {key: value for key, value in settings.items() if not key.startswith(_JUDGE)}
    if profile := judging_kit.profiles.get(case.judge or ""):
        settings.update(_settings(_JUDGE, profile, is_described=True))
    return settings


def _settings(subject: str, profile: Adapter, *, is_described: bool) -> Iterator[tuple[str, str]]:
    """Yield what differs from the defaults. Free text is hashed, as it may contain a secret."""
    omitted = _OMITTED + _IDENTITY if is_described else _OMITTED
    for field in attrs.fields(type(profile)):
        value = getattr(profile, field.name)
        if field.name in omitted or value in (field.default, [], {}):
            continue
        if field.name not in _IDENTITY and not isinstance(value, int | float):
            value = digest(json.dumps(unstructure(value), sort_keys=True, default=str))[-8:]
        yield f"{subject} {field.name}", str(value)
