"""The `new` command. It never overwrites a document that the user has written."""

from pathlib import Path

import click

from gauntlet import (
    GauntletError,
    Project,
    display_path,
    pass_project,
    printable,
    read_text,
    write_text,
)
from gauntlet_project.importing import import_plan

_STUB_ASSET = "prd-stub.md"


@click.command()
@click.argument("slug")
@click.option(
    "--from",
    "source",
    type=click.Path(path_type=Path),
    help="Write the PRD and the plan from this file or folder, which another tool made.",
)
@pass_project
def new(project: Project, slug: str, source: Path | None) -> None:
    """Make a PRD stub for the piece of work called SLUG, or start it from a plan that you have."""
    folder, stub = project.slug_folder(slug), project.assets.read(_STUB_ASSET)
    if source is None:
        _write_stub(folder / "prd.md", stub)
    else:
        _write_imported(project, folder, source, stub)
    click.echo(f"Next: gauntlet run {slug}")


def _write_stub(path: Path, stub: str) -> None:
    if path.exists():
        raise GauntletError(f"{display_path(path)} exists; edit it, or choose another slug")
    write_text(path, stub)
    click.echo(f"Wrote {display_path(path)}. Write your PRD in it.")


def _write_imported(project: Project, folder: Path, source: Path, stub: str) -> None:
    imported = import_plan(source, project.plugins)
    paths = [folder / name for name in imported.documents]
    for path in paths:
        if path.exists() and read_text(path) != stub:
            raise GauntletError(f"{display_path(path)} exists; move it, or choose another slug")
    for path in paths:
        write_text(path, imported.documents[path.name])
    click.echo(printable("\n".join(imported.report)))
    click.echo(f"Wrote {' and '.join(map(display_path, paths))}.")
