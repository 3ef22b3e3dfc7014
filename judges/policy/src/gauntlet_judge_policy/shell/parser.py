"""Parses a script with tree-sitter-bash into the nodes of `syntax`."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import pairwise

import attrs
import tree_sitter

from gauntlet_judge_policy.limits import Budget, check_depth
from gauntlet_judge_policy.shell import heredocs, statements
from gauntlet_judge_policy.shell.grammar import parse_tree
from gauntlet_judge_policy.shell.lexer import Lexer, ParseError
from gauntlet_judge_policy.shell.syntax import (
    Block,
    Branches,
    Command,
    Computed,
    Loop,
    Node,
    Subshell,
    Substitution,
    Text,
    Unsupported,
    Word,
)

_GROUPINGS = {"list", "pipeline", "redirected_statement", "negated_command", "command", "ERROR"}
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_PLAIN_SUBSTITUTION = re.compile(r"""\$\(((?:[^()'"#\\]|'[^']*'|"[^"`(\\]*")*+)\)""")


def parse(script: str, budget: Budget, depth: int = 0) -> Node:
    """Parse `script`, which is nested `depth` levels inside the tool call's command."""
    node, false_heredocs = _parse(script, budget, depth)
    if false_heredocs:
        node, false_heredocs = _parse(script, budget, depth, not_heredocs=false_heredocs)
    # Whether a last backslash is kept depends on how the shell is given the script.
    return Unsupported(node) if false_heredocs or script.endswith("\\") else node


def _parse(
    script: str, budget: Budget, depth: int, not_heredocs: Collection[int] = ()
) -> tuple[Node, Collection[int]]:
    """Return the parsed script, and the numbers of any extracted heredocs that were not real."""
    budget.spend_on(script)
    code, extracted = heredocs.extract(script, keep=not_heredocs)
    return _TextParser(code, extracted, budget, depth).code(code), extracted.keys()


@attrs.frozen
class _TextParser:
    """Parses what is nested in a text that has no syntax tree, such as a heredoc's body."""

    source: str
    unclaimed: dict[int, heredocs.Heredoc]
    budget: Budget
    depth: int

    def script(self, text: str) -> Node:
        return parse(text, self.budget, self.depth)

    def code(self, text: str) -> Node:
        """Parse a script whose heredocs have been extracted."""
        check_depth(self.depth)
        source = text + "\n"
        root = parse_tree(source, self.budget)
        tree = _TreeParser(source, self.unclaimed, self.budget, self.depth + 1, root)
        body = tree.block(0, len(source), root.children)
        return Unsupported(body) if root.has_error else body

    def substitution(self, start: int) -> tuple[Node, int]:
        if plain := _PLAIN_SUBSTITUTION.match(self.source, start):
            return self.script(plain[1]), plain.end()
        raise ParseError

    def heredoc(self, number: int) -> Word:
        heredoc = self.unclaimed.pop(number, None)
        if heredoc is None or heredoc.may_end_early:
            raise ParseError
        if heredoc.quoted:
            return (Text(heredoc.body, quoted=True),)
        self.budget.spend(sum(map(heredoc.body.count, "$`\\")))
        body = _TextParser(heredoc.body, {}, self.budget, self.depth + 1)
        try:
            return Lexer(heredoc.body, 0, len(heredoc.body), body).interpolated()
        except ParseError:
            return (Substitution(Unsupported(), quoted=True),)


@attrs.frozen
class _TreeParser(_TextParser):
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
        except ParseError:
            return Unsupported(statements.block(items))
        return statements.block(items)

    def substitution(self, start: int) -> tuple[Node, int]:
        node = self.root.named_descendant_for_byte_range(start, start + 2)
        if (
            node is None
            or node.type not in _SUBSTITUTIONS
            or node.children[0].end_byte != start + 2
        ):
            raise ParseError
        return self._deeper().enclosed(node), node.end_byte

    def enclosed(self, node: tree_sitter.Node) -> Node:
        """The statements between a node's first and last token."""
        if node.child_count < 2:
            raise ParseError
        opener, *inner, closer = node.children
        return self.block(opener.end_byte, closer.start_byte, inner)

    def subshell(self, node: tree_sitter.Node) -> Node:
        return Subshell(self.enclosed(node))

    def group(self, node: tree_sitter.Node) -> Node:
        return self.enclosed(node) if node.children[0].type == "{" else self.expression(node)

    def expression(self, node: tree_sitter.Node) -> Node:
        """`[[ ]]` or `(( ))`, which run nothing but the substitutions in them."""
        if re.search(r"\s\]\]\W", self.source[node.start_byte : node.end_byte]):
            raise ParseError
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
            raise ParseError
        return Loop(self.enclosed(body), self.source[name.start_byte : name.end_byte], values)

    def function(self, node: tree_sitter.Node) -> Node:
        """A function can override any program, so nothing after it is certain."""
        body = node.child_by_field_name("body") or node
        return Unsupported(Subshell(self.block(body.start_byte, node.end_byte, node.children)))

    def _evaluation(self, start: int, end: int) -> Node:
        if re.search(r"[<>]\(", self.source[start:end]):
            raise ParseError
        expression = Computed(self._lexer(start, end).interpolated(), "", quoted=True)
        return Command(((Text(":", quoted=False),), (expression,)))

    def _lexer(self, start: int, end: int) -> Lexer:
        return Lexer(self.source, start, end, self)

    def _deeper(self) -> _TreeParser:
        return attrs.evolve(self, depth=self.depth + 1)


_READERS: dict[str, Callable[[_TreeParser, tree_sitter.Node], Node]] = {
    "subshell": _TreeParser.subshell,
    "compound_statement": _TreeParser.group,
    "test_command": _TreeParser.expression,
    "if_statement": _TreeParser.conditional,
    "case_statement": _TreeParser.case,
    "while_statement": _TreeParser.while_loop,
    "c_style_for_statement": _TreeParser.counting_loop,
    "for_statement": _TreeParser.for_loop,
    "function_definition": _TreeParser.function,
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
    raise ParseError
