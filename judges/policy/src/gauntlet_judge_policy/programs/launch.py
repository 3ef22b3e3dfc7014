"""Traces a command by its program's entry in the catalog."""

import posixpath
import re
from collections.abc import Callable, Sequence
from functools import partial

from gauntlet_judge_policy.effects import DOWNLOADED, UNKNOWN, Doubt
from gauntlet_judge_policy.programs import arguments, catalog, outputs, values
from gauntlet_judge_policy.programs.arguments import Arguments
from gauntlet_judge_policy.programs.catalog import Program
from gauntlet_judge_policy.programs.invocation import Invocation
from gauntlet_judge_policy.programs.readers import READERS, RESPELLINGS, read_find
from gauntlet_judge_policy.programs.roles import ROLES

_INSTALLED = re.compile(r"(/usr(/local)?|/opt/homebrew)?/s?bin")
_OTHER_SHEBANG = re.compile(r"#!(?!.*\b(ba|z|da|k)?sh\b)")
_VERSION_QUERIES = (["--version"], ["--help"])


def launch(call: Invocation) -> str:
    """Record what the command does, and return what it prints."""
    path, *words = call.action.words
    folder, name = posixpath.split(path)
    if DOWNLOADED in path:
        call.hazard("pipe-to-shell")
    elif UNKNOWN in path or re.search(r"[*?]|\[.", path):
        call.doubt()
    elif folder and not _INSTALLED.fullmatch(folder):
        _script(call, [path, *words], is_shell=not _OTHER_SHEBANG.match(call.content(path)))
    elif program := catalog.find(name.lower()):
        if words not in _VERSION_QUERIES:
            _apply(call, program, words)
    else:
        _unfamiliar(call, words)
    is_tainted = DOWNLOADED in call.stdin and UNKNOWN in call.output
    return DOWNLOADED if is_tainted else call.output


def _apply(call: Invocation, program: Program, words: Sequence[str]) -> None:
    if program.reader == "find":
        read_find(call, words)
        return
    if program.reader in RESPELLINGS:
        words = RESPELLINGS[program.reader](words)
    program, parsed = _descend(call, program, words)
    given = {option.name for option in parsed.options}
    program = program.behaviour(given, parsed.operands, " ".join(words))
    if program.reader in READERS:
        parsed = READERS[program.reader](call, parsed)
    for option in parsed.options:
        if option.role == "chdir" and option.value is not None:
            ROLES["chdir"](call, option.value)
    dealt = list(arguments.assign_roles(program.operands, parsed.operands))
    call.output = outputs.printed(call, program.prints, dealt)
    for deed in program.does:
        DEEDS.get(deed, partial(Invocation.hazard, name=deed))(call)
    if _apply_options(call, program, parsed):
        return
    # Such a word may turn out to be any option.
    if "inert" not in program.does and any(word.startswith(UNKNOWN) for word in parsed.operands):
        call.doubt()
    for role, operands in dealt:
        if role in TRAILERS:
            TRAILERS[role](call, operands)
        else:
            for operand in operands:
                ROLES[role](call, operand)


def _descend(call: Invocation, program: Program, words: Sequence[str]) -> tuple[Program, Arguments]:
    """The innermost subcommand, with its operands and the options of every level."""
    parsed = arguments.parse(program, words)
    options = parsed.options
    while True:
        # If an unlisted option takes a value, that value was mistaken for the command.
        if arguments.ends_options(program, len(parsed.operands)) and any(
            option.role is None and option.value is None for option in parsed.options
        ):
            call.record(Doubt(unfamiliar=True))
        subcommand = catalog.find(parsed.operands[0], program) if parsed.operands else None
        if subcommand is None:
            break
        program, parsed = subcommand, arguments.parse(subcommand, parsed.operands[1:])
        options += parsed.options
    if program.has_subcommands:
        rest = arguments.parse(program.as_leaf(), parsed.operands)
        return program, Arguments(options + rest.options, rest.operands)
    return program, Arguments(options, parsed.operands)


def _apply_options(call: Invocation, program: Program, parsed: Arguments) -> bool:
    """Whether an option, such as python's `-m`, took the operands for itself."""
    is_tool = "run" in program.does or "edit" in program.does
    for option in parsed.options:
        if UNKNOWN in option.name and "inert" not in program.does:
            call.doubt()
        if option.value is None or option.role == "chdir":
            continue
        if option.role in TRAILERS:
            TRAILERS[option.role](call, [option.value, *parsed.operands])
            return True
        if option.role in ROLES:
            ROLES[option.role](call, option.value)
        elif is_tool:
            values.setting(call, option.value)
    return False


def _unfamiliar(call: Invocation, words: Sequence[str]) -> None:
    call.record(Doubt(unfamiliar=True))
    for word in words:
        values.use(call, word)


def _command(call: Invocation, words: list[str]) -> None:
    while words and re.match(r"\w+=", words[0]):
        ROLES["assignment"](call, words.pop(0))
    if words:
        call.output = call.shell.command(words, call.state, call.stdin).output
    else:
        call.record(Doubt(unfamiliar=True))


def _tool(call: Invocation, words: list[str]) -> None:
    """A command that is named by its package, perhaps with a version."""
    if words:
        _command(call, [re.sub(r"(?<=\w)(@|==)[\w.^~-]+$", "", words[0]), *words[1:]])


def _module(call: Invocation, words: list[str]) -> None:
    """A Python module: a tool that the catalog knows, or else perhaps the project's own code."""
    package = words[0].partition(".")[0]
    if program := catalog.find(f"python:{words[0]}"):
        _apply(call, program, words[1:])
    elif catalog.find(package) or not call.holds(package, f"{package}.py", f"src/{package}"):
        _command(call, [package, *words[1:]])
    else:
        _script(call, [words[0].replace(".", "/"), *words[1:]], is_shell=False)


def _script(call: Invocation, words: list[str], *, is_shell: bool) -> None:
    """A file to run, and its arguments. It is read only if this very call wrote it."""
    path, *rest = words or ["-"]
    content, name = call.content(path), posixpath.basename(path)
    if path in {"-", "/dev/stdin"}:
        ROLES["shell" if is_shell else "code"](call, call.take_stdin())
        return
    program = catalog.find(name)
    if program and "inert" in program.does:
        program = None
    call.touch("run", posixpath.dirname(path) if program and "bin/" in path else path)
    call.touch("run", ".")
    if DOWNLOADED in content or (is_shell and content != UNKNOWN):
        call.run_script(content, call.stdin)
    if program:
        _apply(call, program, rest)
    else:
        values.task(call, name)
        _rest(call, rest)


def _rest(call: Invocation, words: list[str]) -> None:
    for word in words:
        values.argument(call, word)


def _store_download(call: Invocation) -> None:
    """A download is kept under the last part of its address."""
    for word in call.action.words[1:]:
        if "/" in word and not word.startswith("-") and "." in (name := posixpath.basename(word)):
            call.store(name, DOWNLOADED)
            if "://" in word:
                call.touch("write", name)
    call.touch("write", ".")


TRAILERS: dict[str, Callable[[Invocation, list[str]], None]] = {
    "command": _command,
    "joined": lambda call, words: ROLES["shell"](call, " ".join(words)),
    "module": _module,
    "rest": _rest,
    "script": partial(_script, is_shell=False),
    "shell-script": partial(_script, is_shell=True),
    "tool": _tool,
}

DEEDS: dict[str, Callable[[Invocation], None]] = {
    "ask": lambda call: call.record(Doubt(unfamiliar=True)),
    "download": _store_download,
    "edit": lambda call: call.touch("write", "."),
    "inert": lambda _: None,
    "patch-input": lambda call: ROLES["patch"](call, "-"),
    "python-input": lambda call: ROLES["python"](call, call.take_stdin()),
    "shell-input": lambda call: ROLES["shell"](call, call.take_stdin()),
    "read": lambda call: call.touch("read", "."),
    "run": lambda call: call.touch("run", "."),
    "sweep": lambda call: ROLES["unpack"](call, "."),
}
