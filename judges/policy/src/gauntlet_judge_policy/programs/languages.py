"""Small programs given as arguments. Each is either plainly a filter, or in doubt."""

import re

from gauntlet_judge_policy.effects import DOWNLOADED, UNKNOWN, Doubt
from gauntlet_judge_policy.programs.invocation import Invocation
from gauntlet_judge_policy.programs.python_code import only_computes

_SED_ADDRESS = r"(?:(?:\d+(?:~\d+)?|\[0-9\]\*|\$|[+~]\d+|/(?:[^/\\\n]|\\.)*+/[IM]*)[ \t]*)"
_SED_PART = r"(?:\\.|(?!(?P=mark))[^\\\n])*+(?P=mark)"
_SED_COMMAND = re.compile(
    rf"""[\s;]*+{_SED_ADDRESS}?(?:,[ \t]*{_SED_ADDRESS})?[! \t]*+
    (?: [sy](?P<mark>[^\\\n]){_SED_PART}{_SED_PART}[gpiImM\d]*+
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
_AWK_ESCAPES = re.compile(
    r"\b(?:system|getline|ENVIRON|ARGV)\b|@|(?<!\|)\|(?!\|)|\bprintf?\b[^;}\n>]{0,500}+(?![;}\n]|$)"
)
_AWK_LITERALS = re.compile(r'"(?:[^"\\\n]|\\.)*+"|(?:^|(?<=[~(,!&|{;]))\s?/(?:[^/\\\n]|\\.)*+/')
_PERL_SUBSTITUTION = re.compile(
    r"(?:s(?P<mark>[/|#!,])(?:(?:\\.|(?!(?P=mark))[^\\])*+(?P=mark)){2}[gimsx]*[;\s]*)+"
)


def sed(call: Invocation, script: str) -> None:
    call.action.prose.add(script)
    position = 0
    while position < len(script):
        command = _SED_COMMAND.match(script, position)
        if command is None or UNKNOWN in script:
            call.doubt()
            return
        if command["file"]:
            call.touch("read" if command["file_command"] in "rR" else "write", command["file"])
        position = command.end()


def awk(call: Invocation, script: str) -> None:
    call.action.prose.add(script)
    if UNKNOWN in script or _AWK_ESCAPES.search(_AWK_LITERALS.sub("0", script)):
        call.doubt()


def jq(call: Invocation, script: str) -> None:
    call.action.prose.add(script)
    if re.search(r"(?<![.\w\"])(env|ENV|strenv|load\w*)\b", script):
        call.doubt()


def perl(call: Invocation, script: str) -> None:
    """Substitutions with no code in them, as in `perl -pi -e`."""
    is_plain = _PERL_SUBSTITUTION.fullmatch(script) and not re.search(r"[@$?]\{|\$\w+[\[{]", script)
    _foreign(call, script, is_harmless=bool(is_plain))


def python(call: Invocation, code: str) -> None:
    _foreign(call, code, is_harmless=only_computes(code))


def _foreign(call: Invocation, code: str, *, is_harmless: bool) -> None:
    if DOWNLOADED in code:
        call.hazard("pipe-to-shell")
    elif UNKNOWN in code or not is_harmless:
        call.record(Doubt(unfamiliar=UNKNOWN not in code))
