"""The text of the profile for macOS. Nothing here runs it."""

import sys

import pytest

from gauntlet import Policy
from gauntlet_seatbelt.profile import profile
from helpers import assert_refused, shell


def test_it_denies_by_default_and_the_innermost_rule_comes_last(tmp_path):
    state, tree = tmp_path / "state", tmp_path / "state/trees/one"
    policy = Policy(writable=(tree,), readable=(tree / ".git",), hidden=(state,))

    lines = profile(policy).splitlines()

    assert lines[:2] == ["(version 1)", "(deny default)"]
    assert lines[-5:] == [
        f'(deny file-read-data file-read-xattr file-write* network-outbound (subpath "{state}"))',
        f'(allow file-read* file-write* network-bind network-outbound (subpath "{tree}"))',
        f'(allow file-read* (subpath "{tree}/.git"))',
        f'(deny file-write* (subpath "{tree}/.git"))',
        f'(deny file-write-unlink (literal "{tree}"))',
    ]


def test_only_the_loopback_is_open_without_network():
    closed, opened = (profile(Policy(writable=(), network=flag)) for flag in (False, True))

    assert '(allow network-outbound (remote ip "localhost:*"))' in closed
    for rule in ('(remote ip "*:*")', "mDNSResponder"):
        assert rule not in closed
        assert rule in opened
    assert "SecurityServer" not in opened


def test_a_path_stays_text_and_links_are_resolved(tmp_path):
    odd = tmp_path / 'a") (allow default) ("\\'
    odd.mkdir()
    (tmp_path / "link").symlink_to(odd)

    text = profile(Policy(writable=(tmp_path / "link",)))

    assert f'(subpath "{tmp_path}/a\\") (allow default) (\\"\\\\"))' in text


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has sandbox-exec")
def test_elsewhere_it_says_that_it_needs_macos(scratch):
    scratch.configure(executor="seatbelt", sandbox={"mode": "required"})
    scratch.pipeline(shell("a"))

    assert_refused(scratch.cli("run", "feature"), "sandbox-exec cannot confine", "on macOS")
