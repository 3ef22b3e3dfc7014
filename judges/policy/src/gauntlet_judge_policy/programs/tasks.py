"""Judges a project's task or script by its name, because its content is not read."""

import re
from collections.abc import Sequence

from gauntlet_judge_policy import knowledge
from gauntlet_judge_policy.effects import Doubt, FileAccess
from gauntlet_judge_policy.programs import values
from gauntlet_judge_policy.programs.invocation import Invocation

_WORDS = knowledge.word_sets("words")
_PATH_OR_TEST_ID = re.compile(r"/|\.\w+$|::")
# After more words, the flag may belong to a command that the program runs, or be an option's value.
_HELP = re.compile(r"(?:\w[\w:-]* ){0,2}--(?:help|version)")
# Gradle's own names for work that stays in the build folder, or in the local Maven cache.
_GRADLE_LOCAL = re.compile(
    r"install(Boot|Shadow|Jvm)?Dist|publish\w*ToMavenLocal"
    r"|(process|package|merge|minify|ksp|kapt|detekt)Release(UnitTest)?(Resources|Kotlin|WithR8)?"
)


def task(call: Invocation, name: str) -> None:
    _check_name(call, name)
    if _edits(name):
        call.access("write", ".")


def script(call: Invocation, name: str) -> None:
    """For a script, unlike a task, the name is only a hint that it edits files."""
    _check_name(call, name)
    if _edits(name):
        call.record(FileAccess("write", call.state.folders[0], certain=False))


def argument(call: Invocation, word: str) -> None:
    """An argument that may name a further task."""
    if not _PATH_OR_TEST_ID.search(word):
        script(call, word)
    values.use(call, word)


def arguments(call: Invocation, name: str, words: Sequence[str]) -> None:
    """The arguments of the task or script `name`. Those of a check only select what to check."""
    check = values.use if _only(values.words_in(name), "checking") else argument
    for word in words:
        check(call, word)


def only_asks(words: Sequence[str]) -> bool:
    """Whether the arguments of an unknown program ask for information, as `status` does."""
    return bool(words) and (words[0] in _WORDS["asking"] or bool(_HELP.fullmatch(" ".join(words))))


def telling_part_of_gradle_task(path: str) -> str:
    """Return what to judge of a path such as `:infra:test`. A check is harmless in any project."""
    name = path.rpartition(":")[2]
    if _GRADLE_LOCAL.fullmatch(name):
        return "build"
    words = values.words_in(name)
    only_builds = _only(words, "checking") or _only(words, "building") or name in {"clean", "jar"}
    return name if only_builds and "/" not in path else path


def _check_name(call: Invocation, name: str) -> None:
    words = values.words_in(name)
    found = set(words)
    if _only(words, "building"):
        found -= _WORDS["live"] | {"release"}
    elif _only(words, "checking"):
        found &= _WORDS["live"]
    elif _only(words, "editing"):
        found -= _WORDS["destroying"]
    destroys = found & _WORDS["destroying"] and (found & _WORDS["stores"] or len(words) <= 2)
    if destroys or found & _WORDS["risky"] or found & _WORDS["live"]:
        call.doubt(Doubt.RISKY)


def _only(words: Sequence[str], kind: str) -> bool:
    """Whether the name starts with a word of that kind, and names no second action."""
    return bool(words) and words[0] in _WORDS[kind] and _WORDS["joining"].isdisjoint(words)


def _edits(name: str) -> bool:
    words = set(values.words_in(name))
    return bool(words & _WORDS["editing"] and not words & _WORDS["checking"])
