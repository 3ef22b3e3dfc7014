"""Judges a request that sends data. It is ordinary only if it goes to a server under test."""

import re

from gauntlet_judge_policy import knowledge, network
from gauntlet_judge_policy.effects import Doubt
from gauntlet_judge_policy.programs import values
from gauntlet_judge_policy.programs.invocation import Invocation

_WORDS = knowledge.word_sets("words")
_SUSPECT = _WORDS["risky"] | _WORDS["destroying"] | _WORDS["live"] | _WORDS["controlling"]
_METHODS = ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH")
_PORT = re.compile(r":0*(\d+)")


def endpoint(call: Invocation, address: str) -> None:
    """An address that gets data. Its path and the data are judged by their words, like a task."""
    values.address(call, address)
    words = set(values.words_in(" ".join((*call.action.words, call.stdin)))) - _WORDS["of_apps"]
    if (
        network.host_of(address) not in network.LOOPBACK_HOSTS
        or not _WORDS["service_ports"].isdisjoint(_PORT.findall(address))
        or not _SUSPECT.isdisjoint(words)
    ):
        call.doubt(Doubt.RISKY)


def method(call: Invocation, name: str) -> None:
    if name not in _METHODS:
        call.doubt(Doubt.RISKY)
