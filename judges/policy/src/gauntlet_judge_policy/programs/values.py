"""The effects of an argument that may be a path, an address or neither."""

import re

from gauntlet_judge_policy import knowledge
from gauntlet_judge_policy.effects import UNKNOWN, Doubt, Mode, NetworkAccess
from gauntlet_judge_policy.network import host_of
from gauntlet_judge_policy.programs.invocation import Invocation

_WORDS = knowledge.word_sets("words")
_URL = re.compile(r"([a-z][\w+.:-]{0,30})://", re.IGNORECASE)
_PLAIN_SCHEMES = ("http", "https", "git", "ssh", "git+https", "git+ssh")
_SSH_ADDRESS = re.compile(r"[\w.@-]+:")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PREFIX = re.compile(r"^-\w(?=[/~.])|^[\w.:-]*=|^@")
_SHELL_CODE = re.compile(r"[;`]|\$\(|&&|\s[|>]")
_BUILD_LABEL = re.compile(r"//[\w/-]*(:[\w-]+|\.\.\.)")


def use(call: Invocation, word: str) -> None:
    """An argument about which nothing is known."""
    value = _PREFIX.sub("", word)
    if _URL.match(value):
        call.record(NetworkAccess(host_of(value), certain=False))
    elif not _BUILD_LABEL.fullmatch(value):
        call.access("use", with_home(call, value))


def with_home(call: Invocation, value: str) -> str:
    """Many programs expand a `~` that the shell left, as in `--out=~/a`."""
    return call.state.value("HOME") + value[1:] if value.startswith("~/") else value


def setting(call: Invocation, value: str) -> None:
    """The value of a variable, or of an option that is not listed."""
    is_live = "/" not in value and not _WORDS["live"].isdisjoint(words_in(value))
    if is_live or _SHELL_CODE.search(value):
        call.doubt(Doubt.RISKY)
    if "=" in value:
        switch(call, value)
    use(call, value)


def switch(call: Invocation, word: str) -> None:
    """Check whether an unlisted option or `name=value` suggests publishing or deploying."""
    publishes = not _WORDS["shipping"].isdisjoint(words_in(word.partition("=")[0]))
    if publishes and _WORDS["negating"].isdisjoint(words_in(word)):
        call.doubt(Doubt.RISKY)


def address(call: Invocation, word: str) -> None:
    url, host = _URL.match(word), host_of(word)
    if word.lower().startswith("file:"):
        call.access("read", word[len("file:") :])
    if UNKNOWN in word or (url and url[1].lower() not in _PLAIN_SCHEMES):
        call.doubt()
    # A bare word is more likely the value of an unlisted option than a host.
    call.record(NetworkAccess(host, certain=bool(url) or "." in host))


def location(call: Invocation, word: str, mode: Mode) -> None:
    """A URL, a `host:path` or a local path."""
    if _URL.match(word) or _SSH_ADDRESS.match(word):
        address(call, word)
        if mode != "read":
            call.doubt()
    else:
        call.access(mode, word)


def package(call: Invocation, word: str) -> None:
    """A package from the configured registry is ordinary; one from an address is a download."""
    if url := _URL.search(word):
        address(call, word[url.start() :])
    elif word.startswith("git@"):
        address(call, word)
    else:
        call.access("read", word)


def words_in(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]
