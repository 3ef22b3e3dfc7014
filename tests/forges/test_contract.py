"""What every forge does alike: on a real Gitea, and on stand-ins for GitHub and GitLab."""

import os

import pytest

from gauntlet import GauntletError
from gauntlet.forges import ForgeUnavailable, LineComment, inert, marked, marker_of, write_once

TOPIC = "gauntlet/topic"


def opened(hosted, *, draft=False):
    hosted.push(TOPIC, {"a.txt": "one\ntwo\nthree\n", "README.md": "New.\n"})
    return hosted.forge.open_pull_request(
        branch=TOPIC, base_branch="main", title="Add a", body="Because.", draft=draft
    )


def said(forge, number):
    """Each thread, by its first words."""
    return {thread.comments[0].body: thread for thread in forge.threads(number)}


def test_an_issue_comes_with_its_discussion_in_order(hosted):
    number = hosted.open_issue("It breaks", "Caf\u00e9.")
    hosted.comment_on_issue(number, "Here too.", by="stranger")
    hosted.comment_on_issue(number, "On it.", by="bot")

    issue = hosted.forge.issue(number)

    assert (issue.title, issue.body) == ("It breaks", "Caf\u00e9.")
    assert issue.url.endswith(f"/issues/{number}")
    assert [(each.author, each.body, each.own) for each in issue.comments] == [
        ("stranger", "Here too.", False),
        ("bot", "On it.", True),
    ]
    assert hosted.forge.issue(hosted.open_issue("No text")).body == ""


def test_only_those_who_can_push_can_write(hosted):
    users = ["owner", "reviewer", "bot", "stranger", "nobody"]

    assert list(filter(hosted.forge.can_write, users)) == ["owner", "reviewer", "bot"]


def test_a_pull_request_from_draft_to_merged(hosted):
    forge = hosted.forge
    assert forge.pull_requests(TOPIC) == []

    pull = opened(hosted, draft=True)

    assert (pull.state, pull.draft, pull.fork) == ("open", True, None)
    assert (pull.branch, pull.base_branch, pull.head) == (TOPIC, "main", hosted.head(TOPIC))
    assert hosted.git("ls-remote", pull.ref).startswith(pull.head)

    forge.set_description(pull.number, "A better reason.")
    for draft in (True, False, True, False, False):
        forge.set_draft(pull.number, draft=draft)
        assert forge.pull_request(pull.number).draft == draft
    hosted.merge(pull.number, "squash", delete_branch=True)

    (merged,) = forge.pull_requests(TOPIC)
    assert (merged.state, merged.title, merged.body) == ("merged", "Add a", "A better reason.")
    assert merged.head == pull.head


def test_the_pull_requests_of_a_branch_are_newest_first(hosted):
    first = opened(hosted).number
    hosted.close(first)
    second = hosted.open_pull_request(TOPIC)
    hosted.push("other", {"b.txt": "b\n"})
    hosted.open_pull_request("other")

    found = hosted.forge.pull_requests(TOPIC)

    assert [(each.number, each.state) for each in found] == [(second, "open"), (first, "closed")]


def test_a_second_pull_request_for_a_branch_is_refused(hosted):
    opened(hosted)

    with pytest.raises(GauntletError, match="already exists"):
        hosted.forge.open_pull_request(
            branch=TOPIC, base_branch="main", title="Again", body="", draft=False
        )


def test_each_kind_of_thread_is_read_and_answered(hosted):
    forge, pull = hosted.forge, opened(hosted)
    hosted.comment(pull.number, "General.", by="stranger")
    hosted.review(pull.number, "Overall.")
    hosted.comment_on_line(pull.number, "a.txt", 2, "New line.")
    hosted.comment_on_line(pull.number, "README.md", 1, "Old line.", old=True)
    hosted.review(pull.number, "Not sent yet.", by="owner", pending=True)
    hosted.push(TOPIC, {"a.txt": "zero\none\n2\nthree\n"})

    threads = said(forge, pull.number)

    assert {text: (each.path, each.line, each.commit) for text, each in threads.items()} == {
        "General.": (None, None, None),
        "Overall.": (None, None, None),
        "New line.": ("a.txt", 2, pull.head),
        "Old line.": ("README.md", None, pull.head),
    }
    for text, thread in threads.items():
        forge.reply(pull.number, thread, f"Re: {text}")
    hosted.reply(pull.number, threads["New line."], "Thanks.")

    after = said(forge, pull.number)
    assert [each.author for each in after["New line."].comments] == ["reviewer", "bot", "reviewer"]
    assert [each.body for each in after["Old line."].comments] == ["Old line.", "Re: Old line."]
    assert all(after[text].id == thread.id for text, thread in threads.items())
    comments = [each for thread in after.values() for each in thread.comments]
    assert {each.body for each in comments if each.own} == {f"Re: {text}" for text in threads}
    assert len({each.id for each in comments if each.id.isalnum() and len(each.id) <= 30}) == 9


def test_comments_are_left_and_edited(hosted):
    forge, pull = hosted.forge, opened(hosted)
    lines = [LineComment(path="a.txt", line=line, body=f"Line {line}.") for line in (1, 3)]

    forge.comment(pull.number, marked("Summary.", "summary"))
    forge.comment_on_lines(pull.number, pull.head, lines)
    forge.comment_on_lines(pull.number, pull.head, [])
    for thread in forge.threads(pull.number):
        (comment,) = thread.comments
        forge.edit_comment(pull.number, comment, f"Edited. {comment.body}")

    assert {text: each.line for text, each in said(forge, pull.number).items()} == {
        marked("Edited. Summary.", "summary"): None,
        "Edited. Line 1.": 1,
        "Edited. Line 3.": 3,
    }


def test_lists_longer_than_a_page_are_whole(hosted):
    pull, count = opened(hosted), 53 if hosted.kind == "gitea" else 103
    for index in range(count):
        hosted.review(pull.number, f"Review {index}.")
        hosted.set_status(pull.head, f"check {index}", "passed")

    threads = hosted.forge.threads(pull.number)

    assert len(threads) == len({each.id for each in threads}) == count
    assert len(hosted.forge.checks(pull.head)) == count


def test_the_latest_result_of_each_check_counts(hosted):
    forge, commit = hosted.forge, hosted.head("main")
    assert forge.checks(commit) == []
    hosted.set_status(commit, "lint", "failed")
    hosted.set_status(commit, "lint", "passed")
    hosted.set_status(commit, "tests", "failed", "2 tests failed")
    hosted.set_status(commit, "deploy", "pending")

    checks = forge.checks(commit)

    assert sorted((each.name, each.state, each.summary) for each in checks) == [
        ("deploy", "pending", ""),
        ("lint", "passed", ""),
        ("tests", "failed", "2 tests failed"),
    ]
    assert {forge.log(each) for each in checks} == {""}


@pytest.mark.parametrize("after", [False, True], ids=["lost request", "lost answer"])
def test_a_write_is_not_repeated_blindly_and_happens_once(hosted, after):
    forge, number = hosted.forge, opened(hosted).number

    def markers():
        return [marker_of(text) for text in said(forge, number)]

    hosted.proxy.fail_write(after=after)
    with pytest.raises(ForgeUnavailable, match="502"):
        forge.comment(number, marked("Blind.", "blind"))
    hosted.proxy.fail_write(after=after)
    write_once(lambda: "once" in markers(), lambda: forge.comment(number, marked("Hi.", "once")))

    assert markers() == (["blind", "once"] if after else ["once"])
    assert len(forge.threads(number)) == len(markers())


def test_a_change_of_draft_is_not_repeated_blindly(hosted):
    number = opened(hosted).number
    hosted.proxy.fail_write()

    with pytest.raises(ForgeUnavailable):
        hosted.forge.set_draft(number, draft=True)

    assert not hosted.forge.pull_request(number).draft


def test_inert_text_closes_no_issue(hosted):
    meant, quoted = hosted.open_issue("Meant"), hosted.open_issue("Quoted")
    number = opened(hosted).number
    hosted.forge.set_description(number, inert(f"/close\nFixes #{quoted}") + f"\n\nCloses #{meant}")

    hosted.merge(number)

    hosted.scratch.wait_until(lambda: not hosted.is_issue_open(meant))
    assert hosted.is_issue_open(quoted)


def test_a_wrong_token_and_a_missing_issue_each_have_a_remedy(hosted):
    with pytest.raises(GauntletError, match=r"404.*check that it exists, and that the token has"):
        hosted.forge.issue(999)

    os.environ[hosted.token_variable] = "not-the-token"
    with pytest.raises(GauntletError, match=r"401.*make a new one") as refused:
        hosted.forge.issue(1)
    assert "not-the-token" not in str(refused.value)


def test_a_missing_permission_is_named(hosted):
    number = opened(hosted).number
    os.environ[hosted.token_variable] = hosted.tokens["stranger"]

    with pytest.raises(GauntletError, match=r"403.*the token needs .*(write|Developer)"):
        hosted.forge.set_description(number, "Mine now.")
