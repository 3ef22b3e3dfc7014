"""Bringing a run and its pull request in step.

Each part looks at what is there, and adds a stage to the run only for what is missing. So after a
crash, the next call simply goes on.
"""

from collections.abc import Callable, Mapping
from typing import Any

import attrs

from gauntlet import Driver, GauntletError, Git, Run, StepState, read_text
from gauntlet.forges import ForgeUnavailable, PullRequest, Thread, open_forge
from gauntlet.formatting import format_cost, plural
from gauntlet.stages import merge_stage, revision_stage, unused_stage_id
from gauntlet_pull_requests import PullRequestSettings, opening
from gauntlet_pull_requests.answers import unposted_answers
from gauntlet_pull_requests.conflicts import would_conflict
from gauntlet_pull_requests.feedback import FeedbackReader
from gauntlet_pull_requests.publication import Blocked, Publication
from gauntlet_pull_requests.remote import Remote
from gauntlet_pull_requests.step import OUTAGE

_STAGE = "follow"
_MOST_REQUESTS = 30


class Stopped(Exception):
    """The run has stopped in a stage that was added, and needs a person or a resume."""


class Follower:
    """`run` is the run as it is now. `tell` shows the person a line."""

    def __init__(self, driver: Driver, tell: Callable[[str], None]) -> None:
        self._driver = driver
        self._tell = tell
        self._config = config = driver.project.config
        self._limits = config.get(PullRequestSettings).follow
        self.run: Run = driver.project.run(driver.slug)
        self._git = Git(self.run.root)
        self._forge = open_forge(config)
        self._remote = Remote(self.run.root, config, self._forge)

    def publish(self, *, draft: bool | None) -> Publication:
        """Push and open or update the pull request. Raises `Stopped` or `GauntletError`."""
        self._finish_added_stage()
        if self.run.status != "done" and not (draft and self.run.situation == "parked_gate"):
            remedy = "let it finish, or pass --draft while it waits at a gate"
            raise GauntletError(f"{self.run.slug!r} is not done; {remedy}")
        self._take_in_commits("sync")
        opening.require_pushable(self.run, self._remote, self._tip)
        self._publish({"draft": draft})
        return self._publication

    def follow(self) -> PullRequest:
        """Deal with all that is new, once. Raises `Stopped` or `GauntletError`."""
        self._finish_added_stage()
        pull = self._forge.pull_request(self._publication.number)
        if pull.state != "open":
            self._clean_up(pull)
            return pull
        if self.run.status != "done":
            raise Stopped
        self._take_in_commits(_STAGE)
        steps, threads = len(self.run.state.steps), self._forge.threads(pull.number)
        # Work that was paid for is delivered, whatever happens to the next round.
        if any(unposted_answers(self.run, threads)):
            self._deliver(threads)
            threads = self._forge.threads(pull.number)
        try:
            self._work_on(pull, threads)
        except Blocked:
            self._deliver(threads)
            raise
        self._deliver(threads)
        if len(self.run.state.steps) == steps:
            self._tell(f"Nothing is new on {pull.url}")
        return pull

    @property
    def _tip(self) -> str:
        return self._git("rev-parse", f"refs/heads/{self.run.state.start.branch}")

    @property
    def _publication(self) -> Publication:
        if publication := Publication.of(self.run):
            return publication
        raise GauntletError(f"it has no pull request; run `gauntlet publish {self.run.slug}` first")

    def _finish_added_stage(self) -> None:
        state = self.run.state
        if state.closed:
            raise GauntletError(f"the branch of {self.run.slug!r} is gone; start a new run")
        if state.added and self.run.situation in ("orphaned", "interrupted"):
            self.run = self._driver.resume()

    def _take_in_commits(self, stage: str) -> None:
        """Merge what people have pushed to the branch."""
        publication = Publication.of(self.run)
        theirs = publication and self._remote.tip(self.run.state.start.branch)
        if not publication or not theirs or theirs == publication.pushed:
            return
        opening.require_nothing_dropped(self.run, self._remote, theirs)
        if not self._git.contains(self._tip, theirs):
            since = publication.pushed
            self._extend(merge_stage(self.run, self._config, theirs, name=stage, since=since))
        attrs.evolve(publication, pushed=theirs).save(self.run)

    def _work_on(self, pull: PullRequest, threads: list[Thread]) -> None:
        base = self._remote.tip(pull.base_branch)
        if base and would_conflict(self._git, self._tip, base):
            self._require_room(f"it conflicts with {pull.base_branch}")
            self._extend(merge_stage(self.run, self._config, base, name=_STAGE))
        reader = FeedbackReader(self.run, self._forge, threads, self._driver.project.redacted)
        bases = list(dict.fromkeys(filter(None, (base, self.run.state.bases[-1]))))
        self._revise(reader, self._publication.pushed, bases)

    def _deliver(self, threads: list[Thread]) -> None:
        if self._tip != self._publication.pushed or any(unposted_answers(self.run, threads)):
            self._publish({"answer": True})

    def _revise(self, reader: FeedbackReader, head: str, bases: list[str]) -> None:
        feedback = reader.read(head, bases)
        for remark in feedback.remarks:
            self._tell(remark)
        if requests := feedback.requests[:_MOST_REQUESTS]:
            budget = self._require_room(f"{plural(len(feedback.requests), 'request')} came in")
            self._extend(
                revision_stage(self.run, self._config, requests, name=_STAGE, budget_usd=budget)
            )

    def _require_room(self, news: str) -> float:
        """Return what may still be spent. Raises `Blocked` if a limit has been reached."""
        steps = [step for step in self.run.state.steps if _is_of_following(step)]
        rounds = {s.planned.stage for s in steps if s.id.endswith("-review") and s.attempts}
        spent = sum(step.usage.cost_usd or 0 for step in steps)
        if len(rounds) >= self._limits.max_rounds:
            used, key = plural(len(rounds), "round"), "max_rounds"
        elif spent >= self._limits.budget_usd:
            used, key = format_cost(spent), "budget_usd"
        else:
            return self._limits.budget_usd - spent
        raise Blocked(f"{news}, but following has used its {used}; raise follow.{key}")

    def _publish(self, keys: Mapping[str, Any]) -> None:
        name = unused_stage_id(self.run, "publish")
        step = {"id": name, "type": "publish", "required": False, **keys}
        self._extend({"id": name, "steps": [step]})
        if evidence := self.run.state.step(name).evidence:
            error = ForgeUnavailable if evidence.kind == OUTAGE else GauntletError
            raise error(evidence.doubts[0])

    def _extend(self, stage: Mapping[str, Any]) -> None:
        self.run = self._driver.extend(stage)
        if not all(self.run.state.step(step["id"]).finished for step in stage["steps"]):
            raise Stopped

    def _clean_up(self, pull: PullRequest) -> None:
        if not self.run.state.ended:
            self._tell(f"{pull.url} is {pull.state}. The run is not done, so it is left as it is.")
            return
        if pull.state == "merged":
            self._remove_merged_documents()
        self.run = self._driver.clean(force=True)
        self._tell(f"{pull.url} is {pull.state}. The run's trees and local branch are removed.")
        if (closed := self.run.state.closed) and closed.backup:
            self._tell(f"Its commits are kept as {closed.backup}.")

    def _remove_merged_documents(self) -> None:
        """An untracked copy would keep `git pull` from bringing in the same file."""
        for name, path in zip(self.run.state.documents, self.run.document_paths, strict=True):
            copy = self.run.published(name)
            merged = self._git.query("cat-file", "blob", f"{self._publication.pushed}:{path}")
            is_same = copy.is_file() and read_text(copy).removesuffix("\n") == merged
            if is_same and not self._git("ls-files", "--", path):
                copy.unlink()


def _is_of_following(step: StepState) -> bool:
    return step.planned.stage.partition("-")[0] == _STAGE
