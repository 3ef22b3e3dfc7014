"""What a step declares when its pipeline is loaded, so that mistakes are found before a run."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import attrs

from gauntlet._contracts import hookspecs
from gauntlet._contracts.adapter import Adapter, Effort
from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.text import suggest
from gauntlet._contracts.tool_calls import Access
from gauntlet._project.assets import Assets
from gauntlet._project.config import Config
from gauntlet._project.plugins import Plugins
from gauntlet._project.yaml import YamlNode

_ARTIFACT_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*")


class _LocatedError(GauntletError):
    """Its message names the file and the line already."""


@attrs.frozen
class AgentUse:
    profile: str
    access: Access
    effort: Effort | None


@attrs.define
class Requirements:
    """All that a pipeline's steps have declared.

    `agents` are the calls to profiles, and `assets` the files that they read. Steps write the
    `provided` artifacts. The user must write the `supplied` ones. `obstacles` must be fixed
    before a run.
    """

    documents: list[str]
    agents: list[AgentUse] = attrs.Factory(list)
    assets: set[str] = attrs.Factory(set)
    provided: set[str] = attrs.Factory(set)
    supplied: set[str] = attrs.Factory(set)
    notices: list[str] = attrs.Factory(list)
    obstacles: list[str] = attrs.Factory(list)
    judge: bool = False

    def need(self, artifact: str) -> None:
        """A document that no earlier step writes has to be supplied by a person."""
        if artifact in self.provided:
            return
        if artifact not in self.documents:
            remedy = suggest(artifact, self.provided.union(self.documents))
            raise GauntletError(f"no earlier step writes {artifact!r}; {remedy}")
        self.supplied.add(artifact)


@attrs.frozen(kw_only=True)
class StepCheck:
    """Passed to `Step.check`. Its methods raise a `GauntletError` that names the file and line.

    `loop` is the `foreach` path under which the step runs, or None. `later()` returns the keys of
    the steps that follow, as they are written, each with the `foreach` that it runs under.
    """

    config: Config
    plugins: Plugins
    loop: str | None
    later: Callable[[], list[dict[str, Any]]]
    _effort: Effort | None
    _node: YamlNode
    _assets: Assets
    _requirements: Requirements

    def agent(self, profile: str, access: Access) -> Adapter:
        """Declare a call to the agent `profile` with this `access`, and return the profile."""
        with self._about(profile):
            adapter = self.config.profile(profile)
            if access == "write" and not adapter.uses_tools:
                raise GauntletError(
                    f"the profile {profile!r} must edit files, which the {adapter.adapter} "
                    "adapter cannot; choose a profile with an agent CLI"
                )
        self._requirements.agents.append(AgentUse(profile, access, self._effort or adapter.effort))
        return adapter

    def judge(self) -> None:
        """Declare that the step puts commands to the judge."""
        self._requirements.judge = True

    def preflight(self, key: str, name: str) -> None:
        """Declare a list of preconditions by the `name` that the step's `key` gives."""
        if name not in (known := self.plugins.offers(hookspecs.gauntlet_preflights)):
            raise self.error(key, f"no installed plugin checks {name!r}; {suggest(name, known)}")

    def asset(self, name: str) -> str:
        """Declare an asset, to be frozen when the run starts, and return its text."""
        with self._about(name):
            text = self._assets.read(name)
        self._requirements.assets.add(name)
        return text

    def needs(self, artifact: str) -> None:
        """Declare an artifact that the step reads."""
        with self._about(artifact):
            self._requirements.need(artifact)

    def provides(self, artifact: str) -> None:
        """Declare an artifact that the step writes."""
        with self._about(artifact):
            if not _ARTIFACT_NAME.fullmatch(artifact):
                raise GauntletError(f"{artifact!r} is no artifact name; use one like notes.md")
        self._requirements.provided.add(artifact)

    def error(self, key: str, problem: str) -> GauntletError:
        """Return an error about one of the step's keys, for you to raise."""
        return self._node[key].error(problem)

    def notice(self, key: str, remark: str) -> None:
        """Tell the user something about a `key`, without refusing the pipeline."""
        self._requirements.notices.append(self._node[key].describe(remark))

    def obstacle(self, problem: str) -> None:
        """Report a `problem` that leaves the pipeline valid, but must be fixed before it runs."""
        self._requirements.obstacles.append(problem)

    @contextmanager
    def blaming(self, key: str | None) -> Iterator[None]:
        """Return a context manager that adds the line of `key` to any `GauntletError`.

        With None, it adds the line of the step.
        """
        try:
            yield
        except _LocatedError:
            raise
        except GauntletError as error:
            node = self._node[key] if key else self._node
            raise _LocatedError(node.describe(str(error))) from None

    def _about(self, value: str) -> AbstractContextManager[None]:
        """Blame the key that holds `value`."""
        keys = (key for key, held in self._node.value.items() if held == value and key != "id")
        return self.blaming(next(keys, None))
