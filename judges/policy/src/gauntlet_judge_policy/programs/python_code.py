"""Recognises inline Python that only computes and prints, or only inspects a module."""

import ast
import threading
import warnings

from gauntlet_judge_policy import knowledge
from gauntlet_judge_policy.effects import UNKNOWN
from gauntlet_judge_policy.programs.values import words_in

_MAX_CHARS = 4_000
_KNOWN = knowledge.word_sets("python")
_SUSPECT = knowledge.word_sets("words")["risky"]
# The warning filters, and the recursion count of `ast` in Python 3.11, are shared by all threads.
_PARSING = threading.Lock()


def only_computes(code: str) -> bool:
    if len(code) > _MAX_CHARS or UNKNOWN in code:
        return False
    try:
        with _PARSING, warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return all(map(_is_harmless, ast.walk(tree))) or all(map(_only_inspects, tree.body))


def _only_inspects(statement: ast.stmt) -> bool:
    """As in `import app; print(app.__version__)`. An import is no worse than a test run."""
    match statement:
        case ast.Import(names=names) | ast.ImportFrom(names=names):
            is_plain = all({a.name, a.asname}.isdisjoint({"*", "print", "dir"}) for a in names)
            return is_plain and _SUSPECT.isdisjoint(words_in(ast.unparse(statement)))
        case ast.Expr(ast.Call(func=ast.Name("print"), args=values, keywords=[])):
            return all(map(_is_description, values))
    return False


def _is_description(value: ast.expr) -> bool:
    match value:
        case ast.Attribute(value=subject, attr="__version__" | "__file__" | "__doc__"):
            return _is_dotted_name(subject)
        case ast.Call(func=ast.Name("dir"), args=[subject], keywords=[]):
            return _is_dotted_name(subject)
    return isinstance(value, ast.Constant)


def _is_dotted_name(value: ast.expr) -> bool:
    return all(isinstance(node, ast.Attribute | ast.Name | ast.Load) for node in ast.walk(value))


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
