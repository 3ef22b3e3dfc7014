"""The `codex` adapter, which runs `codex exec` once per turn."""

import json
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import ClassVar

import attrs

from gauntlet import Access, Check, Effort, GauntletError, Turn
from gauntlet.adapters import CliAdapter, MockModelProfile, SkillsAndServers
from gauntlet_codex import checks, permissions, skills_and_servers
from gauntlet_codex.overrides import as_flags, codex_home, judge_hooks, session_hook, user_provider
from gauntlet_codex.sandbox import network_warning, write_overrides
from gauntlet_codex.session_file import verify_calls_allowed
from gauntlet_codex.stream import Stream

_SANDBOXES = ("read-only", "workspace-write")
_BYPASS = re.compile(
    r"--yolo|--trust|--dangerously-.*|.*danger-full-access.*"
    r"|(-c|--config)? ?[\"']?(hooks|projects|features\.(hooks|unified_exec_tty))\b.*"
    r"|--disable hooks|--enable unified_exec_tty"
)
_KEY_VARIABLE = re.compile(r"""env_key"?\s*=\s*["']?(\w+)""")
# For any other model, the provider decides whether `max` is valid.
_MODELS_WITHOUT_MAX = re.compile(r"gpt-5(\.[1-5])?(-.*)?")
_FIXED = {
    "approval_policy": "never",
    "agents.enabled": False,
    # A login shell may reset PATH, and so lose the toolchain that the tests are run with.
    "allow_login_shell": False,
    "web_search": "disabled",
    "check_for_update_on_startup": False,
}
# Hooks do not see terminal input, plugins or apps, so the judge could not check them.
_DISABLED_FEATURES = (
    "unified_exec_tty",
    "plugins",
    "remote_plugin",
    "apps",
    "goals",
    "daemon_auto_start",
    "unbounded_connection_retries",
)


@attrs.frozen(kw_only=True)
class Codex(SkillsAndServers, CliAdapter):
    """The Codex CLI. Without `sandbox`, each turn gets the strictest one that its task allows."""

    tested_version: ClassVar[str | None] = "0.177.3"
    install_hint: ClassVar[str] = "npm install -g @openai/codex"
    ignored_keys: ClassVar[Mapping[str, str]] = {
        **CliAdapter.ignored_keys,
        "skip_git_repo_check": "a run's worktree is always a git repository",
    }

    executable: str = "codex"
    sandbox: str | None = None
    reasoning_effort: Effort | None = None

    def vouched_tools(self) -> Iterator[str]:
        """Codex spells the server name `a-b` as `a_b`, so allow both."""
        for name, server in self.mcp_servers.items():
            for spelling in dict.fromkeys((name, name.replace("-", "_"))):
                yield from (f"mcp__{spelling}__{tool}" for tool in server.allow or ())

    def bypasses(self) -> Iterator[tuple[str, str]]:
        if self.sandbox == "danger-full-access":
            yield "sandbox", self.sandbox
        for flag, value in pairwise([*self.flag_words, ""]):
            for given in filter(_BYPASS.fullmatch, (flag, f"{flag} {value}")):
                yield "base_flags", given

    def check(self, access: Access, effort: Effort | None) -> Sequence[str]:
        effort = effort or self.reasoning_effort
        if self.sandbox not in (None, *_SANDBOXES):
            raise GauntletError(f"no sandbox {self.sandbox!r}; choose {' or '.join(_SANDBOXES)}")
        if access == "write" and self.sandbox == "read-only":
            raise GauntletError("it must edit files, but its sandbox is read-only; remove that key")
        if effort == "max" and _MODELS_WITHOUT_MAX.fullmatch(self.model or ""):
            raise GauntletError("this model has no effort `max`; choose `xhigh`")
        notices = []
        if effort == "minimal":
            notices.append("codex has no effort `minimal`, so `low` is used")
        if self.budget_usd and not self.price:
            notices.append("codex reports no cost, so budget_usd needs a `price` to have effect")
        return notices

    def credentials(self, env: Mapping[str, str]) -> list[str]:
        """Codex reads OPENAI_API_KEY only where a provider names it."""
        overrides, _ = user_provider({**env, **self.env})
        named = _KEY_VARIABLE.findall(" ".join([*as_flags(overrides), *self.base_flags]))
        return ["CODEX_API_KEY", *named]

    def login(self, env: Mapping[str, str]) -> dict[str, str]:
        return {**super().login(env), "CODEX_HOME": str(codex_home(env))}

    def is_confined(self, access: Access, *, executor_confines: bool) -> bool:  # noqa: ARG002
        """Codex runs no command if its sandbox cannot start."""
        return True

    def opens_network(self) -> bool:
        return permissions.opens_network(self.base_flags)

    def preflight(self, checkout: Path) -> None:
        super().preflight(checkout)
        self.skill_folders(checkout)

    def diagnose(self, checkout: Path) -> list[Check]:
        return [checks.login(self, checkout), checks.model_cache(self, checkout)]

    def rehearsal(self, url: str, folder: Path) -> MockModelProfile:
        provider = {"name": "rehearsal", "base_url": f"{url}/v1", "wire_api": "responses"}
        overrides = {
            "model_provider": "rehearsal",
            "model_providers.rehearsal": provider,
            "analytics.enabled": False,
        }
        keys = {
            "env": {"CODEX_HOME": str(folder)},
            "model": "gpt-5.5",
            "reasoning_effort": None,
            "base_flags": [*self.base_flags, *as_flags(overrides)],
        }
        return MockModelProfile(keys=keys, shell_tool="exec_command", command_key="cmd")

    def interactive(self, checkout: Path, prompt: str, hook: str) -> list[str]:
        return [self.program(checkout), "--enable", "hooks", *as_flags(session_hook(hook)), prompt]

    def run(self, turn: Turn) -> str:
        user_config, secrets = user_provider({**turn.env, **self.env})
        own_keys = self.credentials(turn.env)
        needed = {name: turn.withheld[name] for name in own_keys if name in turn.withheld}
        env = self.environment(turn, {**turn.env, **needed, **secrets})
        env, changes = self.split_environment(turn, env)
        hidden = [name for name in (*own_keys, *secrets) if name not in self.pass_env]
        user_config["shell_environment_policy.exclude"] = hidden
        command = [self.program(turn.checkout), "exec", *as_flags(user_config), *self.base_flags]
        stream = Stream(turn)
        with (
            tempfile.NamedTemporaryFile("w", suffix=".json", dir=turn.scratch) as schema,
            self._sandbox_flags(turn, env, changes | dict.fromkeys(hidden)) as sandbox,
        ):
            if turn.schema:
                json.dump(turn.schema, schema)
                schema.flush()
                command += ["--output-schema", schema.name]
            # A resume forgets the hooks, sandbox, model and effort. Flags must come before it.
            command += [*self._flags(turn), *sandbox]
            command += ["resume", turn.session, "-"] if turn.session else ["-"]
            process = self.exchange(turn, command, env, turn.prompt, stream.feed)
        if turn.gate:
            turn.gate.blocked = any("PreToolUse hook" in line for line in process.tail)
            verify_calls_allowed(turn.gate)
        home = codex_home(env)
        if turn.access == "write" and not turn.isolated:
            warning = network_warning(stream.commands(home), self.base_flags)
            if warning:
                turn.warn(warning)
        return stream.reply(process, home)

    @contextmanager
    def _sandbox_flags(
        self, turn: Turn, env: Mapping[str, str], changes: Mapping[str, str | None]
    ) -> Iterator[list[str]]:
        mode = self.sandbox or ("workspace-write" if turn.access == "write" else "read-only")
        limits = self.limits(turn if mode == "read-only" else attrs.evolve(turn, access="write"))
        if limits is None:
            folders = self.writable_folders(turn), self.read_only_folders(turn)
            yield ["--sandbox", mode, *as_flags(write_overrides(*folders, turn.env))]
            return
        with tempfile.TemporaryDirectory(prefix="gauntlet-", ignore_cleanup_errors=True) as folder:
            temp = None if mode == "read-only" else Path(folder).resolve()
            overrides = permissions.path_overrides(limits, temp, codex_home(env), self.base_flags)
            overrides |= permissions.variable_overrides(changes, temp, env, self.base_flags)
            yield as_flags(overrides)

    def _flags(self, turn: Turn) -> list[str]:
        effort = turn.effort or self.reasoning_effort
        overrides = _FIXED | (judge_hooks(turn.gate) if turn.gate else {})
        overrides |= skills_and_servers.overrides(self, turn, self.pass_env)
        if turn.isolated:
            # Taking the snapshot would run the user's shell start-up files.
            overrides["features.shell_snapshot"] = False
        if effort:
            overrides["model_reasoning_effort"] = "low" if effort == "minimal" else effort
        if self.model:
            overrides["model"] = self.model
        return [
            *("--json", "--ignore-user-config", "--ignore-rules", "--enable", "hooks"),
            *("-C", str(turn.cwd)),
            *(f"--disable={feature}" for feature in _DISABLED_FEATURES),
            *as_flags(overrides),
        ]
