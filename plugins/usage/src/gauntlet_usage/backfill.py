"""`gauntlet ledger backfill`: enter this repository's earlier runs in the usage ledger."""

import json
from collections.abc import Iterator
from pathlib import Path

import attrs
import click

from gauntlet import (
    GauntletError,
    Project,
    Run,
    Usage,
    display_path,
    events,
    one_line,
    pass_project,
    structure,
)
from gauntlet_usage.ledger import (
    UsageRow,
    append,
    ledger_path,
    make_row,
    provider_of,
    read_rows,
    rows_for,
)


@click.group()
def ledger() -> None:
    """The machine's record of what agents have used."""


@ledger.command()
@pass_project
def backfill(project: Project) -> None:
    """Add the usage of this repository's runs. Doing it again adds nothing."""
    known, new = {each.id for each in read_rows()}, list[UsageRow]()
    folders = [folder for slug in project.slugs() for folder in project.run_folders(slug)]
    others = (project.root / project.config.core.run_root).glob("*/*/manifest.json")
    manifests = {folder / "manifest.json" for folder in folders} | set(map(Path.resolve, others))
    for manifest in sorted(manifests):
        try:
            new += (each for each in _rows_of(project, manifest) if each.id not in known)
        except (GauntletError, ValueError, LookupError, TypeError, AttributeError) as error:
            click.echo(f"skipped {display_path(manifest.parent)}: {one_line(str(error))}", err=True)
    append(new)
    click.echo(f"Added {len(new)} to {ledger_path()}")


def _rows_of(project: Project, manifest: Path) -> Iterator[UsageRow]:
    if manifest.with_name("journal.jsonl").exists():
        run = Run(project.root, manifest.parent)
        yield from rows_for(run, (e for e in run.state.turns if isinstance(e, events.TurnEnded)))
        return
    # A run of gauntlet-spec's has only a total for each profile.
    recorded, at = json.loads(manifest.read_bytes()), manifest.stat().st_mtime
    for name, counts in recorded["agent_usage"].items():
        if profile := project.config.profiles.get(name):
            usage = structure({key: counts.get(key) for key in attrs.fields_dict(Usage)}, Usage)
            provider = provider_of(profile.kind, profile.model)
            yield make_row(
                f"{recorded['slug']} {recorded['run_id']} {name}", at, provider, name, usage
            )
