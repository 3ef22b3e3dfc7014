"""What it means to hand a program a value whose role is only loosely known."""

import re

from gauntlet_judge_policy import knowledge
from gauntlet_judge_policy.effects import UNKNOWN, Contact, Doubt, Mode
from gauntlet_judge_policy.network import host_of
from gauntlet_judge_policy.programs.invocation import Invocation

_WORDS = {kind: frozenset(text.split()) for kind, text in knowledge.load("words").items()}
_URL = re.compile(r"[a-z][\w+.:-]{0,30}://", re.IGNORECASE)
_SSH_ADDRESS = re.compile(r"[\w.@-]+:")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ATTACHED = re.compile(r"^-\w(?=[/~.])|^[\w.:-]*=|^@")


def use(call: Invocation, word: str) -> None:
    """An argument that may be a path to read or write, an address, or nothing of the kind."""
    value = _ATTACHED.sub("", word)
    if _URL.match(value):
        call.record(Contact(host_of(value), certain=False))
    elif value and not (value.startswith("//") and value.count("/") != len(value)):
        call.touch("use", value)
    elif value:
        # A build label such as `//src/app:test`, unless it is a path in disguise.
        call.touch("use", value if ":" not in value and "..." not in value else value.lstrip("/"))


def setting(call: Invocation, value: str) -> None:
    """The value of a variable or of an option that is not listed."""
    if _words_in(value) & _WORDS["live"]:
        call.record(Doubt(unfamiliar=True))
    use(call, value)


def task(call: Invocation, name: str) -> None:
    """The name of a task or script of the project, which is all that tells what it does."""
    words = _words_in(name)
    is_check = (_WORD.findall(name) or [""])[0] in _WORDS["checking"]
    if words & _WORDS["live"] or (words & _WORDS["risky"] and not is_check):
        call.record(Doubt(unfamiliar=True))
    if words & _WORDS["editing"] and not words & _WORDS["checking"]:
        call.touch("write", ".")


def argument(call: Invocation, word: str) -> None:
    """An argument to a task or script, which may name a further task."""
    if not re.search(r"/|\.\w+$|::", word):
        task(call, word)
    use(call, word)


def address(call: Invocation, word: str) -> None:
    if word.lower().startswith("file:"):
        call.doubt()
        call.touch("read", re.sub("^file:(//)?", "", word, flags=re.IGNORECASE))
    else:
        call.record(Contact(host_of(word)))


def location(call: Invocation, word: str, mode: Mode) -> None:
    """A URL, a `host:path` or a local path."""
    if _URL.match(word) or _SSH_ADDRESS.match(word):
        address(call, word)
        if mode != "read":
            call.doubt()
    else:
        call.touch(mode, word)


def package(call: Invocation, word: str) -> None:
    """A package from the configured registry is ordinary; one from an address is a download."""
    if url := _URL.search(word):
        address(call, word[url.start() :])
    elif word.startswith(("git@", "github:")) or UNKNOWN in word:
        call.doubt()
    else:
        call.touch("read", word)


def _words_in(name: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(name)}
