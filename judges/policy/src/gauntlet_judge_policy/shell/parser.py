"""Parses a script with tree-sitter-bash into the shapes of `syntax`."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import pairwise

import attrs
import tree_sitter

from gauntlet_judge_policy.limits import Budget, check_depth
from gauntlet_judge_policy.shell import heredocs, statements
from gauntlet_judge_policy.shell.grammar import tree_of
from gauntlet_judge_policy.shell.lexer import Lexer, Unreadable
from gauntlet_judge_policy.shell.syntax import (
    Block,
    Branches,
    Command,
    Loop,
    Node,
    Subshell,
    Substitution,
    Text,
    Unsure,
    Word,
)

_GROUPINGS = {"list", "pipeline", "redirected_statement", "negated_command", "command", "ERROR"}
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_PLAIN_SUBSTITUTION = re.compile(r"""\$\(((?:[^()'"#\\]|'[^']*'|"[^"`(\\]*")*+)\)""")


def parse(script: str, budget: Budget, depth: int = 0) -> Node:
    """Parse `script`, which lies `depth` levels inside the tool call's own."""
    node, mistaken = _parse(script, budget, depth)
    if mistaken:
        node, mistaken = _parse(script, budget, depth, not_heredocs=mistaken)
    return Unsure(node) if mistaken else node


def _parse(
    script: str, budget: Budget, depth: int, not_heredocs: Collection[int] = ()
) -> tuple[Node, Collection[int]]:
    """The script, and what was lifted from it as a heredoc but is none."""
    budget.spend_on(script)
    code, lifted = heredocs.lift(script, keep=not_heredocs)
    return _Inner(code, lifted, budget, depth).code(code), lifted.keys()


@attrs.frozen
class _Inner:
    """Reads what nests in a text for which there is no tree, such as the body of a heredoc."""

    source: str
    unclaimed: dict[int, heredocs.Heredoc]
    budget: Budget
    depth: int

    def script(self, text: str) -> Node:
        return parse(text, self.budget, self.depth)

    def code(self, text: str) -> Node:
        """A script whose heredocs have been lifted."""
        check_depth(self.depth)
        source = text + "\n"
        root = tree_of(source, self.budget)
        tree = _Tree(source, self.unclaimed, self.budget, self.depth + 1, root)
        body = tree.block(0, len(source), root.children)
        return Unsure(body) if root.has_error else body

    def substitution(self, start: int) -> tuple[Node, int]:
        if plain := _PLAIN_SUBSTITUTION.match(self.source, start):
            return self.script(plain[1]), plain.end()
        raise Unreadable

    def heredoc(self, number: int) -> Word:
        heredoc = self.unclaimed.pop(number, None)
        if heredoc is None or heredoc.may_end_early:
            raise Unreadable
        if heredoc.quoted:
            return (Text(heredoc.body, quoted=True),)
        self.budget.spend(sum(map(heredoc.body.count, "$`\\")))
        body = _Inner(heredoc.body, {}, self.budget, self.depth + 1)
        try:
            return Lexer(heredoc.body, 0, len(heredoc.body), body).interpolated()
        except Unreadable:
            return (Substitution(Unsure(), quoted=True),)


@attrs.frozen
class _Tree(_Inner):
    """Reads compound statements from the tree, and leaves the text between them to the lexer."""

    root: tree_sitter.Node

    def block(self, start: int, end: int, nodes: Sequence[tree_sitter.Node]) -> Node:
        check_depth(self.depth)
        items: list[statements.Item] = []
        try:
            for compound in _compounds(nodes):
                if start <= compound.start_byte < end:
                    items.extend(self._lexer(start, compound.start_byte).tokens())
                    items.append(_READERS[compound.type](self._deeper(), compound))
                    start = compound.end_byte
            items.extend(self._lexer(start, end).tokens())
        except Unreadable:
            return Unsure(statements.block(items))
        return statements.block(items)

    def substitution(self, start: int) -> tuple[Node, int]:
        node = self.root.named_descendant_for_byte_range(start, start + 2)
        if (
            node is None
            or node.type not in _SUBSTITUTIONS
            or node.children[0].end_byte != start + 2
        ):
            raise Unreadable
        return self._deeper().enclosed(node), node.end_byte

    def enclosed(self, node: tree_sitter.Node) -> Node:
        """The statements between a node's first and last token."""
        if node.child_count < 2:
            raise Unreadable
        opener, *inner, closer = node.children
        return self.block(opener.end_byte, closer.start_byte, inner)

    def subshell(self, node: tree_sitter.Node) -> Node:
        return Subshell(self.enclosed(node))

    def group(self, node: tree_sitter.Node) -> Node:
        return self.enclosed(node) if node.children[0].type == "{" else self.expression(node)

    def expression(self, node: tree_sitter.Node) -> Node:
        """`[[ ]]` or `(( ))`, which run nothing but the substitutions in them."""
        if re.search(r"\s\]\]\W", self.source[node.start_byte : node.end_byte]):
            raise Unreadable
        return self._evaluation(node.start_byte, node.end_byte)

    def conditional(self, node: tree_sitter.Node) -> Node:
        parts = [
            part
            for child in node.children
            for part in (child.children if child.type.endswith("_clause") else [child])
        ]
        keywords = [
            index
            for index, part in enumerate(parts)
            if part.type in {"if", "then", "elif", "else", "fi"}
        ]
        sections = [
            self.block(parts[first].end_byte, parts[last].start_byte, parts[first:last])
            for first, last in pairwise(keywords)
        ]
        return Block((*sections[:1], Branches(tuple(sections[1:]))))

    def case(self, node: tree_sitter.Node) -> Node:
        start, options = node.start_byte, []
        for item in (child for child in node.children if child.type == "case_item"):
            opener, last = _child(item, ")"), item.children[-1]
            end = last.start_byte if last.type in {";;", ";&", ";;&"} else item.end_byte
            options.append(self._evaluation(start, opener.start_byte))
            options.append(self.block(opener.end_byte, end, item.children))
            start = item.end_byte
        return Branches((*options, self._evaluation(start, node.end_byte)))

    def while_loop(self, node: tree_sitter.Node) -> Node:
        body = _child(node, "do_group")
        condition = self.block(node.children[0].end_byte, body.start_byte, node.children)
        return Loop(Block((condition, self.enclosed(body))))

    def counting_loop(self, node: tree_sitter.Node) -> Node:
        body = node.children[-1]
        return Loop(
            Block((self._evaluation(node.start_byte, body.start_byte), self.enclosed(body)))
        )

    def for_loop(self, node: tree_sitter.Node) -> Node:
        name, body = _child(node, "variable_name"), _child(node, "do_group")
        tokens = list(self._lexer(_child(node, "in").end_byte, body.start_byte).tokens())
        values = tuple(token for token in tokens if isinstance(token, tuple))
        if any(token not in (";", "\n") for token in tokens[len(values) :]):
            raise Unreadable
        return Loop(self.enclosed(body), self.source[name.start_byte : name.end_byte], values)

    def function(self, node: tree_sitter.Node) -> Node:
        """A function can stand in for any program, so nothing after it is certain."""
        body = node.child_by_field_name("body") or node
        return Unsure(Subshell(self.block(body.start_byte, node.end_byte, node.children)))

    def _evaluation(self, start: int, end: int) -> Node:
        if re.search(r"[<>]\(", self.source[start:end]):
            raise Unreadable
        return Command(((Text(":", quoted=False),), self._lexer(start, end).interpolated()))

    def _lexer(self, start: int, end: int) -> Lexer:
        return Lexer(self.source, start, end, self)

    def _deeper(self) -> _Tree:
        return attrs.evolve(self, depth=self.depth + 1)


_READERS: dict[str, Callable[[_Tree, tree_sitter.Node], Node]] = {
    "subshell": _Tree.subshell,
    "compound_statement": _Tree.group,
    "test_command": _Tree.expression,
    "if_statement": _Tree.conditional,
    "case_statement": _Tree.case,
    "while_statement": _Tree.while_loop,
    "c_style_for_statement": _Tree.counting_loop,
    "for_statement": _Tree.for_loop,
    "function_definition": _Tree.function,
}


def _compounds(nodes: Sequence[tree_sitter.Node]) -> Iterator[tree_sitter.Node]:
    """The outermost compound statements in order. A long chain is a deep tree, so no recursion."""
    pending = list(reversed(nodes))
    while pending:
        node = pending.pop()
        if node.type in _GROUPINGS:
            pending += reversed(node.children)
        elif node.type in _READERS and node.children[0].type != "[":
            yield node


def _child(node: tree_sitter.Node, kind: str) -> tree_sitter.Node:
    for child in node.children:
        if child.type == kind:
            return child
    raise Unreadable
