"""A done run whose branch can be published, and scripted agents that answer its reviewers."""

from gauntlet import digest
from helpers import BRANCH, DOCUMENTS, bash, commit, cycle, drive, on_base, script, shell
from reviewing import FIX, NOTHING_NEW, confirm, triage

LINES = "".join(f"line {n}\n" for n in range(1, 9))
STEPS = (
    shell("make", "seq -f 'line %g' 8 > a.txt; echo ours > shared.txt"),
    shell("tests", "{{config.test_command}}"),
    commit(message="P1: Add a"),
    cycle(),
)
RESOLVE = {"call": "resolve", "tools": [bash("echo both > shared.txt")]}
DECLINE = triage("not_applicable", "reject", reasoning="Ask `@owner`, who fixes #1.") | {
    "prompt": "Why is this"
}


def build(hosted, *flags, then=(), to="done", prd=None):
    scratch = hosted.scratch
    on_base(scratch, {"shared.txt": "first\n"})
    hosted.push_local("main")
    script(scratch, NOTHING_NEW)
    scratch.configure(test_command="! grep broken a.txt")
    scratch.pipeline(*STEPS, *then)
    if "--issue" in flags:
        (scratch.root / DOCUMENTS / "prd.md").unlink()
    if prd:
        scratch.write(f"{DOCUMENTS}/prd.md", prd)
    drive(scratch, "run", *flags, to=to)


def published(hosted):
    """Build and publish, and return the pull request's number."""
    build(hosted)
    drive(hosted.scratch, "publish", to="done")
    return pull_request(hosted).number


def pull_request(hosted):
    (only,) = hosted.forge.pull_requests(BRANCH)
    return only


def fix_everything(hosted, *turns):
    """Script agents that fix each comment and failed check. They decline questions."""
    forge, pull = hosted.forge, pull_request(hosted)
    names = [f"C-{c.id}" for thread in forge.threads(pull.number) for c in thread.comments]
    titles = (" in ".join(filter(None, [c.name, c.workflow])) for c in forge.checks(pull.head))
    names += (f"CI-{digest(f'{title} {pull.head}')[-8:]}" for title in titles)
    resolved = confirm(**dict.fromkeys(names, "resolved"))
    script(hosted.scratch, *turns, RESOLVE, DECLINE, triage(), FIX, resolved, NOTHING_NEW)


def answers(hosted):
    """What Gauntlet has posted: the path of each comment's thread, and its text."""
    threads = hosted.forge.threads(pull_request(hosted).number)
    return [(thread.path, c.body) for thread in threads for c in thread.comments if c.own]
