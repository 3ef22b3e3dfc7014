"""The variables of an agent's program, and those of the commands that it runs."""

from collections.abc import Mapping
from pathlib import Path

import attrs

from gauntlet._agents.call import AgentCall
from gauntlet._agents.environment import AgentEnvironment
from gauntlet._contracts.gate import Endpoint
from gauntlet._contracts.policy import Policy


class AgentVariables:
    """`env` is for the agent's program. `withheld` has the API keys of others, which it lacks."""

    def __init__(
        self,
        environment: AgentEnvironment,
        call: AgentCall,
        tree: Path,
        endpoint: Endpoint | None,
        policy: Policy | None,
    ) -> None:
        self._environment = environment
        self._adapter = call.adapter
        self._tree = tree
        self._policy = policy
        env = environment.variables(call.step, tree, endpoint)
        if call.access != "none":
            env |= environment.checkout.commit_env(environment.config.identity(call.profile))
        for name in self._private(env):
            del env[name]
        self.withheld = {name: env.pop(name) for name in self._keys_of_others(env)}
        self.env = self._inherited = env
        if call.inside:
            passed = {name: env[name] for name in call.adapter.pass_env if name in env}
            allowed = {name: value for name, value in self._allowed(env).items() if name in env}
            self.env = {**allowed, **call.inside.isolated(env), **call.adapter.login(env), **passed}
            # The user's start-up files may export secrets. With these two, no shell reads them.
            self.env |= {"SHLVL": "1", "ZDOTDIR": str(call.inside.home)}
            environment.redactor.learn(self.env)

    def for_commands(self, env: Mapping[str, str]) -> dict[str, str | None]:
        if self._policy is None:
            return {}
        environment, allowed = self._environment, self._allowed(env)
        for_tree = {*environment.config.sandbox.variables(self._tree)}
        for_tree.update(environment.tree_variables(self._tree))
        changes: dict[str, str | None] = {
            name: value
            for name, value in allowed.items()
            if name in for_tree or value != env.get(name)
        }
        for name, value in env.items():
            if name in self._adapter.pass_env and name not in for_tree:
                changes.pop(name, None)
            elif name not in allowed or self._is_added_secret(name, value):
                changes[name] = None
        return changes

    def _allowed(self, env: Mapping[str, str]) -> dict[str, str]:
        if self._policy is None:
            return {}
        # The program's own sandbox decides about the network, and so needs the user's proxy.
        policy = attrs.evolve(self._policy, network=True)
        return self._environment.config.sandbox.environment(env, policy, self._tree)

    def _is_added_secret(self, name: str, value: str) -> bool:
        """The sandbox knows only the user's variables, and not a login that the adapter adds."""
        is_added = bool(value) and value != self._inherited.get(name)
        return is_added and self._environment.redactor.is_secret(name, value)

    def _private(self, env: Mapping[str, str]) -> set[str]:
        """Return the plugins' secrets, under any name, but not those that the profile asks for."""
        config, own = self._environment.config, self._adapter
        names = config.private_variables.intersection(env)
        shortest = config.core.redaction.min_value_length
        secrets = {env[name] for name in names if len(env[name]) >= shortest}
        held = {name for name, value in env.items() if name in names or value in secrets}
        return held.difference(own.pass_env, own.credentials(env), own.named_variables())

    def _keys_of_others(self, env: Mapping[str, str]) -> set[str]:
        """Return the API keys of other adapters. They are withheld even if this one takes them."""
        own, theirs = self._adapter, set[str]()
        for other in self._environment.config.profiles.values():
            shared = own.credentials(env) if other.kind == own.kind else ()
            theirs |= set(other.credentials(env)).difference(shared)
        return theirs.intersection(env).difference(own.pass_env)
