"""Sorts a command's arguments into options and operands, and gives each value its role."""

from collections import deque
from collections.abc import Iterator, Sequence

import attrs

from gauntlet_judge_policy.programs.catalog import Program

# Roles that take all remaining words, options and all.
TRAILING = frozenset({"command", "tool", "module", "script", "shell-script", "joined", "rest"})


@attrs.frozen
class Option:
    """`role` is `flag` for a listed option without a value, and None for an unlisted one."""

    name: str
    role: str | None
    value: str | None = None


@attrs.frozen
class Arguments:
    options: list[Option]
    operands: list[str]


def parse(program: Program, words: Sequence[str]) -> Arguments:
    """Options end at `--`, at a subcommand, and where another command's words begin."""
    pending, parsed = deque(words), Arguments([], [])
    while pending:
        word = pending.popleft()
        if word == "--":
            parsed.options.append(Option(word, "flag"))
            break
        if word.startswith("-") and word != "-":
            parsed.options.extend(_options(program, word, pending))
            if parsed.options[-1].role in TRAILING:
                break
        else:
            parsed.operands.append(word)
            if ends_options(program, len(parsed.operands)):
                break
    parsed.operands.extend(pending)
    return parsed


def ends_options(program: Program, operand_count: int) -> bool:
    return program.has_subcommands or not TRAILING.isdisjoint(program.operands[:operand_count])


def assign_roles(roles: Sequence[str], operands: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Deal out the operands. A role with `*` takes all that the roles after it leave."""
    start = 0
    for index, role in enumerate(roles):
        end = start + 1
        if role in TRAILING:
            end = len(operands)
        elif role.endswith("*"):
            end = max(start, len(operands) - len(roles[index + 1 :]))
        yield role.removesuffix("*"), list(operands[start:end])
        start = end
    yield "unexpected", list(operands[start:])


def _options(program: Program, word: str, pending: deque[str]) -> Iterator[Option]:
    name, equals, value = word.partition("=")
    if word.startswith("--") or name in program.options or program.whole_options:
        yield _option(program, _unabbreviated(program, name), value if equals else None, pending)
        return
    for index, letter in enumerate(word[1:], start=2):
        name = f"-{letter}"
        if program.options.get(name, "flag") != "flag":
            yield _option(program, name, word[index:] or None, pending)
            return
        if not letter.isalnum():
            yield Option(name, None, word[index - 1 :].removeprefix("="))
            return
        yield Option(name, program.options.get(name))


def _option(program: Program, name: str, value: str | None, pending: deque[str]) -> Option:
    role = program.options.get(name)
    if value is None and role not in {None, "flag", "attached"} and pending:
        value = pending.popleft()
    return Option(name, role, value)


def _unabbreviated(program: Program, name: str) -> str:
    """git and the GNU tools take `--amen` for `--amend`."""
    if name in program.options or not name.startswith("--"):
        return name
    # `--exclude` is an option of its own, not short for `--exclude-from`.
    longer = [
        known for known in program.options if known.startswith(name) and known[len(name)] != "-"
    ]
    return longer[0] if longer else name
