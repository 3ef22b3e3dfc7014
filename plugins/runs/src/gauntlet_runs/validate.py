"""`gauntlet validate`: every check that a run makes before it starts, at no cost."""

from pathlib import Path, PurePosixPath

import click

from gauntlet import Check, GauntletError, Project, one_line, pass_project
from gauntlet.formatting import plural


@click.command()
@click.argument("pipelines", nargs=-1, metavar="[PIPELINE]...")
@click.option("--pipeline", "named", multiple=True, hidden=True)
@click.option("--pipeline-file", "files", multiple=True, hidden=True, type=Path)
@pass_project
def validate(
    project: Project, pipelines: tuple[str, ...], named: tuple[str, ...], files: tuple[Path, ...]
) -> None:
    """Check the config and the pipelines, given by name or file.

    By default it checks all pipelines, and the files of plugins, such as eval cases.
    """
    _ = project.config.profiles
    notes = dict.fromkeys(f"note: {notice}" for notice in project.config.notices)
    problems: dict[str, None] = {}
    chosen = [*map(_name_or_path, (*pipelines, *named)), *files]
    for source in chosen or _all_pipelines(project):
        try:
            pipeline = project.pipeline(source)
            readiness = project.assess(pipeline)
        except GauntletError as error:
            problems[f"error: {one_line(str(error), 1000)}"] = None
            continue
        steps = sum(len(stage.steps) for stage in pipeline.stages)
        click.echo(f"ok: pipeline {pipeline.name}, {plural(steps, 'step')}")
        notes |= dict.fromkeys(f"note: {notice}" for notice in readiness.notices)
        notes |= dict.fromkeys(f"before a run: {obstacle}" for obstacle in readiness.obstacles)
    for check in [] if chosen else _checks_of_plugins(project):
        finding = "; ".join(filter(None, (check.finding, check.remedy)))
        if check.status == "blocker":
            problems[f"error: {one_line(finding, 1000)}"] = None
        elif check.status == "warning":
            notes[f"note: {finding}"] = None
        else:
            click.echo(one_line(f"ok: {check.subject}, {finding}", 1000))
    for note in notes:
        click.echo(one_line(note, 1000))
    if problems:
        click.echo("\n".join(problems), err=True)
        raise SystemExit(1)
    click.echo("ok: config")


def _checks_of_plugins(project: Project) -> list[Check]:
    checks = project.plugins.registry("gauntlet_file_checks").values()
    return [check for check_files in checks for check in check_files(project)]


def _name_or_path(given: str) -> str | Path:
    return Path(given) if "/" in given or given.lower().endswith((".yaml", ".yml")) else given


def _all_pipelines(project: Project) -> list[str | Path]:
    """The project's own, or else the built-in ones."""
    names = [PurePosixPath(name) for name in project.assets.names("pipelines")]
    paths = [project.assets.path(str(n)) for n in names if n.suffix.lower() in (".yaml", ".yml")]
    own = project.root / project.config.core.asset_root / "pipelines"
    return [path for path in paths if path.parent == own] or list(paths)
