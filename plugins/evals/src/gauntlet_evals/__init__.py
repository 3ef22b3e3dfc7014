"""Evals: run an agent on a task many times, and measure how often it meets the criteria."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import gauntlet

if TYPE_CHECKING:
    from concurrent.futures import Future


class Pool(Protocol):
    """Runs trials. Gauntlet submits at most `jobs` trials at a time."""

    @property
    def jobs(self) -> int: ...

    def submit(self, work: Callable[[Any], Any], job: Any, /) -> Future[Any]:
        """Call `work(job)` in any process that has Gauntlet installed, and return its future.

        `work`, `job` and the result can be pickled. If the future raises, the trial is submitted
        again, up to three attempts in total.

        A pool of several machines should count what a lost worker has spent. While the job runs,
        it stores the plain data from `work.progress(job)`, called on the worker's machine, under
        `work.name(job)`. It then starts each attempt as `work(job, stored)`, oldest entry first.
        """


Executor = Callable[[str, int | None], AbstractContextManager[Pool]]


class _Hooks:
    @staticmethod
    @gauntlet.hookspec
    def gauntlet_eval_executors() -> Mapping[str, Executor | str]:
        """Return eval executors, keyed by the URL scheme of `--executor`.

        An executor is called with the values of `--executor` and `--jobs` (None if not given). It
        returns a context manager that gives a `Pool`.
        """
        raise NotImplementedError


@gauntlet.hookimpl
def gauntlet_hookspecs() -> object:
    return _Hooks


@gauntlet.hookimpl
def gauntlet_eval_executors() -> dict[str, str]:
    return {"local": "gauntlet_evals.running.local:local_pool"}


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, tuple[str, str]]:
    return {"eval": ("gauntlet_evals.commands:evals", "Measure whether agents can do a task.")}


@gauntlet.hookimpl
def gauntlet_step_types() -> dict[str, str]:
    return {
        "eval_judging": "gauntlet_evals.trial.judging:Judge",
        "eval_mining": "gauntlet_evals.mining.step:Mine",
        "eval_review_scoring": "gauntlet_evals.reviews.scoring:ScoreReview",
    }


@gauntlet.hookimpl
def gauntlet_file_formats() -> dict[str, str]:
    return {"eval": "gauntlet_evals.case:Case", "eval-set": "gauntlet_evals.case:CaseSet"}


@gauntlet.hookimpl
def gauntlet_assets() -> Path:
    return Path(__file__).with_name("assets")


@gauntlet.hookimpl(optionalhook=True)
def gauntlet_file_checks() -> dict[str, str]:
    return {"evals": "gauntlet_evals.running.validation:check_cases"}


@gauntlet.hookimpl(optionalhook=True)
def gauntlet_experiments() -> dict[str, str]:
    return {"eval": "gauntlet_evals.running.experiment:with_and_without"}


@gauntlet.hookimpl(optionalhook=True)
def gauntlet_console_pages() -> dict[str, str]:
    return {"evals": "gauntlet_evals.pages:pages"}


@gauntlet.hookimpl(optionalhook=True)
def gauntlet_console_chores() -> dict[str, list[str]]:
    return {"evals": ["eval", "run", "--due"]}
