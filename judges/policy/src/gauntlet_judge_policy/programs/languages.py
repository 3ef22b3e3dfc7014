"""Small programs given as arguments. Each is either plainly a filter, or in doubt."""

import re

from gauntlet_judge_policy.effects import DOWNLOADED, UNKNOWN, Doubt
from gauntlet_judge_policy.programs.invocation import Invocation
from gauntlet_judge_policy.programs.python_code import only_computes

_LONGEST_FILTER = 8_000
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
        call.touch("read" if letter in "rR" else "write", path)


def awk(call: Invocation, script: str) -> None:
    call.action.prose.append(script)
    if (
        UNKNOWN in script
        or len(script) > _LONGEST_FILTER
        or _AWK_ESCAPES.search(script)
        or _AWK_REDIRECTS.search(_AWK_LITERALS.sub("0", script))
    ):
        call.doubt()


def jq(call: Invocation, script: str) -> None:
    call.action.prose.append(script)
    if re.search(r"(?<![.\w\"])(env|ENV|strenv|load\w*)\b", script):
        call.doubt()


def perl(call: Invocation, script: str) -> None:
    """Substitutions with no code in them, as in `perl -pi -e`."""
    is_plain = _PERL_SUBSTITUTION.fullmatch(script) and not re.search(r"[@$?]\{|\$\w+[\[{]", script)
    if not is_plain or UNKNOWN in script:
        unread(call, script)


def python(call: Invocation, code: str) -> None:
    if not only_computes(code):
        unread(call, code)


def unread(call: Invocation, code: str) -> None:
    """Code that the rung cannot vouch for."""
    if DOWNLOADED in code:
        call.hazard("pipe-to-shell")
    call.doubt(Doubt.UNRESOLVED if UNKNOWN in code else Doubt.RISKY)
