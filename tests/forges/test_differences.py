"""What only some forges have, or what each does in a way of its own."""

import os

import attrs
import pytest

import github_schemas
from gauntlet import GauntletError
from gauntlet.forges import LineComment

LINES = "".join(f"line {number}\n" for number in range(1, 31))


@pytest.fixture(params=["github", "gitlab"])
def stand_in(request):
    return request.getfixturevalue(request.param)


def opened(hosted, **fields):
    hosted.push("topic", {"a.txt": LINES})
    return hosted.forge.pull_request(hosted.open_pull_request("topic", **fields))


def states(hosted, commit):
    return sorted((each.name, each.state) for each in hosted.forge.checks(commit))


def test_a_resolved_thread_is_known_on_any_page(stand_in):
    number = opened(stand_in).number
    for index in range(102):
        stand_in.comment_on_line(number, "a.txt", 1, str(index))
    for thread in stand_in.forge.threads(number)[::101]:
        stand_in.resolve(number, thread)

    threads = stand_in.forge.threads(number)

    assert [each.comments[0].body for each in threads if each.resolved] == ["0", "101"]


def test_a_line_outside_the_diff_is_refused_and_one_in_a_renamed_file_is_not(scratch, stand_in):
    scratch.write("old.txt", LINES)
    scratch.commit()
    stand_in.push_local("main")
    scratch.git("switch", "--create", "topic")
    scratch.git("mv", "old.txt", "new.txt")
    scratch.write("new.txt", f"{LINES}more\n")
    scratch.commit()
    stand_in.push_local("topic")
    forge, number = stand_in.forge, stand_in.open_pull_request("topic")
    added = LineComment(path="new.txt", line=31, body="Here.")

    forge.comment_on_lines(number, scratch.git.head(), [added])
    with pytest.raises(GauntletError, match=r"422.*could not be resolved|400.*valid line code"):
        forge.comment_on_lines(number, scratch.git.head(), [attrs.evolve(added, line=2)])

    assert [(each.path, each.line) for each in forge.threads(number)] == [("new.txt", 31)]


def test_a_forks_branch_of_the_same_name_is_not_ours(stand_in):
    pull = opened(stand_in, by="stranger", from_fork=True)

    assert pull.fork == "stranger"
    assert stand_in.forge.pull_requests("topic") == []


def test_a_failed_job_has_its_log(stand_in):
    commit = stand_in.head("main")
    stand_in.set_status(commit, "tests", "failed", log="collected 2\nFAILED test_a\n")

    (check,) = stand_in.forge.checks(commit)

    assert (check.state, stand_in.forge.log(check)) == ("failed", "collected 2\nFAILED test_a\n")


def test_a_github_job_replaces_an_earlier_one_of_its_own_workflow_alone(github):
    commit = github.head("main")
    github.set_status(commit, "title", "failed", log="")
    github.set_status(commit, "title", "passed", log="")
    github.set_status(commit, "build", "timed_out", log="", workflow=2)
    github.set_status(commit, "build", "skipped", log="", workflow=3)
    github.set_status(commit, "deploy", "action_required", log="")
    github.set_status(commit, "outside", "error")
    github.set_status(commit, "matrix 1", "failed", log="", workflow=4)
    github.set_status(commit, "matrix 2", "cancelled", log="", workflow=4)
    github.set_status(commit, "stuck", "cancelled", log="", workflow=5)

    assert states(github, commit) == [
        ("build", "failed"),
        ("build", "passed"),
        ("deploy", "pending"),
        ("matrix 1", "failed"),
        ("matrix 2", "pending"),
        ("outside", "failed"),
        ("stuck", "failed"),
        ("title", "passed"),
    ]


def test_the_token_of_github_actions_knows_its_own_comments(github):
    number = opened(github).number
    github.comment(number, "A person's.", by="bot")
    github.in_a_workflow()

    github.forge.comment(number, "Ours.")

    assert [(t.comments[0].author, t.comments[0].own) for t in github.forge.threads(number)] == [
        ("bot", False),
        ("github-actions[bot]", True),
    ]


def test_github_names_the_permission_for_a_draft(github):
    number = opened(github).number
    os.environ[github.token_variable] = github.tokens["stranger"]

    with pytest.raises(GauntletError, match=r"not accessible.*`pull-requests: write`"):
        github.forge.set_draft(number, draft=True)


@pytest.mark.parametrize(
    ("query", "body", "fault"),
    [
        ({}, {"event": "APPROVED"}, "is not one of"),
        ({}, {"comments": [{"path": "a", "body": "b", "new_position": 1}]}, "unknown keys"),
        ({}, {"comments": [{"path": "a"}]}, "'body' is a required property"),
        ({"limit": "50"}, {}, "unknown keys"),
    ],
)
def test_githubs_stand_in_would_notice_a_wrong_request(github, query, body, fault):
    path = "/repos/{owner}/{repo}/pulls/{pull_number}/reviews"

    (found,) = github_schemas.request_faults("POST", path, query, body)

    assert fault in found


def test_a_gitlab_job_that_may_fail_has_passed(gitlab):
    commit = gitlab.head("main")
    gitlab.set_status(commit, "audit", "failed", allow_failure=True)
    gitlab.set_status(commit, "deploy", "manual", allow_failure=True)
    gitlab.set_status(commit, "release", "manual")

    assert states(gitlab, commit) == [
        ("audit", "passed"),
        ("deploy", "passed"),
        ("release", "pending"),
    ]


def test_gitlabs_own_and_internal_notes_are_left_out_and_a_reporter_cannot_write(gitlab):
    number = opened(gitlab).number
    gitlab.add_note(gitlab.pulls[number], "reviewer", "added 1 commit", kind="system")
    gitlab.add_note(gitlab.pulls[number], "reviewer", "The customer is Acme.", kind="internal")

    assert gitlab.forge.threads(number) == []
    assert not gitlab.forge.can_write("reporter")


def test_on_gitea_a_forks_branch_of_the_same_name_is_not_ours(gitea):
    fork = gitea.api("POST", "forks", {}, by="stranger")["full_name"]
    file = {"content": "YQo=", "new_branch": "topic"}
    gitea.api("POST", f"/repos/{fork}/contents/a.txt", file, by="stranger")

    pull = gitea.forge.pull_request(gitea.open_pull_request("stranger:topic", by="stranger"))

    assert (pull.fork, pull.branch) == ("stranger", "topic")
    assert gitea.forge.pull_requests("topic") == []


def test_on_gitea_a_collaborator_who_can_only_read_cannot_write(gitea):
    gitea.api("PUT", "collaborators/stranger", {"permission": "read"}, by="owner")

    assert not gitea.forge.can_write("stranger")


def test_a_gitea_team_that_can_only_read_is_never_trusted(gitea):
    def add_team(name, access, *members):
        units = dict.fromkeys(["repo.code", "repo.pulls", "repo.issues"], access)
        team = {"name": name, "units_map": units, "includes_all_repositories": True}
        number = gitea.api("POST", "/orgs/acme/teams", team, by="owner")["id"]
        for member in members:
            gitea.api("PUT", f"/teams/{number}/members/{member}", by="owner")

    gitea.api("POST", "/orgs", {"username": "acme"}, by="owner")
    gitea.api("POST", "/orgs/acme/repos", {"name": "shop"}, by="owner")
    gitea.scratch.git("remote", "set-url", "origin", f"{gitea.url}/acme/shop.git")
    users = ["owner", "reviewer", "stranger"]
    add_team("writers", "write", "bot", "reviewer")
    assert list(map(gitea.forge.can_write, users)) == [True, True, False]

    add_team("readers", "read", "stranger")
    assert gitea.forge.can_write("reviewer")
    with pytest.raises(GauntletError, match=r"whether stranger may push.*account an administrator"):
        gitea.forge.can_write("stranger")

    gitea.api("PUT", "/repos/acme/shop/collaborators/bot", {"permission": "admin"}, by="owner")
    assert list(map(gitea.forge.can_write, users)) == [True, True, False]

    add_team("others", "write")
    with pytest.raises(GauntletError, match=r"account a member of the team others$"):
        gitea.forge.can_write("stranger")


def test_the_scopes_in_the_manual_are_enough_for_gitea(gitea):
    pull = opened(gitea)
    gitea.make_private()
    os.environ["GITEA_TOKEN"] = gitea.new_token("write:repository", "write:issue", "read:user")
    forge = gitea.forge

    forge.comment(pull.number, "One.")
    forge.comment_on_lines(pull.number, pull.head, [LineComment(path="a.txt", line=1, body="Two.")])

    assert [each.comments[0].own for each in forge.threads(pull.number)] == [True, True]
    assert forge.can_write("reviewer")

    os.environ["GITEA_TOKEN"] = gitea.new_token("write:repository")
    with pytest.raises(GauntletError, match=r"403.*the token needs the scope write:issue"):
        gitea.forge.comment(pull.number, "Three.")
