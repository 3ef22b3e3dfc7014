"""`gauntlet publish` and `gauntlet follow`."""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import click

from gauntlet import Driver, GauntletError, Project, Run, interrupt_on_signals, pass_project
from gauntlet.commands import drive_run, echo, no_judge_option, show_progress, slug_argument
from gauntlet.forges import ForgeUnavailable
from gauntlet.status import explain_run
from gauntlet_pull_requests import PullRequestSettings
from gauntlet_pull_requests.following import Follower, Stopped
from gauntlet_pull_requests.publication import Blocked, Publication, follow_lock


@click.command()
@slug_argument()
@click.option("--draft/--ready", default=None, help="Make it a draft, or ready for review.")
@no_judge_option
@pass_project
def publish(project: Project, slug: str, draft: bool | None, no_judge: bool) -> None:
    """Push a run's branch, and open or update its pull request.

    Commits that people have pushed to the branch are merged in first. No push is ever forced.
    """
    driver = Driver(project, slug, judged=not no_judge)
    try:
        with _follower(driver, echo) as follower:
            publication = follower.publish(draft=draft)
    except Stopped:
        _explain_stop(driver)
        echo(f"Nothing was pushed. When the run is done, run `gauntlet publish {slug}` again.")
        raise SystemExit(1) from None
    echo(f"\nPublished: {publication.url}\nNext:")
    echo(f"  gauntlet follow {slug} --wait  # answers its comments and failed checks")


@click.command()
@slug_argument()
@click.option("--wait", is_flag=True, help="Go on until the pull request is merged or closed.")
@no_judge_option
@pass_project
def follow(project: Project, slug: str, wait: bool, no_judge: bool) -> None:
    """Fix or decline a pull request's new comments, failed checks and conflicts, and answer.

    Only people with write access are listened to. From now on, `sweep` follows the run too.
    """
    driver, run = Driver(project, slug, judged=not no_judge), project.run(slug)
    if Publication.of(run) is None:
        raise GauntletError(f"{slug!r} has no pull request; run `gauntlet publish {slug}` first")
    with _only_follower(run):
        if wait:
            _follow_to_the_end(driver)
            return
        try:
            with _follower(driver, echo) as follower:
                follower.follow()
        except Stopped:
            _explain_stop(driver)
            echo(f"When the run is done again, `gauntlet follow {slug}` pushes and answers.")


def _follow_to_the_end(driver: Driver) -> None:
    poll_s = driver.project.config.get(PullRequestSettings).follow.poll_s
    tell_once: Callable[[str], None] = cache(echo)
    while True:
        try:
            with _follower(driver, tell_once) as follower:
                if follower.follow().state != "open":
                    return
        except Stopped:
            if follower.run.situation == "interrupted":
                _explain_stop(driver)
            tell_once(explain_run(follower.run, driver.project.plugins))
        except Blocked as error:
            tell_once(f"Only waiting for a merge, as {error}.")
        except ForgeUnavailable as error:
            tell_once(f"{error}. It will be tried again.")
        time.sleep(poll_s)


@contextmanager
def _follower(driver: Driver, tell: Callable[[str], None]) -> Iterator[Follower]:
    with interrupt_on_signals(), show_progress() as listener:
        yield Follower(
            Driver(driver.project, driver.slug, judged=driver.judged, listener=listener), tell
        )


def _explain_stop(driver: Driver) -> None:
    """Exit as any command that drives a run does, unless it has only parked."""
    drive_run(driver, lambda each: each.project.run(each.slug))


@contextmanager
def _only_follower(run: Run) -> Iterator[None]:
    """Two at once would both take in the same comment."""
    with follow_lock(run).open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise GauntletError(f"another command is following {run.slug!r} already") from None
        follow_lock(run).touch()
        yield
