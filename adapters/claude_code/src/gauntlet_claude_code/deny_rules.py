"""Reads the user's and the repository's `permissions.deny`, and makes their paths absolute.

In a rule, `//path` starts at the root, `~/path` at home, `/path` at the project or folder of the
settings file, and any other path at the working directory.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import attrs

from gauntlet import Policy
from gauntlet.adapters import paths_around
from gauntlet_claude_code.settings import PROJECT_FILES, config_folder, strings

_RELATIVE_TO_SETTINGS = re.compile(r"(?P<tool>Read|Edit)\(/(?!/)(?P<path>.+)\)")
_IN_PROJECT = re.compile(r"(?P<tool>Read|Edit)\((?!//|~)(?P<top>\.?/)?(?P<path>.+)\)")
_EDIT_OF_ONE_PATH = re.compile(r"Edit\((?P<path>(?:\\.|[^*?\[\\])+?)(/\*\*)?\)")


@attrs.frozen
class DenyRules:
    """The CLI applies the rules in its settings to its sandbox too, but not those in its flags.

    A project's `Read(./node_modules/**)` is meant for the agent. In the sandbox it would break the
    tests, and git would report a hidden file as deleted.
    """

    for_settings: list[str]
    for_flags: list[str]


def for_tree(
    tree: Path, checkout: Path, env: Mapping[str, str], limits: Policy | None = None
) -> DenyRules:
    """Return the deny rules for an agent that works in `tree`."""
    folder = config_folder(env)
    user_rules = [_make_absolute(rule, folder) for rule in _read(folder / "settings.json")]
    project_rules = [rule for name in PROJECT_FILES for rule in _read(checkout / name)]
    on_files = [_make_absolute(rule, tree) for rule in project_rules if _IN_PROJECT.fullmatch(rule)]
    on_files += _checkout_read_rules([*user_rules, *project_rules], checkout)
    on_files += _hiding_rules(limits, folder) if limits else ()
    return DenyRules(
        for_settings=[
            *user_rules,
            *(rule for rule in project_rules if not _IN_PROJECT.fullmatch(rule)),
        ],
        # In a flag, the first `)` ends a rule, so one in a path becomes a wildcard.
        for_flags=[re.sub(r"\\?\)(?!$)", "?", rule) for rule in on_files],
    )


def uneditable_paths(rules: list[str], tree: Path) -> Iterator[Path]:
    """Yield the relative paths in `tree` that an `Edit` rule names without a wildcard."""
    for edit in filter(None, map(_EDIT_OF_ONE_PATH.fullmatch, rules)):
        path = tree / re.sub(r"\\(.)", r"\1", edit["path"]).replace("//", "/", 1)
        if path.is_relative_to(tree) and ".." not in path.parts:
            yield path.relative_to(tree)


def _read(settings: Path) -> list[str]:
    return strings(settings, "permissions", "deny")


def _checkout_read_rules(rules: list[str], checkout: Path) -> Iterator[str]:
    """Apply `Read` rules to the checkout too, where files such as `.env` usually are."""
    for rule in filter(None, map(_IN_PROJECT.fullmatch, rules)):
        if rule["tool"] == "Read" and not rule["path"].startswith("!"):
            any_depth = not rule["top"] and "/" not in rule["path"].rstrip("/")
            yield _rule("Read", checkout, f"**/{rule['path']}" if any_depth else rule["path"])


def _hiding_rules(limits: Policy, own_folder: Path) -> Iterator[str]:
    """The file tools run outside the sandbox. They read long outputs from the CLI's `projects`."""
    opened = [*limits.readable, *limits.writable, own_folder.resolve() / "projects"]
    for hidden in limits.hidden:
        for path in paths_around(hidden, opened):
            yield _rule("Read", path, "**") if path.is_dir() else f"Read(/{_literal(path)})"


def _make_absolute(rule: str, folder: Path) -> str:
    found = _RELATIVE_TO_SETTINGS.fullmatch(rule)
    return _rule(found["tool"], folder, found["path"]) if found else rule


def _rule(tool: str, folder: Path, pattern: str) -> str:
    return f"{tool}(/{_literal(folder)}/{pattern})"


def _literal(path: Path) -> str:
    return re.sub(r"[][*?\\]", r"\\\g<0>", str(path))
