"""`gauntlet prove --post`, with real pytest."""

import pytest

from helpers import assert_refused, on_base
from hollow_work import KITS, WITHOUT_PLUGINS, on_a_branch
from posting import posted, push_to

KIT = KITS["pytest"]
UNTESTED = {"calc.py": KIT.honest["calc.py"]}


@pytest.fixture(autouse=True)
def project(scratch, hosted):
    on_base(scratch, KIT.base)
    scratch.configure(test_command=WITHOUT_PLUGINS)
    hosted.push_local("main")


@pytest.mark.slow
@pytest.mark.parametrize("hosted", ["gitea"], indirect=True)
def test_a_comment_stays_until_a_test_notices_its_function(scratch, hosted):
    hosted.push("topic", UNTESTED | {"test_add.py": "import calc\n\ndef test_other(): pass\n"})
    number = hosted.open_pull_request("topic")
    prove = ("prove", "--pr", str(number))
    assert (scratch.cli(*prove).exit_code, hosted.proxy.writes) == (1, [])

    assert scratch.cli(*prove, "--post").exit_code == 1

    summary, first = posted(hosted, number, "prove")
    assert "tests notice 0 of 1 changed function; 2 old tests weakened" in summary
    assert "was removed" in summary
    assert first[0][:2] == ("calc.py", 5)
    assert first[0][2].startswith("No test fails if the body of double is removed.")

    scratch.configure(test_command="no-such-program")
    assert scratch.cli(*prove, "--post").exit_code == 2
    summary, unchanged = posted(hosted, number, "prove")
    assert ("could not run" in summary, unchanged) == (True, first)

    scratch.configure(test_command=WITHOUT_PLUGINS)
    moved = {"calc.py": f"# Sums.\n{UNTESTED['calc.py']}"}
    push_to(hosted, number, KIT.base | KIT.honest | moved)
    assert scratch.cli(*prove, "--post").exit_code == 0

    summary, last = posted(hosted, number, "prove")
    assert "tests notice 1 of 1" in summary
    assert "A test notices this function now." in last[0][2]
    assert [text[:14] for _, _, text in last] == ["**As of commit"] * len(first)


@pytest.mark.parametrize("hosted", ["gitlab"], indirect=True)
def test_it_finds_the_pull_request_of_the_branch_if_that_is_pushed(scratch, hosted):
    scratch.write(".git/info/exclude", ".gauntlet/\n")
    on_a_branch(scratch, UNTESTED)
    assert_refused(scratch.cli("prove", "--post"), "topic has no open pull request")
    hosted.push_local("topic")
    number = hosted.open_pull_request("topic")

    assert scratch.cli("prove", "--post").exit_code == 1

    assert len(posted(hosted, number, "prove")[1]) == 1
    on_base(scratch, KIT.honest)
    assert_refused(scratch.cli("prove", "--post"), "topic differs from", "push")
    scratch.git("switch", "--detach")
    assert_refused(scratch.cli("prove", "--post"), "pass --pr")
    assert scratch.cli("prove", "--post", "--uncommitted").exit_code == 2
    assert scratch.cli("prove", "--pr", "1", "topic").exit_code == 2
