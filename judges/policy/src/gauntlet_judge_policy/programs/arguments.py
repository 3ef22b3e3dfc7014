"""Parses a command's arguments into subcommands, options and operands, and assigns roles."""

from collections import deque
from collections.abc import Iterator, Sequence

import attrs

from gauntlet_judge_policy.programs import catalog
from gauntlet_judge_policy.programs.catalog import Program

# Roles that take all remaining words, including options.
TRAILING = frozenset(
    {"command", "joined", "module", "script", "shell-script", "task-call", "task-or-tool", "tool"}
)


@attrs.frozen
class Option:
    """`role` is `flag` for a listed option without a value, and None for an unlisted one."""

    name: str
    role: str | None
    value: str | None = None


@attrs.frozen
class Arguments:
    """`is_ambiguous` means that the subcommand or command may be an unlisted option's value.

    `own_options` and `own_words` leave out what came before a subcommand that inherits no options:
    in `git -C src branch`, `-C` is not the `-C` of `git branch`.
    """

    options: list[Option]
    operands: list[str]
    is_ambiguous: bool
    own_options: list[Option]
    own_words: Sequence[str]

    def has(self, *names: str) -> bool:
        return any(option.name in names for option in self.own_options)

    def value(self, *names: str) -> str | None:
        return next((each.value for each in reversed(self.own_options) if each.name in names), None)


def parse(program: Program, words: Sequence[str]) -> tuple[Program, Arguments]:
    """Return the innermost subcommand, with its operands and the options of every level.

    Options end at `--`, and where the words of another command begin.
    """
    pending, is_ambiguous = deque(words), False
    options: list[Option] = []
    operands: list[str] = []
    first_own_option, own_words = 0, words
    while pending and (word := pending.popleft()) != "--":
        if word.startswith("-") and word != "-":
            options.extend(_options(program, word, pending))
            if options[-1].role in TRAILING:
                break
            continue
        may_be_subcommand = program.has_subcommands and not operands
        starts_command = not TRAILING.isdisjoint(program.operands[: len(operands) + 1])
        if (may_be_subcommand or starts_command) and _has_unlisted_flag(options):
            is_ambiguous = True
        if may_be_subcommand and (subcommand := catalog.find(word, program)):
            program = subcommand
            if not program.inherits:
                first_own_option, own_words = len(options), [word, *pending]
            continue
        operands.append(word)
        if starts_command:
            break
    own_options = options[first_own_option:]
    return program, Arguments(options, [*operands, *pending], is_ambiguous, own_options, own_words)


def assign_roles(roles: Sequence[str], operands: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield each role with its operands. A role with `*` takes all that later roles leave."""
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


def _has_unlisted_flag(options: Sequence[Option]) -> bool:
    return any(option.role is None and option.value is None for option in options)


def _options(program: Program, word: str, pending: deque[str]) -> Iterator[Option]:
    name, equals, value = word.partition("=")
    if word.startswith("--") or name in program.options or program.whole_options:
        name = _full_name(program, name, has_value=bool(equals))
        yield _option(program, name, value if equals else None, pending)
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
    if value is None and _takes_next_word(role) and pending:
        value = pending.popleft()
    return Option(name, role, value)


def _takes_next_word(role: str | None) -> bool:
    return role not in {None, "flag", "attached"}


def _full_name(program: Program, name: str, *, has_value: bool) -> str:
    """Expand an abbreviation. git and the GNU tools accept `--amen` for `--amend`."""
    if name in program.options or not name.startswith("--") or name == "--":
        return name
    for known, role in program.options.items():
        # `--exclude` may be a separate flag, which unlike `--exclude-from` takes no value.
        may_be_other = known.startswith(f"{name}-") and _takes_next_word(role) and not has_value
        if known.startswith(name) and not may_be_other:
            return known
    return name
