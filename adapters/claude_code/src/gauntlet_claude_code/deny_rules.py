"""The user's and the repository's `permissions.deny`, with paths that keep their meaning.

In a rule, `//path` starts at the root, `~/path` at home, `/path` at the project or folder of the
settings file, and any other path at the working directory.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import attrs

from gauntlet_claude_code.settings import PROJECT_FILES, config_folder, strings

_FROM_ITS_FILE = re.compile(r"(?P<tool>Read|Edit)\(/(?!/)(?P<path>.+)\)")
_IN_PROJECT = re.compile(r"(?P<tool>Read|Edit)\((?!//|~)(?P<top>\.?/)?(?P<path>.+)\)")
_EDIT_OF_ONE_PATH = re.compile(r"Edit\((?P<path>(?:\\.|[^*?\[\\])+?)(/\*\*)?\)")


@attrs.frozen
class DenyRules:
    """The CLI applies the rules in its settings to its sandbox too, but not those in its flags.

    A team's `Read(./node_modules/**)` is meant for the agent. In the sandbox it would break the
    tests, and git would take a hidden file for a deleted one.
    """

    for_settings: list[str]
    for_flags: list[str]


def for_tree(tree: Path, checkout: Path, env: Mapping[str, str]) -> DenyRules:
    """The rules for an agent that works in `tree`."""
    folder = config_folder(env)
    users = [
        _anchored(it, folder) for it in strings(folder / "settings.json", "permissions", "deny")
    ]
    teams = [it for name in PROJECT_FILES for it in strings(checkout / name, "permissions", "deny")]
    on_files = [_anchored(rule, tree) for rule in teams if _IN_PROJECT.fullmatch(rule)]
    on_files += _reads_of_checkout([*users, *teams], checkout)
    return DenyRules(
        for_settings=[*users, *(rule for rule in teams if not _IN_PROJECT.fullmatch(rule))],
        # In a flag, the first `)` ends a rule, so one in a path becomes a wildcard.
        for_flags=[re.sub(r"\\?\)(?!$)", "?", rule) for rule in on_files],
    )


def uneditable_paths(rules: list[str], tree: Path) -> Iterator[Path]:
    """The files and folders in `tree` that a rule names outright, from the top of `tree`."""
    for edit in filter(None, map(_EDIT_OF_ONE_PATH.fullmatch, rules)):
        path = tree / re.sub(r"\\(.)", r"\1", edit["path"]).replace("//", "/", 1)
        if path.is_relative_to(tree) and ".." not in path.parts:
            yield path.relative_to(tree)


def _read(settings: Path) -> list[str]:
    return strings(settings, "permissions", "deny")


def _reads_of_checkout(rules: list[str], checkout: Path) -> Iterator[str]:
    """What is not to be read, such as `.env`, is often in the checkout alone."""
    for rule in filter(None, map(_IN_PROJECT.fullmatch, rules)):
        if rule["tool"] == "Read" and not rule["path"].startswith("!"):
            any_depth = not rule["top"] and "/" not in rule["path"].rstrip("/")
            yield _rule("Read", checkout, f"**/{rule['path']}" if any_depth else rule["path"])


def _anchored(rule: str, folder: Path) -> str:
    found = _FROM_ITS_FILE.fullmatch(rule)
    return _rule(found["tool"], folder, found["path"]) if found else rule


def _rule(tool: str, folder: Path, pattern: str) -> str:
    literal = re.sub(r"[][*?\\]", r"\\\g<0>", str(folder))
    return f"{tool}(/{literal}/{pattern})"
