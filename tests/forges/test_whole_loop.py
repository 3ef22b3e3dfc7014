"""From an issue to a merged pull request on a real Gitea, whatever happens to any one write."""

from collections import Counter

import pytest

from helpers import BRANCH, DOCUMENTS, journal
from publishing import answers, build, fix_everything, pull_request

pytestmark = pytest.mark.slow

# Publishing pushes and opens. Following pushes, updates the description, and answers twice.
WRITES = {"publish": 2, "follow": 4}
FAULTS = [None, *((how, when) for how in ("kill", "502") for when in ("before", "after"))]


def command(gitea, verb, fault):
    """Run the verb until it is through. With a `fault`, each of its writes meets that once."""
    scratch, proxy = gitea.scratch, gitea.proxy
    first = len(proxy.writes)
    if fault is None:
        assert scratch.cli(verb, "feature").exit_code == 0
        assert len(proxy.writes) - first >= WRITES[verb]
        return
    how, when = fault
    processes, met = [], []

    def strike():
        met.append(proxy.writes[-1])
        # A write that was stopped before it happened is let through the next time.
        proxy.fail_write(1 if when == "after" else 2, after=when == "after", call=strike)
        if how == "kill":
            processes[-1].kill()

    proxy.fail_write(after=when == "after", call=strike)
    while not processes or processes[-1].returncode == -9:
        assert len(processes) < 20
        processes.append(scratch.spawn(verb, "feature"))
        processes[-1].wait(300)
    proxy.forget_faults()
    assert (processes[-1].returncode, len(met) >= WRITES[verb]) == (0, True), met


@pytest.mark.parametrize("fault", FAULTS, ids=str)
def test_the_whole_loop(scratch, gitea, fault):
    issue = gitea.open_issue("Add a file", "It should have eight lines.")
    build(gitea, prd=f"# Add a file\n\nIssue: {gitea.url}/{gitea.repository}/issues/{issue}\n\nDo.")
    command(gitea, "publish", fault)
    number = pull_request(gitea).number
    gitea.comment_on_line(number, "a.txt", 3, "One more line, please.")
    gitea.set_status(gitea.head(BRANCH), "lint", "failed", "a.txt is too short")
    gitea.push("main", {"shared.txt": "theirs\n"})
    fix_everything(gitea)

    command(gitea, "follow", fault)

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
    assert (scratch.root / DOCUMENTS / "prd.md").exists()
