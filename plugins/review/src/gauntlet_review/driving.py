"""Getting the run that answers a request: a finished one, one that goes on, or a new one."""

import attrs

from gauntlet import Driver, GauntletError, Git, Run, digest, write_text
from gauntlet.findings import read_ledgers, write_ledger
from gauntlet_review.memory import Memory
from gauntlet_review.pipeline import build_pipeline
from gauntlet_review.request import Request
from gauntlet_review.reviewed import reviewed_part
from gauntlet_review.target import Target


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
    pipeline = driver.project.slug_folder(driver.slug) / "review.yaml"
    write_text(pipeline, _pipeline(driver, target, request, memory))
    checked = driver.project.pipeline(pipeline)
    if last and not last.state.ended:
        driver.abort()
    elif last and last.status == "done" and not last.state.closed:
        driver.clean(force=True)
    return driver.start(checked, base=(target.branch or target.name, target.head))


def _is_the_same(run: Run, target: Target, request: Request) -> bool:
    asked = Request.of(run) or request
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
        git, earlier = Git(project.root), memory.request
        for key, ledger in memory.carried(git, target.head, only_dismissed=request.full).items():
            folders[key] = project.slug_folder(driver.slug) / "carried" / digest(key)[-8:]
            write_ledger(folders[key], ledger)
        if earlier and earlier.covers(request) and not request.full:
            since = reviewed_part(git, (earlier.base, memory.head), (target.base, target.head))
    request = attrs.evolve(request, only_new=since != target.base)
    return build_pipeline(project, target, request, since, folders)
