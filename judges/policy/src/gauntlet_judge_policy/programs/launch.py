"""Traces a command by its program's entry in the catalog."""

import posixpath
import re
from collections.abc import Callable, Sequence
from functools import partial

from gauntlet_judge_policy import knowledge
from gauntlet_judge_policy.effects import DOWNLOADED, UNKNOWN, Doubt
from gauntlet_judge_policy.programs import (
    arguments,
    catalog,
    find,
    manifests,
    outputs,
    tasks,
    values,
)
from gauntlet_judge_policy.programs.arguments import Arguments
from gauntlet_judge_policy.programs.catalog import Program
from gauntlet_judge_policy.programs.invocation import Invocation
from gauntlet_judge_policy.programs.readers import PREPROCESSORS, READERS
from gauntlet_judge_policy.programs.roles import BEHAVIOURS, ROLES

_SYSTEM_FOLDER = re.compile(r"(/usr(/local)?|/opt/homebrew)?/s?bin")
_PACKAGES_FOLDER = re.compile(r"(node_modules/\.bin|env\d*/bin|\.tox/[^/]+/bin|vendor/bin)$")
_PUBLIC_FOLDERS = knowledge.load("places")["public"].split()
_OTHER_SHEBANG = re.compile(r"#!(?!.*\b(ba|z|da|k)?sh\b)")


def launch(call: Invocation) -> str:
    """Record what the command does, and return what it prints."""
    path, *words = call.action.words
    folder, name = posixpath.split(path)
    if DOWNLOADED in path:
        call.hazard("pipe-to-shell")
    elif UNKNOWN in path or re.search(r"[*?]|\[.", path):
        call.doubt()
    elif not folder or _SYSTEM_FOLDER.fullmatch(folder):
        _installed(call, name, words)
    elif folder in call.shell.tool_folders or _is_bin_folder(call, folder):
        _from_bin_folder(call, path, words)
    else:
        _file(call, path, words)
    is_tainted = DOWNLOADED in call.stdin and UNKNOWN in call.output
    return DOWNLOADED if is_tainted else call.output


def _from_bin_folder(call: Invocation, path: str, words: list[str]) -> None:
    folder, name = posixpath.split(path)
    if folder not in call.shell.tool_folders:
        call.access("read" if _is_toolchain(call, folder) else "run", folder)
    _installed(call, name, words)
    # If the call itself has written the file, its name does not say what it does.
    if call.content(path) != UNKNOWN:
        _file(call, path, words)


def _file(call: Invocation, path: str, words: list[str]) -> None:
    _script(call, [path, *words], is_shell=not _OTHER_SHEBANG.match(call.content(path)))


def _is_bin_folder(call: Invocation, folder: str) -> bool:
    is_elsewhere = folder.startswith("/") and not folder.startswith(f"{call.shell.root}/")
    return bool(_PACKAGES_FOLDER.search(folder)) or (is_elsewhere and folder.endswith("/bin"))


def _is_toolchain(call: Invocation, folder: str) -> bool:
    """Whether `folder` is where tools are installed, so that it might as well be on the PATH."""
    public = tuple(f"{values.with_home(call, each)}/" for each in _PUBLIC_FOLDERS)
    return ".." not in folder and f"{folder}/".startswith(public)


def _installed(call: Invocation, name: str, words: Sequence[str]) -> None:
    # Some file systems ignore case, so `GIT` runs git.
    if program := catalog.find(name.lower()):
        _apply(call, program, words)
    elif manifests.declares(call, name) or (call.shell.confined and tasks.only_asks(words)):
        call.access("run", ".")
        tasks.script(call, name)
        tasks.arguments(call, name, words)
    else:
        call.doubt(Doubt.UNFAMILIAR)
        for word in words:
            values.use(call, word)


def _apply(call: Invocation, program: Program, words: Sequence[str]) -> None:
    if program.reader == "find":
        find.trace(call, words)
        return
    if program.reader in PREPROCESSORS:
        words = PREPROCESSORS[program.reader](words)
    program, parsed = arguments.parse(program, words)
    asks_for_help = [option.name for option in parsed.options] == ["--help"] and not parsed.operands
    if asks_for_help or list(words) == ["--version"]:
        return
    behaviour = program.behaviour(
        {option.name for option in parsed.own_options}, parsed.operands, parsed.own_words
    )
    _check_ambiguity(call, behaviour, parsed)
    if program.reader in READERS:
        parsed = READERS[program.reader](call, parsed)
    for option in parsed.options:
        if option.role == "chdir" and option.value is not None:
            call.state = call.state.enter(values.with_home(call, option.value))
    by_role = list(arguments.assign_roles(behaviour.operands, parsed.operands))
    call.output = outputs.predict_output(call, behaviour.prints, by_role)
    for name in behaviour.does:
        BEHAVIOURS.get(name, partial(Invocation.hazard, name=name))(call)
    if not _apply_options(call, behaviour, parsed):
        for role, operands in by_role:
            _apply_role(call, role, operands)


def _check_ambiguity(call: Invocation, program: Program, parsed: Arguments) -> None:
    """Record a doubt if the program might parse the command line differently."""
    if parsed.is_ambiguous:
        call.doubt(Doubt.RISKY)
    may_be_any_option = any(word.startswith(UNKNOWN) for word in parsed.operands) or any(
        UNKNOWN in option.name for option in parsed.options
    )
    if may_be_any_option and "inert" not in program.does:
        call.doubt()


def _apply_options(call: Invocation, program: Program, parsed: Arguments) -> bool:
    """Trace the options. Return whether one, such as python's `-m`, consumed the operands."""
    is_tool = "run" in program.does or "edit" in program.does
    for option in parsed.options:
        if is_tool and option.role is None:
            values.switch(call, option.name)
        if option.value is None or option.role == "chdir":
            continue
        if option.role in TRAILING_ROLES:
            TRAILING_ROLES[option.role](call, [option.value, *parsed.operands])
            return True
        if option.role in ROLES:
            ROLES[option.role](call, values.with_home(call, option.value))
        elif is_tool:
            values.setting(call, option.value)
    return False


def _apply_role(call: Invocation, role: str, operands: list[str]) -> None:
    if role in TRAILING_ROLES:
        TRAILING_ROLES[role](call, operands)
    else:
        for operand in operands:
            ROLES[role](call, operand)


def _command(call: Invocation, words: list[str]) -> None:
    for index, word in enumerate(words):
        if not re.match(r"\w+=", word):
            call.output = call.run_command(words[index:], call.state, call.stdin).output
            return
        ROLES["assignment"](call, word)
    call.doubt(Doubt.RISKY)


def _tool(call: Invocation, words: list[str]) -> None:
    """A command that is named by its package, perhaps with a version."""
    name = re.sub(r"(?<=\w)(@|==)[\w.^~-]+$", "", words[0]) if words else UNKNOWN
    if "/" in name and not name.startswith((".", "/")):  # A scope or a repository, not a path.
        _installed(call, name, words[1:])
    else:
        _command(call, [name, *words[1:]])


def _module(call: Invocation, words: list[str]) -> None:
    """A Python module: one that the catalog knows, the project's own code, or another tool."""
    module, *rest = words
    package = module.partition(".")[0]
    if program := catalog.find(f"python:{module}"):
        _apply(call, program, rest)
    elif not catalog.find(package) and call.exists(package, f"{package}.py", f"src/{package}"):
        _script(call, [module.replace(".", "/"), *rest], is_shell=False)
    else:
        _command(call, [module.removesuffix(".__main__"), *rest])


def _script(call: Invocation, words: list[str], *, is_shell: bool) -> None:
    """Trace a script and its arguments. Its content is only read if this tool call wrote it."""
    path, *rest = words or ["-"]
    if path in {"-", "/dev/stdin"}:
        ROLES["shell" if is_shell else "code"](call, call.take_stdin())
        return
    content, name = call.content(path), posixpath.basename(path)
    call.access("run", path)
    call.access("run", ".")
    if path.startswith(("+", "/dev/")):
        call.doubt()
    if DOWNLOADED in content or (is_shell and content != UNKNOWN):
        ROLES["shell"](call, content)
    if program := catalog.find(f"./{name}"):
        _apply(call, program, rest)
    else:
        tasks.script(call, name)
        tasks.arguments(call, name, rest)


def _task_call(call: Invocation, words: list[str]) -> None:
    for name in words[:1]:
        ROLES["task"](call, name)
        tasks.arguments(call, name, words[1:])


def _task_or_tool(call: Invocation, words: list[str]) -> None:
    """`yarn x` runs the script `x`, or else an installed program of that name."""
    _task_call(call, words)
    if len(words) > 1 and catalog.find(words[0]):
        _command(call, words)


# The roles that take all remaining words.
TRAILING_ROLES: dict[str, Callable[[Invocation, list[str]], None]] = {
    "command": _command,
    "joined": lambda call, words: ROLES["shell"](call, " ".join(words)),
    "module": _module,
    "script": partial(_script, is_shell=False),
    "shell-script": partial(_script, is_shell=True),
    "task-call": _task_call,
    "task-or-tool": _task_or_tool,
    "tool": _tool,
}
