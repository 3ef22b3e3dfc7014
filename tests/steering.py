"""Giving a command at an exact moment of a run, and seeing what its agents were sent."""

import subprocess
import sys
from types import SimpleNamespace

import attrs

import gauntlet
from gauntlet_scripted.adapter import Scripted
from helpers import SLUG, script


def at_first(scratch, kind, verb, *arguments, **fields):
    """Run `gauntlet VERB` in a process of its own, at the first event with these fields."""
    due = [[sys.executable, "-m", "gauntlet", verb, SLUG, *arguments]]

    @gauntlet.hookimpl
    def gauntlet_event(event):
        if due and type(event) is kind and all(getattr(event, k) == v for k, v in fields.items()):
            subprocess.run(due.pop(), cwd=scratch.root, check=True, capture_output=True)

    scratch.plugins[f"person-{len(scratch.plugins)}"] = SimpleNamespace(
        gauntlet_event=gauntlet_event
    )


def overheard(scratch, *turns):
    """Script every role, and return a list that gets each turn that an agent is sent."""
    heard = []

    @attrs.frozen(kw_only=True)
    class Overheard(Scripted):
        def run(self, turn):
            heard.append(turn)
            return super().run(turn)

    adapters = gauntlet.hookimpl(lambda: {"overheard": Overheard})
    scratch.plugins["overheard"] = SimpleNamespace(gauntlet_adapters=adapters)
    script(scratch, *turns, adapter="overheard")
    return heard
