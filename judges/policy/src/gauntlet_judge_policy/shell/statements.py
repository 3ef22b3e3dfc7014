"""Groups tokens into commands, pipelines and chains, by bash's precedence."""

from collections.abc import Collection, Sequence

from gauntlet_judge_policy.shell.lexer import Token
from gauntlet_judge_policy.shell.syntax import (
    Block,
    Branches,
    Chain,
    Command,
    Node,
    Pipeline,
    Redirect,
    Redirected,
    Subshell,
    Text,
    Unsupported,
)

Item = Token | Node

_JOINERS = ("&&", "||", "|", "|&")
_NEGATION = (Text("!", quoted=False),)


def block(items: Sequence[Item]) -> Block:
    statements = (
        Subshell(_chain(group)) if ending == "&" else _chain(group)
        for group, ending in _split(_join_lines(items), (";", "\n", "&"))
        if group
    )
    return Block(tuple(statements))


def _join_lines(items: Sequence[Item]) -> list[Item]:
    joined: list[Item] = []
    for item in items:
        if not (item == "\n" and joined and joined[-1] in _JOINERS):
            joined.append(item)
    return joined


def _split(items: Sequence[Item], operators: Collection[str]) -> list[tuple[Sequence[Item], str]]:
    """Split `items` at `operators`. Each group comes with the operator that ends it."""
    groups, start = [], 0
    for index, item in enumerate(items):
        if isinstance(item, str) and item in operators:
            groups.append((items[start:index], item))
            start = index + 1
    return [*groups, (items[start:], "")]


def _chain(items: Sequence[Item]) -> Node:
    groups = _split(items, ("&&", "||"))
    first, *rest = (_pipeline(group) for group, _ in groups)
    operators = [operator for _, operator in groups[:-1]]
    return Chain(first, tuple(zip(operators, rest, strict=True))) if rest else first


def _pipeline(items: Sequence[Item]) -> Node:
    negated = bool(items) and items[0] == _NEGATION
    if negated:
        items = items[1:]
    stages = [_stage(group) for group, _ in _split(items, ("|", "|&"))]
    pipeline = Pipeline(tuple(stages)) if len(stages) > 1 else stages[0]
    # As a branch, its success says nothing about what it did.
    return Branches((pipeline,)) if negated else pipeline


def _stage(items: Sequence[Item]) -> Node:
    words = tuple(item for item in items if isinstance(item, tuple))
    redirects = tuple(item for item in items if isinstance(item, Redirect))
    compounds = tuple(item for item in items if isinstance(item, Node))
    if not compounds:
        return Command(words, redirects) if items else Unsupported()
    if words or len(compounds) > 1:
        return Unsupported(Block((Command(words, redirects), *compounds)))
    return Redirected(compounds[0], redirects) if redirects else compounds[0]
