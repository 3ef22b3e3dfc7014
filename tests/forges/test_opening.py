"""The forge and its token are found from remotes and logins as people have them."""

import os

import pytest

import gauntlet
from gauntlet.forges import open_forge
from helpers import assert_refused, executable, only_on_path

GITHUB = ("GitHub", "https://github.com", "owner/name")
TOKENS = ("GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN", "GITEA_TOKEN")


@pytest.fixture
def opened(scratch, tmp_path):
    """Opens the forge of a remote, on a machine with no `gh`. Nothing is sent."""
    os.environ |= {name: f"from-{name}" for name in TOKENS}
    only_on_path("git")

    def open_remote(address, **section):
        scratch.git("config", "remote.origin.url", address)
        scratch.configure(forge=section)
        return open_forge(gauntlet.Project(scratch.root).config)

    return open_remote


def described(forge):
    return type(forge).__name__, forge.url, forge.repository


def install_gh(script):
    executable(only_on_path("git") / "gh", f"#!/bin/sh\n{script}\n")


@pytest.mark.parametrize(
    "address",
    [
        "https://github.com/owner/name",
        "https://github.com/owner/name.git/",
        "http://www.GitHub.com/owner/name",
        "https://x-access-token:pass@word@github.com/owner/name.git",
        "git@github.com:owner/name.git",
        "github.com:/owner/name",
        "org-123@github.com:owner/name.git",
        "git@github.com-work:owner/name.git",
        "ssh://git@ssh.github.com:443/owner/name.git",
        "git+ssh://git@github.com/owner/name",
    ],
)
def test_each_way_to_write_a_remote(opened, address):
    assert described(opened(address)) == GITHUB


@pytest.mark.parametrize(
    ("address", "section", "expected"),
    [
        ("git@gitlab.com:a/b/c.git", {}, ("GitLab", "https://gitlab.com", "a/b/c")),
        ("https://codeberg.org/a/b", {}, ("Gitea", "https://codeberg.org", "a/b")),
        ("ssh://git@x.test:2222/a/b", {"kind": "github"}, ("GitHub", "https://x.test", "a/b")),
        ("http://[::1]:3000/a/b.git", {"kind": "gitea"}, ("Gitea", "http://[::1]:3000", "a/b")),
        ("git@work:owner/name.git", {"url": "https://github.com/"}, GITHUB),
        (
            "https://x.test/git/a/b.git",
            {"kind": "gitlab", "url": "https://x.test/git"},
            ("GitLab", "https://x.test/git", "a/b"),
        ),
        (
            "git@x.test:git/b.git",
            {"kind": "gitlab", "url": "https://x.test/git"},
            ("GitLab", "https://x.test/git", "git/b"),
        ),
    ],
)
def test_other_forges_and_servers_of_ones_own(opened, address, section, expected):
    assert described(opened(address, **section)) == expected


def test_instead_of_expands_a_short_name_but_does_not_lead_to_a_mirror(scratch, opened):
    scratch.git("config", "url.git@github.com:owner/.insteadOf", "mine:")
    scratch.git("config", "url.https://mirror.test/all/.insteadOf", "https://github.com/")

    assert described(opened("mine:name")) == GITHUB
    assert described(opened("https://github.com/owner/name")) == GITHUB


def test_another_remote_with_several_addresses(scratch, opened):
    scratch.git("remote", "add", "upstream", "git@github.com:owner/name.git")
    scratch.git("remote", "set-url", "--add", "upstream", "git@gitlab.com:backup/name.git")

    assert described(opened("git@github.com:fork/name.git", remote="upstream")) == GITHUB


@pytest.mark.parametrize(
    ("address", "section", "problem"),
    [
        ("https://me:hunter2@x.test/a/b", {}, "what kind of forge x.test is; set `forge:"),
        ("https://github.com.x.test/a/b", {}, "what kind of forge github.com.x.test is"),
        ("../elsewhere.git", {}, "the remote origin is on no server"),
        ("file:///srv/a/b.git", {}, "the remote origin is on no server"),
        ("git@x.test:a/b", {"remote": "up"}, "no remote called up"),
        ("git@x.test:a/b", {"kind": "githb"}, "no plugin has the forge 'githb'.*github"),
        ("git@gitlab.com:a/b", {"token_env": "MINE"}, "no token for .*; export MINE$"),
    ],
)
def test_what_is_missing_is_named(opened, address, section, problem):
    with pytest.raises(gauntlet.GauntletError, match=problem) as refused:
        opened(address, **section)

    assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize(
    "section",
    [
        {"url": "x.test"},
        {"url": "https://me:hunter2@x.test"},
        {"token_env": "$TOKEN"},
        {"token_env": "ghp_hunter2"},
    ],
)
def test_a_bad_setting_is_refused_without_being_shown(scratch, section):
    scratch.configure(forge=section)

    result = scratch.cli("validate")

    assert_refused(result, "config.yaml", f"forge.{next(iter(section))}", "must be")
    assert "hunter2" not in result.stderr


def test_a_token_is_taken_as_it_is_pasted_or_refused(opened):
    os.environ["MINE"] = " secret\r\n"
    assert opened("git@github.com:a/b", token_env="MINE").token == "secret"

    os.environ["MINE"] = "Bearer secret"
    with pytest.raises(gauntlet.GauntletError, match=r"^MINE holds more than a token"):
        opened("git@github.com:a/b", token_env="MINE")


def test_github_and_a_companys_server_do_not_get_each_others_token(opened):
    assert opened("git@github.com:a/b").token == "from-GITHUB_TOKEN"
    assert opened("git@acme.ghe.com:a/b", kind="github").token == "from-GITHUB_TOKEN"
    assert opened("git@x.test:a/b", kind="github").token == "from-GH_ENTERPRISE_TOKEN"

    del os.environ["GH_ENTERPRISE_TOKEN"]
    with pytest.raises(gauntlet.GauntletError, match="export GH_ENTERPRISE_TOKEN"):
        opened("git@x.test:a/b", kind="github")


def test_the_login_of_gh_is_enough(opened):
    del os.environ["GITHUB_TOKEN"]
    install_gh('echo "$*" | { read a b c host; echo "$a-$b$c=$host"; }')

    assert opened("git@github.com:a/b").token == "auth-token--hostname=github.com"

    install_gh("echo not logged in; exit 1")
    with pytest.raises(gauntlet.GauntletError, match="GITHUB_TOKEN, or run `gh auth login`"):
        opened("git@github.com:a/b")
