"""`gauntlet eject`: copies a built-in asset for editing, and compares it after upgrades."""

import difflib
from collections.abc import Sequence
from pathlib import PurePosixPath

import click

from gauntlet import (
    GauntletError,
    Project,
    display_path,
    pass_project,
    printable,
    read_text,
    suggest,
)
from gauntlet_project.commands import print_outcome
from gauntlet_project.origins import Origins


@click.command()
@click.argument("names", nargs=-1, metavar="[ASSET]...")
@click.option("--diff", is_flag=True, help="Only show how yours differs from the built-in one.")
@click.option("--keep", is_flag=True, help="Only mark your copy as up to date.")
@pass_project
def eject(project: Project, names: Sequence[str], diff: bool, keep: bool) -> None:
    """Copy a built-in prompt, pipeline or policy here, to edit. Without ASSET, list them."""
    assets, origins = project.assets, Origins(project)
    built_in = assets.built_in()
    yours = [name for name in sorted(built_in) if assets.own_path(name).exists()]
    if not (names or diff or keep):
        for name in sorted(built_in):
            click.echo(f"{name}  (yours)" if name in yours else name)
        return
    for name in [_find_asset(given, list(built_in)) for given in names] or yours:
        path, text = assets.own_path(name), read_text(built_in[name])
        shown = display_path(path)
        if (diff or keep) and name not in yours:
            raise GauntletError(f"there is no {shown}; eject it first")
        if diff:
            theirs, own = text.splitlines(), read_text(path).splitlines()
            lines = difflib.unified_diff(theirs, own, f"built-in {name}", shown, lineterm="")
            click.echo(printable("\n".join(lines)) or f"{shown} is the same as the built-in one")
        elif keep:
            origins.note(path, text)
            click.echo(f"Marked {shown} as up to date")
        elif print_outcome(origins.offer(path, text), path) == "kept":
            click.echo(f"To compare the two: gauntlet eject {name} --diff")


def _find_asset(given: str, names: list[str]) -> str:
    """Find the asset whose name ends with `given`, with or without the file extension."""
    ending = f"/{given.lower()}"
    found = [
        name
        for name in names
        if f"/{name}".endswith(ending) or f"/{PurePosixPath(name).with_suffix('')}".endswith(ending)
    ]
    if len(found) != 1:
        raise GauntletError(f"{given!r} names no single asset; {suggest(given, found or names)}")
    return found[0]
