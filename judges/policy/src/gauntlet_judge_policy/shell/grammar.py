"""Runs tree-sitter-bash, within limits and clear of its known mistakes."""

import re
import time

import tree_sitter
import tree_sitter_bash

from gauntlet_judge_policy.limits import Budget, check_code

_BASH = tree_sitter.Language(tree_sitter_bash.language())
_ESCAPED_OR_UNUSUAL = re.compile(r"\\.|[^ -~\t\n]", re.DOTALL)
_CHUNK = 256


def tree_of(code: str, budget: Budget) -> tree_sitter.Node:
    """The syntax tree, whose byte offsets are offsets into `code`."""
    check_code(code)
    budget.spend(1 + len(code) // 20)
    source = _plain_ascii(code)
    deadline = time.thread_time() + budget.parsing_seconds

    def read(offset: int, _: object) -> bytes:
        # Recovery from a syntax error can be quadratic; ending the input ends the parse.
        return source[offset : offset + _CHUNK] if time.thread_time() < deadline else b""

    # A parser is cheap to make, and cannot be shared between threads.
    tree = tree_sitter.Parser(_BASH).parse(read)
    budget.leave_for_parsing(deadline - time.thread_time())
    return tree.root_node


def _plain_ascii(code: str) -> bytes:
    """`code` with the same offsets, and filler for the characters that mislead the grammar."""

    def fill(match: re.Match[str]) -> str:
        return match[0] if match[0] in {"\\\n", "\\'"} else "%" * len(match[0])

    # After a long pipeline the grammar overlooks the end of the line; after a chain it does not.
    return _ESCAPED_OR_UNUSUAL.sub(fill, code).replace(" | ", " &&").encode()
