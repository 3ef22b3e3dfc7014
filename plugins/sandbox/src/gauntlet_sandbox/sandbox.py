"""The sandbox that the config describes, and the choice of an executor to enforce it."""

import os
import subprocess
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

import attrs

from gauntlet import Command, Config, Executor, GauntletError, Policy, Sandbox
from gauntlet_sandbox import Section
from gauntlet_sandbox.caches import Caches
from gauntlet_sandbox.explanation import explanation
from gauntlet_sandbox.git_settings import confining_settings
from gauntlet_sandbox.git_wrappers import path_with, wrapper_for_set_up
from gauntlet_sandbox.private_paths import private_paths
from gauntlet_sandbox.registries import netrc_for_registries, registry_login_files
from gauntlet_sandbox.repository import git_policy, remove_planted_links
from gauntlet_sandbox.submodules import Submodules
from gauntlet_sandbox.variables import Variables

_EXECUTORS = {"linux": "bubblewrap", "darwin": "seatbelt"}
# A command may commit, but cannot reach the user's signing key.
_NO_SIGNING = {"GIT_CONFIG_PARAMETERS": "'commit.gpgSign=false'"}


class ConfiguredSandbox(Sandbox):
    """Where the host cannot confine, `mode: auto` still withholds secret variables."""

    def __init__(self, config: Config, section: Section, executor: Executor) -> None:
        self._config = config
        self._section = section
        self._problem: str | None = None
        try:
            name, executor = _confining_executor(config, executor)
        except GauntletError as error:
            name, self._problem = config.core.executor, str(error)
        super().__init__(executor, name)
        network = "with the network" if section.network else "with no network after set-up"
        self.confines = self._problem is None
        self.summary = self._problem or f"{name}, {network}"
        self._variables = Variables(config, section.pass_env)
        self._caches = Caches(config, section.cache_name)
        self._submodules = Submodules(config.root)

    def preflight(self) -> None:
        if self._problem and self._section.mode == "required":
            raise GauntletError(f"sandbox.mode is `required`, but {self._problem}")
        super().preflight()

    def limits(self, policy: Policy, tree: Path) -> Policy:
        git, section = git_policy(tree, policy), self._section
        writable, readable = self._paths(section.writable), self._paths(section.readable)
        opened = {*writable, *readable, *self._variables.passed_paths()}
        private = [*self._private_paths, *(() if policy.installs else self._registry_logins)]
        hidden = [path for path in private if not opened or path.resolve() not in opened]
        return attrs.evolve(
            policy,
            writable=(*policy.writable, *git.writable, self._caches.folder, *writable),
            readable=(
                *policy.readable,
                *git.readable,
                *([] if tree == self._config.root else [self._config.root]),
                *opened.difference(writable),
            ),
            hidden=(*policy.hidden, *hidden, *self._paths(section.hidden)),
            network=policy.network or section.network,
        )

    def variables(self, tree: Path) -> Mapping[str, str]:
        return self._caches.variables(tree) if self.confines else {}

    def withheld(self, env: Mapping[str, str]) -> Collection[str]:
        return self._variables.secrets(env)

    def environment(self, env: Mapping[str, str], policy: Policy, tree: Path) -> dict[str, str]:
        caches = self._caches.confined_variables(tree) if self.confines else {}
        return self._variables.allowed(env, policy) | caches

    def git_settings(self) -> Mapping[str, str]:
        is_wanted = self.confines or self._section.mode == "required"
        return confining_settings(self._config.root) if is_wanted else {}

    @contextmanager
    def start(self, command: Command) -> Iterator["subprocess.Popen[bytes]"]:
        self.preflight()
        with ExitStack() as stack:
            if self.confines:
                stack.callback(self._submodules.disarm, command.cwd)
                if command.policy is None or command.policy.commits:
                    stack.callback(remove_planted_links, command.cwd)
            if command.policy:
                command = self._restricted(command, command.policy, stack)
            yield stack.enter_context(self.executor.start(command))

    def explain(self, command: Command, output: Sequence[str]) -> str | None:
        if command.policy is None:
            return None
        limits = self.limits(command.policy, command.cwd)
        kept = self._variables.allowed(command.env, limits)
        withheld = [name for name in self.withheld(command.env) if name not in kept]
        return explanation(output, limits if self.confines else None, withheld)

    def _restricted(self, command: Command, asked: Policy, stack: ExitStack) -> Command:
        policy = self.limits(asked, command.cwd)
        env = self.environment(command.env, policy, command.cwd)
        if self.confines:
            env |= _NO_SIGNING if policy.commits else {}
        if self.confines and policy.installs:
            opened = [wrapper := wrapper_for_set_up()]
            env["PATH"] = path_with(wrapper, env)
            if netrc := stack.enter_context(netrc_for_registries(policy)):
                env["NETRC"] = str(netrc)
                opened.append(netrc)
            policy = attrs.evolve(policy, readable=(*policy.readable, *opened))
        return attrs.evolve(command, env=env, policy=policy)

    @cached_property
    def _private_paths(self) -> list[Path]:
        return private_paths(self._config.root, self._variables.secrets(os.environ))

    @cached_property
    def _registry_logins(self) -> list[Path]:
        return registry_login_files(self._config.root)

    def _paths(self, names: list[str]) -> list[Path]:
        return [(self._config.root / Path(name).expanduser()).resolve() for name in names]


def _confining_executor(config: Config, configured: Executor) -> tuple[str, Executor]:
    """Return the config's executor if it names one, and else this system's, if that works."""
    name, executor = config.core.executor, configured
    if not config.sets("executor"):
        offered = config.plugins.registry("gauntlet_executors")
        name = _EXECUTORS.get(sys.platform, "")
        if name not in offered:
            remedy = f"install and enable the plugin `{name}`" if name else "use Linux or macOS"
            raise GauntletError(f"no executor can confine commands here; {remedy}")
        executor = offered[name](config)
    if not executor.confines:
        raise GauntletError(f"the executor `{name}` confines nothing; remove the key `executor`")
    executor.preflight()
    return name, executor
