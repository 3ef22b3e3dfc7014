"""Getting the run that answers a request: a finished one, one that goes on, or a new one."""

from collections.abc import Callable
from itertools import islice

import attrs

from gauntlet import Driver, GauntletError, Git, Project, Run, digest, write_text
from gauntlet.findings import read_ledgers, write_ledger
from gauntlet_review.checkouts import other_checkouts
from gauntlet_review.memory import Memory
from gauntlet_review.pipeline import build_pipeline
from gauntlet_review.request import Request
from gauntlet_review.target import Target

_REVIEWS_TO_LOOK_BACK = 20


def is_answered(git: Git, memory: Memory, target: Target, request: Request) -> bool:
    """Whether the last review has done just this, to the same files."""
    if request.full or not memory.has_landed or memory.request != request:
        return False
    return git.query("diff-tree", "--quiet", memory.head, target.head) is not None


def drive(
    driver: Driver, target: Target, request: Request, memory: Memory | None, response: str | None
) -> Run:
    """Resume an unfinished review of the same commit and options, or start a new one."""
    last = driver.project.find_run(driver.slug)
    if last and not last.state.ended and _is_the_same(last, target, request):
        if response is not None:
            return driver.respond(response)
        if last.situation != "parked_for_response":
            return driver.resume()
        return driver.accept_artifacts() if _all_are_dismissed(last) else last
    if response is not None:
        raise GauntletError("no review of this, with these options, is waiting; drop --response")
    if last and last.situation == "in_progress":
        raise GauntletError(f"another review of {target.name} is under way; wait for it")
    _require_none_elsewhere(driver.project, target)
    pipeline = driver.project.slug_folder(driver.slug) / "review.yaml"
    write_text(pipeline, _pipeline(driver, target, request, memory))
    checked = driver.project.pipeline(pipeline)
    if last and not last.state.ended:
        driver.abort()
    elif last and last.status == "done" and not last.state.closed:
        driver.clean(force=True)
    return driver.start(checked, base=(target.branch or target.name, target.head))


def _require_none_elsewhere(project: Project, target: Target) -> None:
    """A review holds its branch until it is closed, and all checkouts share their branches."""
    for other in other_checkouts(project, target.slug):
        run = other.find_run(target.slug)
        if run and not run.state.closed:
            remedy = f"run `gauntlet clean --force {target.slug}` there"
            if not run.state.ended:
                remedy = f"finish it, or `gauntlet abort {target.slug}` and {remedy}"
            raise GauntletError(f"{other.root} has a review of {target.name} open; {remedy}")


def _is_the_same(run: Run, target: Target, request: Request) -> bool:
    # Version 0.1.0 stored no request, but its steps show whether it was to change the branch.
    fixes = any(step.planned.type == "review_landing" for step in run.state.steps)
    asked = Request.of(run) or attrs.evolve(request, fix=fixes)
    same_request = asked == request and (asked.full or not request.full)
    return same_request and run.state.start.base_commit == target.head


def _all_are_dismissed(run: Run) -> bool:
    """Whether each finding that the run waits for has been dismissed since it asked."""
    ledger = read_ledgers(run).get((run.state.stop and run.state.stop.step) or "")
    if ledger is None or not ledger.asked:
        return False
    return all(ledger.entries[name].dismissal for name in ledger.asked)


def _pipeline(driver: Driver, target: Target, request: Request, memory: Memory | None) -> str:
    project, since, folders = driver.project, target.base, {}
    if memory:
        checked_at = _last_read(project, target, lambda earlier: earlier.covers_paths(request))
        carried = memory.carried(Git(project.root), target, afresh=request.full)
        for key, ledger in carried.items():
            folders[key] = project.slug_folder(driver.slug) / "carried" / digest(key)[-8:]
            write_ledger(folders[key], attrs.evolve(ledger, checked_at=checked_at))
        if not request.full:
            since = _last_read(project, target, lambda earlier: earlier.covers(request))
    request = attrs.evolve(request, only_new=since != target.base)
    return build_pipeline(project, target, request, since, folders)


def _last_read(project: Project, target: Target, counts: Callable[[Request], bool]) -> str:
    """Return a commit with what was read by the last review that `counts`.

    A review of only the latest commits does not hide one of the whole branch before it.
    """
    git, of_a_range = Git(project.root), None
    for memory in islice(Memory.history(project, target), _REVIEWS_TO_LOOK_BACK):
        if memory.request and counts(memory.request):
            if git.contains(target.base, memory.request.base):
                return memory.read_part(git, target)
            of_a_range = of_a_range or memory
    return of_a_range.read_part(git, target) if of_a_range else target.base
