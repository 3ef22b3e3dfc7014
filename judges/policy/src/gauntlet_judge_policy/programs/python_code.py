"""Recognises inline Python that can only compute and print."""

import ast
import threading
import warnings

from gauntlet_judge_policy import knowledge
from gauntlet_judge_policy.effects import UNKNOWN

_LONGEST = 4_000
_KNOWN = knowledge.word_sets("python")
# The warning filters, and the recursion count of `ast` in Python 3.11, are shared by all threads.
_PARSING = threading.Lock()


def only_computes(code: str) -> bool:
    if len(code) > _LONGEST or UNKNOWN in code:
        return False
    try:
        with _PARSING, warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return all(map(_is_harmless, ast.walk(tree)))


def _is_harmless(node: ast.AST) -> bool:
    match node:
        case ast.Import(names=names):
            return all(alias.name in _KNOWN["modules"] for alias in names)
        case ast.ImportFrom(module=module, names=names):
            return module in _KNOWN["modules"] and all(
                alias.name in _KNOWN["attributes"] for alias in names
            )
        case ast.Attribute(attr=name):
            return name in _KNOWN["attributes"]
        case ast.Name(id=name):
            return name not in _KNOWN["escapes"] and not name.startswith("__")
    return not isinstance(node, ast.MatchClass)
