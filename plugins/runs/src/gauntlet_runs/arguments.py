"""The SLUG that most verbs take."""

from collections.abc import Callable
from typing import TypeVar

import click

from gauntlet import GauntletError, Plugins, Project

F = TypeVar("F", bound=Callable[..., None])


def slug_argument(*, required: bool = True) -> Callable[[F], F]:
    return click.argument("slug", required=required, shell_complete=_slugs_starting_with)


def _slugs_starting_with(ctx: click.Context, _: click.Parameter, start: str) -> list[str]:
    """Those with a run, and those with only a PRD so far."""
    try:
        project = Project.find(plugins=ctx.ensure_object(Plugins))
        prds = (project.root / project.config.core.run_root).glob("*/prd.md")
        slugs = {*project.slugs(), *(prd.parent.name for prd in prds)}
    except GauntletError:
        return []
    return sorted(slug for slug in slugs if slug.startswith(start))
