"""Where agents' turns are played. A drive's venue has a run behind it; a bare one has none."""

from __future__ import annotations

import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakSet

import attrs

from gauntlet._agents.adapter import Usage
from gauntlet._agents.redaction import OWN_SECRET, Redactor
from gauntlet._judge.rung import Scope
from gauntlet._load.config import Config
from gauntlet._places import CONFIG_FILE
from gauntlet._workspace.deadline import Deadline

if TYPE_CHECKING:
    from gauntlet._agents.turn import AgentCall
    from gauntlet._judge.gate import Endpoint
    from gauntlet.events import Event


class Venue:
    """Agents work in `tree`. Their transcripts and scratch files go under `folder`."""

    def __init__(
        self,
        config: Config,
        redactor: Redactor,
        *,
        checkout: Path,
        tree: Path,
        folder: Path,
        writable: tuple[Path, ...] = (),
    ) -> None:
        self.config = config
        self.redactor = redactor
        self.checkout = checkout
        self.tree = tree
        self.folder = folder
        self._writable = writable
        self._deadlines: WeakSet[Deadline] = WeakSet()
        self._deadlines_lock = threading.Lock()

    def scope(self) -> Scope:
        """The limits on a writing agent, as of now."""
        return attrs.evolve(scope_of(self.tree, self.config), writable=self._writable)

    def env(self, step: str, endpoint: Endpoint | None) -> dict[str, str]:
        """The environment of a step's child processes."""
        env = {k: v for k, v in os.environ.items() if not OWN_SECRET.match(k)}
        tree = str(self.tree)
        env |= {"GAUNTLET_STEP_ID": step, "GAUNTLET_REPO_ROOT": tree, "PWD": tree}
        if endpoint:
            env |= {
                "GAUNTLET_JUDGE_URL": endpoint.url,
                "GAUNTLET_JUDGE_TOKEN": endpoint.token,
                "GAUNTLET_JUDGE_MODE": "unattended",
            }
        self.redactor.learn(env)
        return env

    def agent_env(self, call: AgentCall, endpoint: Endpoint | None) -> dict[str, str]:
        return self.env(call.step, endpoint)

    def deadline(self, seconds: float | None) -> Deadline:
        deadline = Deadline(seconds, self.config.core.suspend_credit_cap_s)
        with self._deadlines_lock:
            self._deadlines.add(deadline)
        return deadline

    def time_left_s(self) -> float | None:
        with self._deadlines_lock:
            left = [deadline.peek() for deadline in self._deadlines]
        return min((seconds for seconds in left if seconds is not None), default=None)

    def current_step(self) -> str | None:
        """The step that pays for the judge's questions."""
        return None

    def conversation_usage(self, conversation: str) -> Usage:  # noqa: ARG002
        """The running total that a conversation had after its last turn."""
        return Usage()

    def record(self, event: Event) -> None:
        """Store an event."""

    def announce(self, event: Event) -> None:
        """Tell observers of an event that is not stored."""


def scope_of(tree: Path, config: Config) -> Scope:
    """All of `tree`, but for Gauntlet's own files in it."""
    assets = tree / config.core.asset_root
    own = [tree / Path(CONFIG_FILE).parent, tree / config.core.run_root, assets]
    # With `asset_root: .` the prompts and pipelines are the project's own source.
    folders = (folder for folder in dict.fromkeys(own) if folder != tree)
    return Scope(root=tree, protected=(*folders, assets / "policy.yaml"))
