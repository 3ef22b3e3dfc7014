"""The `acp` adapter, which starts the agent once for each turn."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import attrs

from gauntlet import Access, AgentError, Check, Effort, Policy, Turn, write_text
from gauntlet.adapters import CliAdapter, InstructionFiles, MockModelProfile, SkillsAndServers
from gauntlet_acp import prompts
from gauntlet_acp.home import Home, open_home
from gauntlet_acp.server_check import check_servers
from gauntlet_acp.spec import AgentName, Spec, filled, spec_of
from gauntlet_acp.user_files import UserFiles

_BYPASS = re.compile(
    r"-y|--(yolo|approval-mode|allowed-tools|(admin-)?policy|skip-trust|trust-folder|autopilot"
    r"|assisted-approval|allow-(all(-\w+)?|tool|url)|dangerously-.*)"
)


@attrs.frozen(kw_only=True)
class Acp(SkillsAndServers, CliAdapter):
    """An agent that Gauntlet knows by name, or the `command` that starts any other."""

    agent: AgentName | None = None
    command: list[str] = attrs.Factory(list)
    executable: str = attrs.Factory(lambda self: self.program_name, takes_self=True)

    def __attrs_post_init__(self) -> None:
        if bool(self.agent) == bool(self.command):
            raise ValueError("give either `agent`, such as gemini, or a `command` that starts one")
        super().__attrs_post_init__()

    @property
    def program_name(self) -> str:
        return self.agent or next(iter(self.command), "")

    @property
    def kind(self) -> str:
        return f"{self.adapter}:{Path(self.program_name).name}"

    @property
    def tested_version(self) -> str | None:  # type: ignore[override]
        return self._spec.tested_version

    @property
    def install_hint(self) -> str:  # type: ignore[override]
        return self._spec.install

    @property
    def partly_judged(self) -> bool:
        return not self._spec.always_asks

    @property
    def _spec(self) -> Spec:
        return spec_of(self.agent)

    @property
    def _user(self) -> UserFiles:
        return UserFiles(self._spec, os.environ | self.env)

    def bypasses(self) -> Iterator[tuple[str, str]]:
        yield from (("base_flags", word) for word in self.flag_words if _BYPASS.fullmatch(word))
        # In a command, `-y` is more likely meant for a launcher such as npx.
        flags = (word.partition("=")[0] for word in self.command if word.startswith("--"))
        yield from (("command", flag) for flag in flags if _BYPASS.fullmatch(flag))

    def check(self, access: Access, effort: Effort | None) -> Sequence[str]:  # noqa: ARG002
        name, notices = self.program_name, []
        if effort and not self._spec.effort_flag:
            notices.append(f"the effort applies only if {name} offers it for the model")
        if self._spec.dialect.usage == "last_request":
            if self.price:
                notices.append(f"{name} reports only some tokens, so `price` gives too low a cost")
        elif self.budget_usd and not self.price:
            notices.append(f"{name} may report no cost, so give budget_usd a `price` to go by")
        return notices

    def credentials(self, env: Mapping[str, str]) -> list[str]:
        model = self.model or ""
        provider = re.sub(r"\W", "_", model.partition("/")[0]).upper()
        globs = [*filled(self._spec.keys, provider=provider), *self._user.named_variables()]
        return [name for name in env if any(fnmatchcase(name, glob) for glob in globs)]

    def is_confined(self, access: Access, *, executor_confines: bool) -> bool:  # noqa: ARG002
        """The whole program runs in Gauntlet's sandbox."""
        return executor_confines

    def opens_network(self) -> bool:
        """The program needs the network for its model, and its commands share that."""
        return True

    def preflight(self, checkout: Path) -> None:
        super().preflight(checkout)
        self.skill_folders(checkout)
        self._user.settings()

    def diagnose(self, checkout: Path) -> Iterator[Check]:  # noqa: ARG002
        if self.agent is None:
            return
        env, user, subject = os.environ | self.env, self._user, f"{self.agent} login"
        has_provider = self._spec.provider_variable in env or any(
            re.search(r"(?i)key|baseurl", json.dumps(value)) for value in user.settings().values()
        )
        if any(map(env.get, self.credentials(env))) or user.logins() or has_provider:
            yield Check("ok", subject, "there is a key, a login or a provider")
        else:
            yield Check("warning", subject, "no key or login was found", self._spec.login)

    def rehearsal(self, url: str, folder: Path) -> MockModelProfile | None:
        spec = self._spec
        if spec.rehearsal is None:
            return None
        settings = json.dumps(filled(spec.rehearsal.settings, url=url))
        write_text(folder / spec.user_folders[0].settings[0], settings)
        env = filled(spec.rehearsal.env, url=url)
        env |= {each.variable: str(folder) for each in spec.user_folders}
        keys = {"model": spec.rehearsal.model, "env": env}
        return MockModelProfile(
            keys=keys, shell_tool=spec.rehearsal.shell_tool, command_key="command"
        )

    def run(self, turn: Turn) -> str:
        # The protocol's library takes a second to import.
        from gauntlet_acp.conversation import Conversation

        spec, servers = self._spec, {} if turn.access == "none" else self.mcp_servers
        with open_home(spec, self._user, turn, servers) as home:
            if not turn.confined and (self.partly_judged or home.launch.hidden):
                needs = "it is only partly judged" if self.partly_judged else "it has MCP servers"
                problem = f"{needs}, so it runs only in the sandbox"
                raise AgentError("refused", f"{problem}; `gauntlet doctor` says how to get one")
            command = [self.program(turn.checkout), *self.command[1:], *home.launch.args]
            choices = {}
            for category, flag, value in (
                ("model", spec.model_flag, self.model),
                ("thought_level", spec.effort_flag, turn.effort),
            ):
                if value and flag:
                    command.append(f"{flag}={value}")
                elif value:
                    choices[category] = value
            prompt = prompts.task(turn, () if turn.session else self._context(turn, home))
            conversation = Conversation(turn, spec, prompt=prompt, servers=servers, choices=choices)
            env = self._environment(turn, home)
            policy = self._policy(turn, home, env)
            check_servers(servers, turn, env, policy)
            return conversation.hold([*command, *self.base_flags], env, policy)

    def _context(self, turn: Turn, home: Home) -> Iterator[str]:
        if turn.instruction_files:
            files = InstructionFiles(
                names=self._spec.instructions, user_files=self._user.instructions()
            )
            yield files.prompt(turn.checkout)
        if turn.access != "none":
            yield self.skills_prompt(turn.checkout)
            yield prompts.hidden(
                [name for name in home.launch.hidden if (turn.cwd / name).exists()]
            )

    def _environment(self, turn: Turn, home: Home) -> dict[str, str]:
        own_keys = {name: turn.withheld[name] for name in self.credentials(turn.withheld)}
        env = self.environment(turn, {**turn.env, **own_keys})
        unset = [*self._spec.unset, "GAUNTLET_JUDGE_*"]
        kept = {k: v for k, v in env.items() if not any(fnmatchcase(k, glob) for glob in unset)}
        if turn.policy:
            # With these two, no shell reads the user's start-up files, which may export secrets.
            kept |= {"SHLVL": "1", "ZDOTDIR": str(home.folder)}
        return kept | home.launch.env

    def _policy(self, turn: Turn, home: Home, env: Mapping[str, str]) -> Policy | None:
        limits = self.limits(turn)
        if limits is None:
            return None
        logins = (*self.credentials(env), *self.pass_env, *self.env)
        return attrs.evolve(
            limits,
            writable=(*limits.writable, home.folder, home.sessions),
            readable=(*limits.readable, *(home.folder / name for name in self._spec.read_only)),
            hidden=(*limits.hidden, *(turn.cwd / name for name in home.launch.hidden)),
            network=True,
            logins=logins,
        )
