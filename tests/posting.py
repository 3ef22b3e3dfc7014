"""Looking at what `--post` has left on a pull request."""

from gauntlet.forges import marker_of
from helpers import script
from reviewing import FIX, confirm, finding, review, triage

LINES = "one\ntwo\nthree\n"
BUG = finding(claim="Two is wrong.", location="a.txt:2", reproduction="grep -q fix a.txt")


def reviewer_finds(scratch, *findings, turns=()):
    verdicts = {each["id"]: "resolved" for each in findings}
    script(scratch, *turns, review(*findings), triage(), FIX, confirm(**verdicts))


def push_to(hosted, number, files):
    """Push to the branch `topic`, and wait until its pull request has the commit."""
    commit = hosted.push("topic", files)
    hosted.scratch.wait_until(lambda: hosted.forge.pull_request(number).head == commit)
    return commit


def posted(hosted, number, name="review"):
    """The command's only summary, and its comments on lines as (path, line, text)."""
    own = [
        (thread.path, thread.line, comment.body)
        for thread in hosted.forge.threads(number)
        for comment in thread.comments
        if comment.own and (marker_of(comment.body) or "").startswith(name)
    ]
    (summary,) = [body for path, _, body in own if path is None]
    return summary, sorted(each for each in own if each[0])
