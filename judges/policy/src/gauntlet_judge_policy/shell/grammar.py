"""Runs tree-sitter-bash within the limits, and works around its known bugs."""

import re
import time

import tree_sitter
import tree_sitter_bash

from gauntlet_judge_policy.limits import Budget, check_code

_BASH = tree_sitter.Language(tree_sitter_bash.language())
_ESCAPED_OR_UNUSUAL = re.compile(r"\\.|[^ -~\t\n]", re.DOTALL)
_CHUNK = 256


def parse_tree(code: str, budget: Budget) -> tree_sitter.Node:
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
    budget.set_parsing_time(deadline - time.thread_time())
    return tree.root_node


def _plain_ascii(code: str) -> bytes:
    """Replace the characters that mislead the grammar with filler, keeping all offsets."""

    def fill(match: re.Match[str]) -> str:
        return match[0] if match[0] in {"\\\n", "\\'"} else "%" * len(match[0])

    # The grammar misses the end of the line after a long pipeline, but not after an `&&` chain.
    return _ESCAPED_OR_UNUSUAL.sub(fill, code).replace(" | ", " &&").encode()
