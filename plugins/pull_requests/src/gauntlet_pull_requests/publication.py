"""What a run remembers of its pull request."""

import json
import time
from pathlib import Path
from typing import Self

import attrs

from gauntlet import (
    Config,
    GauntletError,
    Git,
    Run,
    display_path,
    structure,
    unstructure,
    write_text,
)
from gauntlet.status import action_json, publication_file
from gauntlet_pull_requests import PullRequestSettings


class Blocked(GauntletError):
    """Gauntlet may do no more for the pull request, but people still can."""


@attrs.frozen(kw_only=True)
class Publication:
    """`pushed` is the last commit of the published branch that the run has too.

    `answered` has the ids of the findings whose answers it has posted.
    """

    number: int
    url: str
    pushed: str
    answered: list[str] = attrs.Factory(list)

    @classmethod
    def of(cls, run: Run) -> Self | None:
        path = publication_file(run)
        try:
            return structure(json.loads(path.read_bytes()), cls) if path.exists() else None
        except ValueError:
            raise GauntletError(f"{display_path(path)} is damaged; delete it and publish") from None

    def save(self, run: Run) -> None:
        write_text(publication_file(run), json.dumps(unstructure(self), indent=2))


def follow_lock(run: Run) -> Path:
    """The file exists once a person has asked to follow the run. Each look touches it."""
    return run.folder / "following.lock"


def status_fields(run: Run, _config: Config) -> dict[str, object]:
    found = Publication.of(run)
    followed = follow_lock(run).exists()
    fields = found and {"number": found.number, "url": found.url, "followed": followed}
    advice = [f"Its pull request: {found.url}"] if found else []
    if found and run.allows("finish") and _is_behind(run, found):
        advice.append(f"It lacks the latest work; `gauntlet publish {run.slug}` updates it.")
    return {"pull_request": fields, "advice": advice} | _actions(run, published=bool(found))


def _is_behind(run: Run, publication: Publication) -> bool:
    return Git(run.root).resolve(f"refs/heads/{run.state.start.branch}") != publication.pushed


def _actions(run: Run, *, published: bool) -> dict[str, object]:
    if not run.allows("finish"):
        return {}
    if not published:
        opens = "pushes the branch, and opens its pull request"
        return {"optional_actions": [action_json(run, "publish", opens)]}
    answers = "answers the pull request's comments and failed checks, now and at each sweep"
    updates = "pushes the branch, and updates its pull request"
    actions = [action_json(run, "follow", answers), action_json(run, "publish", updates)]
    return {"next_actions": actions}


def due_follow(run: Run, config: Config) -> list[str] | None:
    """A sweep pushes and posts only for a run that a person has asked to follow."""
    lock = follow_lock(run)
    if run.status != "done" or run.state.closed or not lock.exists():
        return None
    is_due = time.time() - lock.stat().st_mtime >= config.get(PullRequestSettings).follow.poll_s
    return ["follow", run.slug] if is_due else None
