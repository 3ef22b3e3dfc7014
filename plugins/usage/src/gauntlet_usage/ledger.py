"""The usage ledger: one line for each turn on this machine, with counts and no content."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import attrs

from gauntlet import Run, Usage, digest, events, structure

_PROVIDERS = {
    "claude-code": "anthropic",
    "codex": "openai",
    "claude": "anthropic",
    "gemini": "gemini",
    "acp:gemini": "gemini",
}


@attrs.frozen(kw_only=True)
class UsageRow:
    """`id` is a hash that prevents duplicates. `at` is in seconds since the epoch."""

    id: str
    at: float
    provider: str
    profile: str
    tokens: int
    cost_usd: float | None


def ledger_path() -> Path:
    own = os.environ.get("GAUNTLET_LEDGER_PATH")
    return Path(own) if own else Path.home() / ".gauntlet" / "usage-ledger.jsonl"


def provider_of(adapter: str, model: str | None) -> str:
    if adapter != "api":
        return _PROVIDERS.get(adapter, adapter)
    prefix, slash, _ = (model or "").partition("/")
    return prefix if slash else _PROVIDERS.get(prefix.partition("-")[0], "openai")


def make_row(identity: str, at: float, provider: str, profile: str, usage: Usage) -> UsageRow:
    return UsageRow(
        id=digest(identity)[-16:],
        at=at,
        provider=provider,
        profile=profile,
        tokens=usage.input_tokens + usage.output_tokens,
        cost_usd=usage.cost_usd,
    )


def rows_for(run: Run, turns: Iterable[events.TurnEnded]) -> Iterator[UsageRow]:
    for turn in turns:
        if turn.adapter and turn.usage != Usage():
            # A parent may know its child's turn as KEY@PLACE.
            identity = f"{run.id} {turn.key.partition('@')[0]} {turn.at}"
            provider = provider_of(turn.adapter, turn.model)
            yield make_row(identity, turn.at.timestamp(), provider, turn.profile, turn.usage)


def append(rows: Iterable[UsageRow]) -> None:
    """Use one write in append mode, so that lines from concurrent runs do not mix."""
    # The first newline ends any line that a crash left incomplete.
    if text := "".join(f"\n{json.dumps(attrs.asdict(each))}" for each in rows):
        ledger_path().parent.mkdir(parents=True, exist_ok=True)
        with ledger_path().open("ab", buffering=0) as file:
            file.write(text.encode())


def read_rows() -> Iterator[UsageRow]:
    """Skip lines that are incomplete, or that another tool wrote."""
    with suppress(OSError), ledger_path().open("rb") as file:
        for line in file:
            with suppress(ValueError):
                yield structure(json.loads(line), UsageRow)
