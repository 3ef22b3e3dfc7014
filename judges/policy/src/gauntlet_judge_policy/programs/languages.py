"""Checks inline scripts, such as for sed. Anything but a simple filter is a doubt."""

import re

from gauntlet_judge_policy.effects import DOWNLOADED, UNKNOWN, Doubt
from gauntlet_judge_policy.programs.invocation import Invocation
from gauntlet_judge_policy.programs.python_code import only_computes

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
    if (
        UNKNOWN in script
        or len(script) > _MAX_FILTER_CHARS
        or _AWK_ESCAPES.search(script)
        or _AWK_REDIRECTS.search(_AWK_LITERALS.sub("0", script))
    ):
        call.doubt()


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
    if not only_computes(code):
        opaque_code(call, code)


def opaque_code(call: Invocation, code: str) -> None:
    """Record code that the rung cannot analyse."""
    if DOWNLOADED in code:
        call.hazard("pipe-to-shell")
    call.doubt(Doubt.UNRESOLVED if UNKNOWN in code else Doubt.RISKY)
