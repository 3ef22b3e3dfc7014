"""The words of a task, and what its hidden tests need that those words do not give."""

import re
from itertools import pairwise
from pathlib import PurePosixPath

from gauntlet import GauntletError, Project
from gauntlet.discussions import Reference, read_issue
from gauntlet.sources import Sources
from gauntlet_evals.hidden_tests import differing
from gauntlet_evals.mining.history import Commit
from gauntlet_evals.mining.tasks import Task

_CLOSED_ISSUE = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +(#\d+|https?://\S+\d)", re.IGNORECASE
)
_NAME = re.compile(r"[^\W\d]\w+")
_DECLARES = {"class", "const", "enum", "interface", "record", "static", "struct", "trait", "type"}
_BINDS = {"as", "const", "def", "for", "func", "function", "let", "mut", "var"}
# After these, `name =` gives an argument or a field its value, and makes no variable.
_STARTS_AN_ITEM = {"(", ",", "{"}
_FOLLOWS_A_NEW_NAME = {"=", "?"}
_WORDS_IN_QUOTES = re.compile(r'["`](\w+ \w.*)["`]')


class Wording:
    """`problem` says why an issue could not be read, if that has happened."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.problem: str | None = None

    def task(self, commit: Commit) -> str:
        """An issue's comments are left out, as they often tell how it was solved."""
        found = _CLOSED_ISSUE.search(commit.message)
        if reference := found and Reference.parse(found[1]):
            try:
                issue, _ = read_issue(reference.locate(self._project)[0], reference)
            except GauntletError as error:
                self.problem = str(error)
            else:
                return f"Resolve this issue.\n\n{issue.title}\n\n{issue.body}".strip()
        return f"Make the change that this commit message describes.\n\n{commit.message}"


def invented_names(task: Task) -> list[str]:
    """The names and messages that the hidden tests share with the new code, and the old lacks."""
    commit, hidden = task.commit, task.hidden
    before, after = commit.before, commit.after
    paths = differing(before, hidden)
    in_tests = {word for path in paths for word in _words(hidden, path) - _words(before, path)}
    code = commit.history.sources(
        after.tree_with({path: after.with_tests_of(before, path) for path in commit.code_paths})
    )
    in_code = {word for path in commit.code_paths for word in _words(code, path)}
    # A test that overrides a member must know its name, unlike that of its own variable.
    members = {name for path in commit.code_paths for name in _members(code, path)}
    own = {name for path in paths for name in _own_names(hidden, path)} - members
    shared = {word for word in (in_tests & in_code) - own if not _has(task, word)}
    # A word may as well be the language's own, such as ValueError.
    declared = {word for path in commit.code_paths for word in _declared(code, path)}
    names = {word for word in shared if word in declared or " " in word}
    for stem in (PurePosixPath(p).stem for p in commit.code_paths if p not in before.files):
        imported = re.compile(rf"\b(?:import|from|use|require)\b.*\b{re.escape(stem)}\b")
        texts = (hidden.read(path).decode(errors="replace") for path in paths)
        if any(map(imported.search, texts)) and not _has(task, stem):
            names.add(stem)
    if names or task.failing:
        return sorted(names)
    # Tests that do not load must lack something, such as a field, but not a library's member.
    return sorted(shared & {name for path in commit.code_paths for name in _bare_names(code, path)})


def not_given(names: list[str], text: str) -> list[str]:
    return [n for n in names if not re.search(rf"(?<!\w){re.escape(n)}(?!\w)", text, re.IGNORECASE)]


def _words(side: Sources, path: str) -> set[str]:
    tokens = side.outline(path).tokens
    messages = (found[1] for found in map(_WORDS_IN_QUOTES.fullmatch, tokens) if found)
    return {*filter(_NAME.fullmatch, tokens), *messages}


def _members(side: Sources, path: str) -> set[str]:
    return {name for first, name in pairwise(side.outline(path).tokens) if first == "."}


def _bare_names(side: Sources, path: str) -> set[str]:
    return {name for first, name in pairwise(("", *side.outline(path).tokens)) if first != "."}


def _own_names(side: Sources, path: str) -> set[str]:
    """The variables and helpers that a file of tests makes for itself, and gets from nowhere."""
    tokens = side.outline(path).tokens
    own, foreign = set[str](), set[str]()
    for first, name, second in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if first == "." or (first in _STARTS_AN_ITEM and second in ("=", ":")):
            foreign.add(name)
        elif first in _BINDS or second in ("=", ":="):
            own.add(name)
    return own - foreign


def _declared(side: Sources, path: str) -> set[str]:
    """The names that a file introduces, without the local variables of its functions."""
    outline = side.outline(path)
    pairs = list(pairwise(outline.tokens))
    names = {name for first, name in pairs if first in _DECLARES}
    names |= {name for name, second in pairs if second in _FOLLOWS_A_NEW_NAME}
    in_bodies = (pair for function in outline.functions for pair in pairwise(function.body))
    names -= {name for name, second in in_bodies if second == "="} - _members(side, path)
    return names | {name for function in outline.functions for name in function.name.split(".")}


def _has(task: Task, word: str) -> bool:
    """Whether an agent could find the word in the code that it starts from."""
    git, start = task.commit.history.git, task.commit.before.tree
    return git.query("grep", "-q", "-I", "-w", "-F", "-e", word[:1000], start, "--") is not None
