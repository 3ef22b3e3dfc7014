"""Drives a trial's run without a person."""

from functools import cache
from pathlib import Path

from gauntlet import Driver, Plugins, Project, Run, one_line
from gauntlet.status import working_s
from gauntlet_evals.files import Files, read_files
from gauntlet_evals.results.records import Spend
from gauntlet_evals.trial.job import PIPELINE, SLUG

_MAX_QUESTIONS = 3
_TEMPORARY_STOPS = ("usage_limit", "usage_window", "provider_unavailable", "waiting")
_ENVIRONMENT_ERRORS = ("adapter_error", "precondition")
_KEPT_FILES = ("RUN.md", "*.jsonl", "pipeline.yaml", "setup", "steps", "artifacts")

_plugins = cache(Plugins)


def project_at(root: Path) -> Project:
    return Project(root, _plugins())


def drive(root: Path, run_id: str) -> Run:
    """Start or resume the project's run. Approve its gates, and accept the work at questions."""
    project = project_at(root)
    driver, run = Driver(project, SLUG), project.find_run(SLUG)
    if run is None:
        run = driver.start(project.pipeline(root / PIPELINE), run_id=run_id)
    elif is_unfinished(run) or could_not_run(run):
        run = driver.resume()
    while True:
        questions = sum(decision.kind == "accept_artifacts" for decision in run.state.decisions)
        if run.situation == "parked_gate":
            run = driver.approve(notes="by the eval, unread", skip_preflight=True)
        elif run.allows("accept_artifacts") and questions < _MAX_QUESTIONS:
            run = driver.accept_artifacts()
        elif _base_tests_failed(run):
            run = driver.resume()
        else:
            return run


def is_unfinished(run: Run) -> bool:
    if stop := run.state.stop:
        return stop.status == "interrupted" or stop.reason in _TEMPORARY_STOPS
    return not run.state.ended


def could_not_run(run: Run) -> bool:
    stop = run.state.stop
    return stop is not None and stop.status == "halted" and stop.reason in _ENVIRONMENT_ERRORS


def stop_message(run: Run) -> str:
    stop = run.state.stop
    return one_line(" ".join([stop.message, *stop.details[-1:]]), 500) if stop else ""


def spend_of(run: Run) -> Spend:
    state, totals = run.state, run.state.totals
    return Spend(
        cost_usd=totals.cost_usd,
        unpriced=any(each.input_tokens and each.cost_usd is None for each in state.usage.values()),
        tokens=totals.input_tokens + totals.output_tokens,
        seconds=round(working_s(run), 3),
        scripted=bool(state.scripted),
    )


def record_of(run: Run, under: str) -> Files:
    """The run's journal and transcripts, without the raw streams, under the folder `under`."""
    paths = (path for pattern in _KEPT_FILES for path in run.folder.glob(pattern))
    files = read_files(run.folder, paths, without="stream.log")
    return {f"{under}/{name}": file for name, file in files.items()}


def _base_tests_failed(run: Run) -> bool:
    """Whether the run waits because the base's tests fail, which is normal for many cases."""
    step = run.state.current
    if run.situation != "parked_waiting" or step is None:
        return False
    return step.planned.type == "base_tests" and len(step.attempts) <= _MAX_QUESTIONS
