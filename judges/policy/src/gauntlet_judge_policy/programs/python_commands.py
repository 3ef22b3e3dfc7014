"""Finds the commands that inline Python runs, so that they can be judged like any others."""

import ast
from collections.abc import Sequence

_RUNNERS = ("run", "call", "check_call", "check_output", "Popen")
_CONSTANTS = ("PIPE", "STDOUT", "DEVNULL", "CalledProcessError", "TimeoutExpired")
_STREAMS = ("input", "stdin", "stdout", "stderr", "capture_output")
_PLAIN_KEYWORDS = (*_STREAMS, "text", "encoding", "check", "timeout", "shell")
# With one of these, a command may not run in the shell's folder and environment.
_CHANGES_SETTING = ("chdir", "fchdir", "environ", "putenv")


def spelt_out(nodes: Sequence[ast.AST]) -> list[list[str]]:
    """Return the commands given to `subprocess`, or none unless every use of it is understood."""
    commands = [words for node in nodes if (words := _command(node))]
    uses = sum(isinstance(node, ast.Name) and node.id == "subprocess" for node in nodes)
    is_understood = uses == len(commands) + sum(map(_is_constant, nodes))
    return commands if is_understood and not any(map(_obscures, nodes)) else []


def _command(node: ast.AST) -> list[str] | None:
    match node:
        case ast.Call(ast.Attribute(ast.Name("subprocess"), runner), [command], keywords):
            given = {keyword.arg for keyword in keywords}
            if runner in _RUNNERS and given.issubset(_PLAIN_KEYWORDS):
                return _words(command, in_shell="shell" in given)
    return None


def _words(command: ast.expr, *, in_shell: bool) -> list[str] | None:
    match command:
        case ast.Constant(str(script)) if in_shell:
            return ["sh", "-c", script]
        case ast.List(parts) | ast.Tuple(parts) if not in_shell:
            words = [word for part in parts if (word := _word(part)) is not None]
            return words if len(words) == len(parts) else None
    return None


def _word(part: ast.expr) -> str | None:
    match part:
        case ast.Constant(str(word)):
            return word
        case ast.Attribute(ast.Name("sys"), "executable"):
            return "python"
    return None


def _is_constant(node: ast.AST) -> bool:
    match node:
        case ast.Attribute(ast.Name("subprocess"), name):
            return name in _CONSTANTS
    return False


def _obscures(node: ast.AST) -> bool:
    """Whether `node` reaches `subprocess` by another name, or changes where commands run."""
    match node:
        case ast.alias(name, asname):
            return name in _CHANGES_SETTING or (name == "subprocess" and asname is not None)
        case ast.ImportFrom(module):
            return module == "subprocess"
        case ast.Attribute(attr=name):
            return name in {"subprocess", *_CHANGES_SETTING}
    return False
