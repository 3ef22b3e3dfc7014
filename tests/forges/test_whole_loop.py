"""From an issue to a merged pull request on a real Gitea, whatever happens to any one write."""

from collections import Counter

import pytest

from helpers import BRANCH, DOCUMENTS, drive, journal
from publishing import answers, build, fix_everything, pull_request

pytestmark = pytest.mark.slow

# Publishing pushes and opens. Following pushes, updates the description, and answers twice.
WRITES = {"publish": 2, "follow": 4}


def with_kills(gitea, verb):
    """The process is killed as soon as the forge has done a write, and is started again."""
    processes = []
    while not processes or processes[-1].returncode == -9:
        assert len(processes) < 20
        gitea.proxy.fail_write(after=True, call=lambda: processes[-1].kill())
        processes.append(gitea.scratch.spawn(verb, "feature"))
        processes[-1].wait(300)
    assert processes[-1].returncode == 0, processes[-1].stdout.read()
    return len(processes) - 1


def with_502s(gitea, verb):
    """Each write is lost on its way. The second time it is done, and its answer is lost."""
    proxy, lost_answers = gitea.proxy, []

    def fail_twice():
        proxy.fail_write(1)
        proxy.fail_write(2, after=True, call=lambda: lost_answers.append(fail_twice()))

    fail_twice()
    drive(gitea.scratch, verb, to="done")
    return len(lost_answers)


def undisturbed(gitea, verb):
    earlier = len(gitea.proxy.writes)
    drive(gitea.scratch, verb, to="done")
    return len(gitea.proxy.writes) - earlier


def command(gitea, verb, how):
    assert how(gitea, verb) >= WRITES[verb]
    gitea.proxy.forget_faults()


@pytest.mark.parametrize("how", [undisturbed, with_kills, with_502s])
def test_the_whole_loop(scratch, gitea, how):
    issue = gitea.open_issue("Add a file", "It should have eight lines.")
    build(gitea, "--issue", str(issue))
    command(gitea, "publish", how)
    assert pull_request(gitea).body.startswith(f"Closes #{issue}\n")
    number = pull_request(gitea).number
    gitea.comment_on_line(number, "a.txt", 3, "One more line, please.")
    gitea.set_status(gitea.head(BRANCH), "lint", "failed", "a.txt is too short")
    gitea.push("main", {"shared.txt": "theirs\n"})
    fix_everything(gitea)

    command(gitea, "follow", how)

    assert [gitea.head(BRANCH) in text for _, text in answers(gitea)] == [True, True]
    turns = Counter((row["step"], row["key"]) for row in journal(scratch, "TurnEnded"))
    assert (set(turns.values()), [key for _, key in turns].count("r1-fix")) == ({1}, 1)
    gitea.merge(number)
    assert "is merged" in scratch.cli("follow", "feature").stdout
    scratch.wait_until(lambda: not gitea.is_issue_open(issue))
    assert (scratch.git.resolve(BRANCH), scratch.run().worktree.exists()) == (None, False)
    gitea.git("pull", "--ff-only", "main")
    assert (scratch.root / "shared.txt").read_text() == "both\n"
    assert (scratch.root / "a.txt").read_text().endswith("fix\n")
    assert "eight lines" in (scratch.root / DOCUMENTS / "prd.md").read_text()
