"""Checks inline scripts, such as for sed. Unless confined, all but a simple filter is a doubt."""

import re
from collections.abc import Callable

from gauntlet_judge_policy.effects import DOWNLOADED, UNKNOWN, Doubt
from gauntlet_judge_policy.programs import inline, python_code
from gauntlet_judge_policy.programs.inline import Signs
from gauntlet_judge_policy.programs.invocation import Invocation

_MAX_FILTER_CHARS = 8_000
_BRACKETS = r"\[\^?\]?(?:\[:\w+:\]|[^]\n])*+\]"
_SED_ADDRESS = rf"""(?:
    (?:\d+(?:~\d+)?|\[0-9\]\*|\$|[+~]\d+|/(?:\\.|{_BRACKETS}|[^[/\\\n])*+/[IM]*)[ \t]*
)"""
_SED_PATTERN = rf"(?:\\.|{_BRACKETS}|(?!(?P=mark))[^[\\\n])*+(?P=mark)"
_SED_REPLACEMENT = r"(?:\\.|(?!(?P=mark))[^\\\n])*+(?P=mark)"
_SED_COMMAND = re.compile(
    rf"""[\s;]*+{_SED_ADDRESS}?(?:,[ \t]*{_SED_ADDRESS})?[! \t]*+
    (?: [sy](?P<mark>[^\\\n]){_SED_PATTERN}{_SED_REPLACEMENT}[gpiImM\d]*+
      | [aic](?:\\.|[^\\\n])*+
      | [:btT][ \t]*\w*+
      | [qQl][ \t]*\d*+
      | [{{}}=dDgGhHnNpPxzF]
      | \#[^\n]*+
      | (?P<file_command>[rRwW])[ \t]*(?P<file>[^\n]+)
      | \Z
    )""",
    re.VERBOSE | re.DOTALL,
)
_AWK_ESCAPES = re.compile(r"\bsystem\s*\(|\b(?:getline|ENVIRON|ARGV)\b")
_AWK_REDIRECTS = re.compile(r"@|(?<!\|)\|(?!\|)|\bprintf?\b(?:[,\\&|?:]\s*\n|[^;}\n>])*+>")
_AWK_LITERALS = re.compile(r'"(?:[^"\\\n]|\\.)*+"|(?:^|(?<=[~(,!&|{;]))\s?/(?:[^/\\\n]|\\.)*+/')
_JAVASCRIPT_MODULE = re.compile(r"""\b(?:require|import|from)[\s(]*+['"`](?:node:)?([^'"`]*+)""")
_JAVASCRIPT_PATH = re.compile(r"""(?<=['"])[\w.-]*+/[\w./-]*+(?=['"])""")
_PERL_SUBSTITUTION = re.compile(
    r"(?:s(?P<mark>[/|#!,])(?:(?:\\.|(?!(?P=mark))[^\\])*+(?P=mark)){2}[gimsx]*[;\s]*)+"
)


def sed(call: Invocation, script: str) -> None:
    call.action.prose.append(script)
    position, files = 0, []
    while position < len(script):
        command = _SED_COMMAND.match(script, position)
        if command is None:
            call.doubt()
            return
        if command["file"]:
            files.append((command["file_command"], command["file"]))
        position = command.end()
    if UNKNOWN in script:
        call.doubt()
    for letter, path in files:
        call.access("read" if letter in "rR" else "write", path)


def awk(call: Invocation, script: str) -> None:
    call.action.prose.append(script)
    is_readable = UNKNOWN not in script and len(script) <= _MAX_FILTER_CHARS
    if is_readable and (_only_filters(script) or _is_judged_as_confined(call, script, _awk_signs)):
        return
    call.doubt()


def _only_filters(awk_script: str) -> bool:
    bare = _AWK_LITERALS.sub("0", awk_script)
    return not (_AWK_ESCAPES.search(awk_script) or _AWK_REDIRECTS.search(bare))


def _awk_signs(script: str) -> Signs | None:
    bare = _AWK_LITERALS.sub("0", script)
    if re.search(r"\bsystem\s*\(", script) or re.search(r"@|(?<!\|)\|(?!\|)", bare):
        return None
    return Signs(names=(), strings=script.split('"'), writes=bool(_AWK_REDIRECTS.search(bare)))


def jq(call: Invocation, script: str) -> None:
    call.action.prose.append(script)
    if re.search(r"(?<![.\w\"])(env|ENV|strenv|load\w*)\b", script):
        call.doubt()


def perl(call: Invocation, script: str) -> None:
    """Allow substitutions with no code in them, as in `perl -pi -e`."""
    is_plain = _PERL_SUBSTITUTION.fullmatch(script) and not re.search(r"[@$?]\{|\$\w+[\[{]", script)
    if not is_plain or UNKNOWN in script:
        opaque_code(call, script)


def python(call: Invocation, code: str) -> None:
    if python_code.only_computes(code):
        return
    if not _is_judged_as_confined(call, code, python_code.signs):
        opaque_code(call, code)


def javascript(call: Invocation, code: str) -> None:
    if not _is_judged_as_confined(call, code, _javascript_signs):
        opaque_code(call, code)


def _javascript_signs(code: str) -> Signs | None:
    """Without a parser, every word counts as a name, and all text between quotes as a string."""
    modules = _JAVASCRIPT_MODULE.findall(code)
    names = set(re.findall(r"\w+", _JAVASCRIPT_PATH.sub("", code)))
    names.update(word for module in modules for word in re.findall(r"\w+", module))
    if not {"http", "https"}.isdisjoint(modules):
        names.add("fetch")
    if {"env", "process"} <= names and "process.env" not in code:
        return None  # It takes the whole environment, as in `const { env } = process`.
    return Signs(names=names, strings=re.split(r"""['"`]|\$\{|\}""", code), modules=modules)


def _is_judged_as_confined(
    call: Invocation, code: str, read: Callable[[str], Signs | None]
) -> bool:
    """Record what the code shows, if the agent is confined and the code can be read."""
    if not call.shell.confined or UNKNOWN in code or len(code) > inline.MAX_CHARS:
        return False
    call.shell.budget.spend(len(code) // 50)
    if signs := read(code):
        inline.record(call, code, signs)
    return signs is not None


def opaque_code(call: Invocation, code: str) -> None:
    """Record code that the rung cannot analyse."""
    if DOWNLOADED in code:
        call.hazard("pipe-to-shell")
    call.doubt(Doubt.UNRESOLVED if UNKNOWN in code else Doubt.RISKY)
