"""The `doctor` command: runs the checks of all plugins and prints the results."""

import json
from collections.abc import Iterator, Sequence

import attrs
import click

from gauntlet import Check, GauntletError, Project, display_path, one_line, pass_project, suggest
from gauntlet_doctor import TEST_RUN

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "blocker": ("✗", "red")}
_MAX_LENGTH = 1000


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, for scripts.")
@click.option("--skip", multiple=True, metavar="CHECK", help="Skip a check, such as model-rung.")
@click.option("--run-tests", is_flag=True, help="Also run the set-up and the tests.")
@click.option("--writability", is_flag=True, hidden=True, expose_value=False)
@pass_project
def doctor(project: Project, as_json: bool, skip: Sequence[str], run_tests: bool) -> None:
    """Check the agents, their logins, the judge and this repository. A blocker exits 1."""
    known = project.plugins.registry("gauntlet_checks")
    for name in skip:
        if name not in known:
            raise click.UsageError(f"there is no check {name!r}; {suggest(name, known)}")
    if not run_tests:
        skip = [*skip, TEST_RUN]
    found: dict[Check, str] = {}
    for name, check in _run_checks(project, [name for name in known if name not in skip]):
        if check not in found and not as_json:
            click.echo(_format(check))
        found.setdefault(check, name)
    blockers = any(check.status == "blocker" for check in found)
    if as_json:
        checks = [{"check": name, **attrs.asdict(check)} for check, name in found.items()]
        report = {"schema_version": 1, "ok": not blockers, "checks": checks}
        click.echo(json.dumps(report, indent=2))
    elif blockers:
        click.echo("\nNot ready: fix the lines marked ✗, and run this again.")
    else:
        if TEST_RUN in skip:
            click.echo("\nThe tests were not run. To try them: gauntlet doctor --run-tests")
        click.echo("\nReady for a run.\nNext: gauntlet new SLUG")
    if blockers:
        raise SystemExit(1)


def _run_checks(project: Project, names: Sequence[str]) -> Iterator[tuple[str, Check]]:
    """Run the named checks. If the config is broken, report only that, as all of them need it."""
    try:
        project.require_sound_plugins()
        config = project.config
        _ = config.profiles
        if not config.path.exists():
            raise GauntletError(f"there is no {display_path(config.path)}; run `gauntlet init`")
    except GauntletError as error:
        yield "config", Check.blocked_by("config", error)
        return
    if config.notices:
        finding = "it is valid, and some of its keys have no effect"
        yield "config", Check("warning", "config", finding, "`gauntlet validate` lists them")
    else:
        yield "config", Check("ok", "config", f"{display_path(config.path)} is valid")
    for name in names:
        for check in _run_check(project, name):
            # A provider's error message may contain an API key.
            yield name, attrs.evolve(check, finding=project.redacted(check.finding))


def _run_check(project: Project, name: str) -> Iterator[Check]:
    try:
        yield from project.plugins.registry("gauntlet_checks")[name](project)
    except GauntletError as error:
        yield Check.blocked_by(name, error)
    except click.Abort:
        raise
    except Exception as error:  # noqa: BLE001 - a broken check must not stop the others
        remedy = f"tell its plugin's author, or pass --skip {name}"
        yield Check("blocker", name, f"the check itself failed: {error!r}", remedy)


def _format(check: Check) -> str:
    mark, colour = _MARKS[check.status]
    text = one_line(f"{check.subject}: {check.finding}", _MAX_LENGTH)
    remedy = f"\n    → {one_line(check.remedy, _MAX_LENGTH)}" if check.remedy else ""
    return f"{click.style(mark, fg=colour, bold=True)} {text}{remedy}"
