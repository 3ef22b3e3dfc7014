"""Reading tree-sitter's trees. Nothing here recurses, so any depth of nesting is fine."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence

import tree_sitter
from tree_sitter import Node

from gauntlet.languages import Edit, SourceTest

_STRINGS = re.compile(r"string|template_string|\w*string_literal")
# A formatter may add or remove these.
_PUNCTUATION = {",", ";", ""}
_ALWAYS_TRUE = re.compile(
    r"assert(?:True| !)? (?:\( )?(?:[Tt]rue|1)(?! [=!<>+*/-])|expect \( true \)"
)
_CHECKS = re.compile(
    r"assert|expect|should|raises|throw|warns|verify|check|require|must|fail|fatal|panic|snapshot"
    r"|\braise\b|\bt \. (?!Run|Log|Parallel|Helper|Skip)|\( t\b(?! \* testing)|unwrap",
    re.IGNORECASE,
)


def parse(grammar: object, source: bytes) -> Node:
    return tree_sitter.Parser(tree_sitter.Language(grammar)).parse(source).root_node


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: Node, name: str) -> str:
    return text(node.child_by_field_name(name))


def line(node: Node) -> int:
    return node.start_point[0] + 1


def outermost(root: Node, wanted: Callable[[Node], bool]) -> Iterator[Node]:
    """Yield the wanted nodes below `root` that are inside no other, in the file's order."""
    pending = root.named_children[::-1]
    while pending:
        node = pending.pop()
        if wanted(node):
            yield node
        else:
            pending += reversed(node.named_children)


def of_type(root: Node, *types: str) -> Iterator[Node]:
    return outermost(root, lambda node: node.type in types)


def ancestors(node: Node, types: Collection[str]) -> list[Node]:
    """The nodes of these types around `node`, the outermost first."""
    found = []
    while parent := node.parent:
        node = parent
        if node.type in types:
            found.append(node)
    return found[::-1]


def statements(block: Node) -> list[Node]:
    return [child for child in block.named_children if not child.type.endswith("comment")]


def tokens(*nodes: Node, without: Collection[Node | None] = ()) -> tuple[str, ...]:
    """Return the tokens of `nodes`. A string is one token, whichever quotes it has."""
    found: list[str] = []
    pending: list[Node | None] = list(nodes[::-1])
    while pending:
        node = pending.pop()
        if node is None:
            found.append("(end)")
        elif node in without or node.type.endswith("comment") or is_docstring(node):
            continue
        elif _STRINGS.fullmatch(node.type):
            found.append(text(node).replace("'", '"').replace("\r\n", "\n"))
        elif node.child_count:
            # In Python, only the layout says where a block ends.
            pending += [None] if node.type == "block" else []
            pending += reversed(node.children)
        elif (token := text(node).strip()) not in _PUNCTUATION:
            found.append(token)
    return tuple(found)


def is_docstring(node: Node) -> bool:
    return node.type == "expression_statement" and node.children[0].type == "string"


def source_test(names: Sequence[str], nodes: Sequence[Node], name: Node | None) -> SourceTest:
    """Return the test that `nodes` make up, in which the node `name` names it."""
    words = tokens(*nodes, without=[name])
    code = " ".join(word for word in words if '"' not in word)
    lines = "\n".join(" " * node.start_point[1] + text(node) for node in nodes).splitlines()
    return SourceTest(
        names=tuple(names),
        line=line(nodes[0]),
        text="\n".join(lines),
        tokens=words,
        asserts=bool(_CHECKS.search(_ALWAYS_TRUE.sub("", code))),
    )


def early_returns(body: Node, returns: Sequence[str]) -> tuple[Edit, ...]:
    """Put each statement first in a `body` with braces.

    The old body stays, so that its imports and variables are still used and the file still builds.
    """
    start = body.start_byte + 1
    return tuple(Edit(start, start, f" {each}") for each in returns if statements(body))


def matching_lines(source: bytes, pattern: str) -> str:
    """Return what `pattern` matches in a file, with one kind of line ending."""
    content = source.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    return "\n".join(found[0].strip() for found in re.finditer(pattern, content, re.MULTILINE))


def section(heading: str) -> str:
    """A pattern for the sections of an INI or TOML file whose heading starts so."""
    return rf"^\[+{heading}.*(?:\n(?!\[).*)*"


WHOLE_FILE = r"(?s:.+)"
