"""Keeping a run's `manifest.json`, `RUN.md` and `config.yaml` up to date."""

import json
import time

from gauntlet import Config, Project, Run, events, write_text
from gauntlet.status import manifest_json, run_markdown

_ALWAYS_REFRESH = (events.DriveStarted, events.DriveEnded, events.RunEnded, events.RunClosed)
_MIN_INTERVAL_S = 1


def refresh(run: Run, event: events.Event, config: Config) -> None:
    """Writing the files is slow, so it is done at most once a second while steps are running."""
    manifest = run.folder / "manifest.json"
    if isinstance(event, events.RunStarted):
        _record_config(run, config)
    if isinstance(event, events.StepStarted | events.TurnStarted):
        due = not manifest.exists() or time.time() - manifest.stat().st_mtime > _MIN_INTERVAL_S
    else:
        due = isinstance(event, _ALWAYS_REFRESH)
    if due:
        write_text(manifest, json.dumps(manifest_json(run), indent=2) + "\n")
        write_text(run.folder / "RUN.md", run_markdown(run))


def _record_config(run: Run, config: Config) -> None:
    """A profile's other keys, such as `env` or a server's `args`, may hold a secret in any form."""
    agents = {
        name: {key: profile[key] for key in ("adapter", "model", "effort") if key in profile}
        for name, profile in config.core.agents.items()
    }
    text = json.dumps(config.values | {"agents": agents}, indent=2, ensure_ascii=False, default=str)
    write_text(run.folder / "config.yaml", Project(run.root, config.plugins).redacted(text))
