"""Reads inline Python: whether it only computes or inspects, and else what it shows."""

import ast
import re
import threading
import warnings
from collections.abc import Iterator, Mapping

from gauntlet_judge_policy import knowledge
from gauntlet_judge_policy.effects import UNKNOWN
from gauntlet_judge_policy.programs import python_commands
from gauntlet_judge_policy.programs.inline import Signs
from gauntlet_judge_policy.programs.values import words_in

_MAX_CHARS = 4_000
_KNOWN = knowledge.word_sets("python")
_SUSPECT = knowledge.word_sets("words")["risky"]
_DYNAMIC = ("eval", "__import__")
_READING = ("r", "rb", "rt")
_WRITING = re.compile(r"[bt]?([wax]|r[bt]?\+)[bt+]*(:\w+)?")
# The warning filters, and the recursion count of `ast` in Python 3.11, are shared by all threads.
_PARSING = threading.Lock()


def only_computes(code: str) -> bool:
    if len(code) > _MAX_CHARS or (tree := _parse(code)) is None:
        return False
    return all(map(_is_harmless, ast.walk(tree))) or all(map(_only_inspects, tree.body))


def signs(code: str) -> Signs | None:
    """Return what the code shows, if it parses. Text inside its strings gives no names."""
    if (tree := _parse(code)) is None:
        return None
    nodes = list(ast.walk(tree))
    imports = [pair for node in nodes for pair in _imports(node)]
    aliases, modules = dict(imports), [imported for _, imported in imports]
    names = {name for node in nodes for name in _names(node, aliases)}
    constants = (node.value for node in nodes if isinstance(node, ast.Constant))
    texts = (each.decode("latin-1") if isinstance(each, bytes) else each for each in constants)
    names.update(modules, *(module.split(".") for module in modules))
    if commands := python_commands.spelt_out(nodes):
        names.discard("subprocess")
    return Signs(
        names=names,
        commands=commands,
        strings={text for text in texts if isinstance(text, str)},
        modules=modules,
        writes=any(map(_opens_for_writing, nodes)),
    )


def _parse(code: str) -> ast.Module | None:
    if UNKNOWN in code:
        return None
    try:
        with _PARSING, warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _imports(node: ast.AST) -> list[tuple[str, str]]:
    """Return each name that `node` binds by an import, with the full name of what it imports."""
    match node:
        case ast.Import(names=names):
            return [(each.asname or each.name, each.name) for each in names]
        case ast.ImportFrom(module=module, names=names):
            return [(each.asname or each.name, f"{module}.{each.name}") for each in names]
    return []


def _names(node: ast.AST, aliases: Mapping[str, str]) -> Iterator[str]:
    match node:
        case ast.Name(id="exec"):
            yield "builtins.exec"
        case ast.Name(id=name) if name in _DYNAMIC:
            yield name
        case ast.keyword(arg="inplace"):
            yield "inplace"
        case ast.Attribute(value=ast.Name(id=owner) | ast.Attribute(attr=owner), attr=name):
            yield from (name, f"{aliases.get(owner, owner).rpartition('.')[2]}.{name}")
        case ast.Attribute(attr=name):
            yield name
        case ast.Call(func=ast.Attribute(attr="replace"), args=[_]):
            yield "rename"  # A string's `replace` takes two arguments, and a path's one.
        case ast.Call(func=ast.Name(id="getattr"), args=[ast.Name(id=owner), *_]):
            yield f"{aliases.get(owner, owner)}.*"


def _opens_for_writing(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Name(id="open"), args=[_, *modes], keywords=keywords):
            modes = [*modes[:1], *(each.value for each in keywords if each.arg == "mode")]
            return not all(
                isinstance(each, ast.Constant) and each.value in _READING for each in modes
            )
        case ast.Call(args=arguments, keywords=keywords):
            given = [*arguments, *(each.value for each in keywords)]
            return _is_opener(node.func) and any(map(_is_writing_mode, given))
    return False


def _is_opener(function: ast.expr) -> bool:
    """As are `Path.open`, `gzip.open` and `ZipFile`."""
    name = getattr(function, "attr", None) or getattr(function, "id", "")
    return name.endswith(("open", "File", "FileIO"))


def _is_writing_mode(value: ast.expr) -> bool:
    return isinstance(value, ast.Constant) and bool(_WRITING.fullmatch(str(value.value)))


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
