"""The syntax tree of a script, reduced to what decides the commands and their arguments."""

from __future__ import annotations

import attrs


@attrs.frozen
class Text:
    text: str
    quoted: bool


@attrs.frozen
class Parameter:
    """`$name`, or `${name}` with an `operation` such as `%.txt` or `:-default`.

    It `is_bare` if it has no braces, so that text which comes to follow it lengthens its name.
    """

    name: str
    quoted: bool
    operation: str = ""
    is_bare: bool = False


@attrs.frozen
class Substitution:
    """`$(body)`, or `<(body)` if it is `as_file`."""

    body: Node
    quoted: bool
    as_file: bool = False


@attrs.frozen
class Computed:
    """Arithmetic or a parameter operation: its `inner` parts run, and it gives `value`."""

    inner: Word
    value: str
    quoted: bool


Piece = Text | Parameter | Substitution | Computed
Word = tuple[Piece, ...]


@attrs.frozen
class Redirect:
    """A heredoc is the operator `<<` with its body as the target."""

    operator: str
    target: Word
    descriptor: str = ""


@attrs.frozen
class Command:
    words: tuple[Word, ...]
    redirects: tuple[Redirect, ...] = ()


@attrs.frozen
class Redirected:
    body: Node
    redirects: tuple[Redirect, ...]


@attrs.frozen
class Block:
    statements: tuple[Node, ...] = ()


@attrs.frozen
class Chain:
    """`first`, then each of `rest` after its `&&` or `||`."""

    first: Node
    rest: tuple[tuple[str, Node], ...]


@attrs.frozen
class Pipeline:
    stages: tuple[Node, ...]


@attrs.frozen
class Subshell:
    body: Node


@attrs.frozen
class Branches:
    """Parts of which any, or none, may run."""

    options: tuple[Node, ...]


@attrs.frozen
class Loop:
    """A `for` loop, or without a `variable` one that repeats any number of times."""

    body: Node
    variable: str | None = None
    values: tuple[Word, ...] = ()


@attrs.frozen
class Unsupported:
    """Syntax that is not fully understood. The part that was parsed can still be denied."""

    body: Node = Block()


Node = Command | Redirected | Block | Chain | Pipeline | Subshell | Branches | Loop | Unsupported
