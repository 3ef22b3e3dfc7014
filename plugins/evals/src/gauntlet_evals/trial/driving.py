"""Driving a run with nobody at hand."""

from functools import cache
from pathlib import Path

from gauntlet import Driver, Plugins, Project, Run, one_line
from gauntlet_evals.files import Files, gather
from gauntlet_evals.results.records import Spend
from gauntlet_evals.trial.job import PIPELINE, SLUG

_MOST_QUESTIONS = 3
_PASSING = ("usage_limit", "usage_window", "provider_unavailable", "waiting")
_NOT_THE_AGENTS_FAULT = ("adapter_error", "precondition")
_READABLE = ("RUN.md", "*.jsonl", "pipeline.yaml", "setup", "steps", "artifacts")

_plugins = cache(Plugins)


def project_at(root: Path) -> Project:
    return Project(root, _plugins())


def drive(root: Path, run_id: str) -> Run:
    """Start the project's one run, or take it up. At a gate or a question, go on as it stands."""
    project = project_at(root)
    driver, run = Driver(project, SLUG), project.find_run(SLUG)
    if run is None:
        run = driver.start(project.pipeline(root / PIPELINE), run_id=run_id)
    elif is_unfinished(run) or could_not_run(run):
        run = driver.resume()
    while True:
        if run.situation == "parked_gate":
            run = driver.approve(notes="by the eval, unread", skip_preflight=True)
        elif run.allows("accept_artifacts") and _questions(run) < _MOST_QUESTIONS:
            run = driver.accept_artifacts()
        elif _waits_on_a_red_base(run):
            run = driver.resume()
        else:
            return run


def is_unfinished(run: Run) -> bool:
    stop = run.state.stop
    return stop.status == "interrupted" or stop.reason in _PASSING if stop else not run.state.ended


def could_not_run(run: Run) -> bool:
    stop = run.state.stop
    return stop is not None and stop.status == "halted" and stop.reason in _NOT_THE_AGENTS_FAULT


def why_it_stopped(run: Run) -> str:
    stop = run.state.stop
    return one_line(" ".join([stop.message, *stop.details[-1:]]), 500) if stop else ""


def spend_of(run: Run) -> Spend:
    state, totals = run.state, run.state.totals
    return Spend(
        cost_usd=totals.cost_usd,
        unpriced=any(each.input_tokens and each.cost_usd is None for each in state.usage.values()),
        tokens=totals.input_tokens + totals.output_tokens,
        seconds=round(sum(step.duration_s for step in state.steps), 3),
        scripted=bool(state.scripted),
    )


def record_of(run: Run, under: str) -> Files:
    """The run's journal and transcripts, without the raw streams that repeat them."""
    paths = (path for pattern in _READABLE for path in run.folder.glob(pattern))
    files = gather(run.folder, paths, without="stream.log")
    return {f"{under}/{name}": file for name, file in files.items()}


def _questions(run: Run) -> int:
    return sum(decision.kind == "accept_artifacts" for decision in run.state.decisions)


def _waits_on_a_red_base(run: Run) -> bool:
    """Many cases start from failing tests."""
    step = run.state.current
    if run.situation != "parked_waiting" or step is None:
        return False
    return step.planned.type == "base_tests" and len(step.attempts) <= _MOST_QUESTIONS
