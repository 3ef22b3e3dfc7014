"""The `gauntlet judge` commands: `serve`, `check` and `test`."""

import json
import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import get_args

import attrs
import click

from gauntlet import (
    Adapter,
    Effort,
    GauntletError,
    Plugins,
    Project,
    ToolCall,
    interrupt_on_signals,
    one_line,
    structure,
)

_TEXT_INPUT = {"Bash": "command", "apply_patch": "command", "WebFetch": "url"}
_PATH_INPUT = {"NotebookEdit": "notebook_path", "Glob": "path", "Grep": "path"}

_policy = click.option("--policy", type=Path, metavar="FILE", help="Use instead of policy.yaml.")
_confined = click.option("--confined", is_flag=True, help="Judge as for an agent in a sandbox.")


@click.group()
def judge() -> None:
    """Serve the judge, or see how it decides."""


@judge.command()
@_policy
@click.option("--audit", type=Path, metavar="FILE", help="Add each decision to this log.")
@click.option("--judge-model", metavar="NAME", help="An agent profile, or a LiteLLM model.")
@click.option("--judge-effort", type=click.Choice(get_args(Effort)), help="For that model.")
@click.option("--host", default="127.0.0.1", show_default=True, help="A loopback address.")
@click.option("--port", type=click.IntRange(0, 65535), default=8787, show_default=True)
@click.option("--repo-root", type=Path, metavar="DIR", help="The tree [default: each request's].")
@click.option("--run-id", metavar="ID", help="Refuse requests that name another run.")
def serve(
    policy: Path | None,
    audit: Path | None,
    judge_model: str | None,
    judge_effort: Effort | None,
    host: str,
    port: int,
    repo_root: Path | None,
    run_id: str | None,
) -> None:
    """Answer POST /decide for callers with the token in GAUNTLET_JUDGE_TOKEN."""
    from gauntlet_judge_service.server import serving

    token = os.environ.get("GAUNTLET_JUDGE_TOKEN")
    if not token:
        raise GauntletError("GAUNTLET_JUDGE_TOKEN is not set; set it to a secret of your choice")
    own_root = repo_root.resolve() if repo_root else None
    project = _project(own_root)
    models = _models(project, judge_model, judge_effort) if judge_model else {}
    if audit:
        audit.parent.mkdir(parents=True, exist_ok=True)
        audit.open("a").close()
    with (
        project.judge(assets=_assets(policy), models=models, audit=audit, run_id=run_id) as ladder,
        serving(
            ladder,
            lambda named: project.scope(own_root or named),
            host=host,
            port=port,
            token=token,
        ) as endpoint,
        interrupt_on_signals(),
        suppress(KeyboardInterrupt),
    ):
        click.echo(f"The judge listens on {endpoint.url}; its rungs: {', '.join(ladder.rungs)}")
        threading.Event().wait()


@judge.command()
@click.argument("command")
@click.option("--tool", default="Bash", show_default=True, help="For a file tool, give a path.")
@click.option("--read-only", is_flag=True, help="Judge it as a reviewer's call.")
@_confined
@_policy
def check(command: str, tool: str, read_only: bool, confined: bool, policy: Path | None) -> None:
    """Explain how the rules decide COMMAND for an agent in a run. Nothing is run."""
    project = _project(None)
    scope = attrs.evolve(
        project.scope(), step="check", access="read" if read_only else "write", confined=confined
    )
    if tool in _TEXT_INPUT:
        tool_input = {_TEXT_INPUT[tool]: command}
    else:
        path = str(Path(command).expanduser().absolute())
        tool_input = {_PATH_INPUT.get(tool, "file_path"): path, "pattern": "*"}
    call = ToolCall(tool=tool, input=tool_input, cwd=Path.cwd(), scope=scope)
    with project.judge(assets=_assets(policy)) as ladder:
        decision = ladder.by_rules(call)
        if decision is None:
            verdict = click.style("ask", fg="yellow", bold=True)
            click.echo(f"{verdict}: no rule decides this, so it goes to the model, or is denied")
        else:
            word, colour = ("allow", "green") if decision.allow else ("deny", "red")
            rule = f" ({one_line(decision.rule)})" if decision.rule else ""
            reason = one_line(decision.reason, 1000)
            click.echo(f"{click.style(word, fg=colour, bold=True)}{rule}: {reason}")
        for line in ladder.explain(call):
            click.echo(f"  {line}")


@judge.command()
@click.argument("file", type=Path)
@_confined
@_policy
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, for scripts.")
def test(file: Path, confined: bool, policy: Path | None, as_json: bool) -> None:
    """Score the rules on a corpus, or replay an audit log against them. No model is asked."""
    from gauntlet_judge_service.scoring import score

    project = _project(None)
    with project.judge(assets=_assets(policy)) as ladder:
        result = score(file, project, ladder, confined=confined)
    click.echo(json.dumps(result.as_json(), indent=2) if as_json else "\n".join(result.report()))
    if result.failures:
        raise SystemExit(1)


def _project(start: Path | None) -> Project:
    """Outside a repository, the built-in rules apply to the current folder."""
    plugins = click.get_current_context().ensure_object(Plugins)
    for folder in (start, Path.cwd()):
        with suppress(GauntletError):
            return Project.find(folder, plugins)
    return Project(Path.cwd(), plugins)


def _assets(policy: Path | None) -> Mapping[str, Path]:
    return {"policy.yaml": policy} if policy else {}


def _models(project: Project, name: str, effort: Effort | None) -> Mapping[str, Adapter]:
    """Return the same model for each rung that uses one."""
    adapters = project.plugins.adapters()
    if name in project.config.core.agents or "api" not in adapters:
        model = project.config.profile(name)
    else:
        model = structure({"adapter": "api", "model": name}, adapters["api"])
    model = attrs.evolve(model, effort=effort or model.effort)
    model.check("none", model.effort)
    model.preflight(project.root)
    return {rung.profile: model for rung in project.plugins.rungs().values() if rung.profile}
