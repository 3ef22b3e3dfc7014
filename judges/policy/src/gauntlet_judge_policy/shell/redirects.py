"""What redirects read and write, and where they send a command's input and output."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import attrs

from gauntlet_judge_policy.effects import UNKNOWN, NetworkAccess
from gauntlet_judge_policy.paths import is_glob
from gauntlet_judge_policy.programs.invocation import Invocation
from gauntlet_judge_policy.shell.syntax import Redirect

_DESCRIPTOR = re.compile(r"\d+-?|-")
_SOCKET = re.compile(r"/dev/(?:tcp|udp)/([^/]*)")


@attrs.define
class Streams:
    output: str = UNKNOWN


@contextmanager
def applied(call: Invocation, targets: Sequence[tuple[Redirect, str]]) -> Iterator[Streams]:
    """Apply redirects to `call`. The caller runs it and sets `output`, which files then get."""
    state, files, diverted = call.state, [], False
    for redirect, target in targets:
        operator = redirect.operator
        is_output = ">" in operator and redirect.descriptor in {"", "1"}
        diverted = diverted or is_output
        if operator.startswith("<<"):
            call.stdin = call.action.stdin = target
        elif not (operator.endswith("&") and _DESCRIPTOR.fullmatch(target)):
            _open(call, operator, target)
            if is_output and not target.startswith("/dev/"):
                files.append((target, UNKNOWN if ">>" in operator else ""))
    if not _has_plain_input([redirect for redirect, _ in targets]):
        call.stdin += UNKNOWN
    streams = Streams()
    yield streams
    call.state = state
    for path, earlier in files:
        call.store(path, earlier + streams.output)
    if diverted:
        streams.output = UNKNOWN
    elif _may_fail(call) and not is_glob(streams.output) and UNKNOWN not in streams.output:
        streams.output += UNKNOWN


def _may_fail(call: Invocation) -> bool:
    """If a file cannot be opened, the command does not run and prints nothing."""
    return any(not target.startswith("/dev/") for target in call.action.redirects[1::2])


def _has_plain_input(redirects: Sequence[Redirect]) -> bool:
    """With several inputs, or one on another descriptor, the input is unknown."""
    inputs = [each.descriptor + each.operator for each in redirects if "<" in each.operator]
    return inputs in ([], ["<"], ["<<"], ["<<<"])


def _open(call: Invocation, operator: str, target: str) -> None:
    call.action.redirects += (operator, target)
    if socket := _SOCKET.match(target):
        call.record(NetworkAccess(socket[1]))
        call.doubt()
    elif ">" in operator:
        call.access("write", target)
    else:
        call.access("read", target)
        call.stdin = call.content(target)
