"""The `claude-code` adapter, which runs `claude` headless once per turn."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar, Literal

import attrs

from gauntlet import Access, AgentError, Check, Effort, GauntletError, Turn
from gauntlet.adapters import CliAdapter, MockModelProfile, SkillsAndServers
from gauntlet_claude_code import (
    command_variables,
    deny_rules,
    instructions,
    login,
    sandbox,
    settings,
    skills_and_servers,
)
from gauntlet_claude_code.stream import Stream

_TOOLS = ("Bash", "Read", "Edit", "Write", "Glob", "Grep")
_WRITING_TOOLS = ("Edit", "Write", "NotebookEdit")
_BYPASS_FLAGS = (
    "--dangerously-skip-permissions",
    "--allow-dangerously-skip-permissions",
    "--bare",
    "--safe-mode",
    "--permission-prompt-tool",
)
_OWN_FLAGS = ("--settings", "--setting-sources", "--permission-mode", "--output-format")
_CLOUD_KEYS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "GOOGLE_APPLICATION_CREDENTIALS",
)
# These tell the CLI that it runs inside another session, where it may refuse to start.
_NESTED_SESSION_VARIABLES = ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT")
# The kernel retries too. The CLI's default of ten tries takes three minutes to report a bad key.
_DEFAULT_ENV = {"CLAUDE_CODE_MAX_RETRIES": "3", "DISABLE_AUTOUPDATER": "1"}
_FIXED_ENV = {
    # The turn would wait for a background command, and a message about it would replace the reply.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    # Through memory, one agent could instruct the next, and the user's own sessions too.
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
}


@attrs.frozen(kw_only=True)
class ClaudeCode(SkillsAndServers, CliAdapter):
    tested_version: ClassVar[str | None] = "2.1.358"
    install_hint: ClassVar[str] = "npm install -g @anthropic-ai/claude-code"
    harmless_tools: ClassVar[frozenset[str]] = frozenset({"StructuredOutput"})
    ignored_keys: ClassVar[Mapping[str, str]] = {
        **CliAdapter.ignored_keys,
        "allowed_tools": "the judge decides each call; `tools` says which tools there are",
        "output_format": "output is always streamed",
    }

    executable: str = "claude"
    permission_mode: str | None = None
    tools: list[str] = attrs.Factory(lambda: list(_TOOLS))
    disallowed_tools: list[str] = attrs.Factory(list)
    append_system_prompt: str = ""
    sandbox: Literal["auto", "required", "off"] = "auto"
    allowed_domains: list[str] = attrs.Factory(list)

    def bypasses(self) -> Iterator[tuple[str, str]]:
        if (self.permission_mode or "").lower() == "bypasspermissions":
            yield "permission_mode", "bypassPermissions"
        for flag, value in pairwise([*self.flag_words, ""]):
            if flag in _BYPASS_FLAGS:
                yield "base_flags", flag
            if flag == "--permission-mode" and value.lower() == "bypasspermissions":
                yield "base_flags", f"{flag} {value}"

    def check(self, access: Access, effort: Effort | None) -> Sequence[str]:
        overridden = [flag for flag in _OWN_FLAGS if flag in self.flag_words]
        if self.permission_mode:
            overridden.append("permission_mode")
        notices = [f"{name} has no effect: Gauntlet sets it for the judge" for name in overridden]
        if self.sandbox == "auto" and access != "none" and (problem := sandbox.why_unavailable()):
            notices.append(f"its commands run without a sandbox: {problem}")
        if effort == "minimal":
            notices.append("claude has no effort `minimal`, so `low` is used")
        return notices

    def credentials(self, env: Mapping[str, str]) -> list[str]:
        cloud = login.cloud_prefixes({**env, **self.env})
        return [*login.KEYS, *(name for name in _CLOUD_KEYS if name.startswith(cloud))]

    def login(self, env: Mapping[str, str]) -> dict[str, str]:
        user = settings.user_settings(self._user_env)
        env = {**env, **settings.variables(user), **self.env}
        own = login.own_variables(env, user)
        own |= {name: env[name] for name in self.pass_env if name in env}
        has_key = any(name in own for name in login.KEYS) or "apiKeyHelper" in user
        if not has_key and not login.cloud_prefixes(env) and (token := login.stored_token(env)):
            own["CLAUDE_CODE_OAUTH_TOKEN"] = token
        return own

    def is_confined(self, access: Access, *, executor_confines: bool) -> bool:  # noqa: ARG002
        return self._is_sandboxed(access)

    def opens_network(self) -> bool:
        return bool(self.allowed_domains)

    def preflight(self, checkout: Path) -> None:
        super().preflight(checkout)
        self.skill_folders(checkout)
        deny_rules.for_tree(checkout, checkout, self._user_env)
        self._instructions(checkout)
        if self.sandbox == "required" and (problem := sandbox.why_unavailable()):
            raise GauntletError(f"its sandbox is required, but {problem}")

    def diagnose(self, checkout: Path) -> Iterator[Check]:
        user = settings.user_settings(self._user_env)
        if "apiKeyHelper" in user or self.query(checkout, "auth", "status").exit_code == 0:
            yield Check("ok", "claude login", "there is a login or a key")
        else:
            yield Check("blocker", "claude login", "not logged in", "run `claude auth login`")
        if self.sandbox == "off":
            yield Check("warning", "claude sandbox", "it is off", "remove `sandbox: off`")
        elif problem := sandbox.why_unavailable():
            yield attrs.evolve(Check.blocked_by("claude sandbox", problem), status="warning")
        else:
            yield Check("ok", "claude sandbox", "this machine can run it")

    def rehearsal(self, url: str, folder: Path) -> MockModelProfile:
        env = {
            "CLAUDE_CONFIG_DIR": str(folder),
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "no-key-is-needed",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        keys = {"env": env, "model": "sonnet", "tools": ["Bash"], "disallowed_tools": []}
        return MockModelProfile(keys=keys, shell_tool="Bash", command_key="command")

    def interactive(self, checkout: Path, prompt: str, hook: str) -> list[str]:
        hooks = {"PreToolUse": [{"matcher": "*", "hooks": [{"type": "command", "command": hook}]}]}
        return [self.program(checkout), "--settings", json.dumps({"hooks": hooks}), prompt]

    def run(self, turn: Turn) -> str:
        user = settings.user_settings(self._user_env)
        limits = self.limits(turn) if turn.access != "none" else None
        deny = deny_rules.for_tree(turn.cwd, turn.checkout, self._user_env, limits)
        wanted = settings.compose(user, deny.for_settings, turn.gate)
        env, changes = self.split_environment(turn, self._env(turn, user))
        env, changes = command_variables.separate(env, changes)
        uneditable = deny_rules.uneditable_paths(deny.for_settings, turn.cwd)
        placeholders = sandbox.placeholders(turn.cwd, uneditable)
        if self._is_sandboxed(turn.access):
            env |= sandbox.git_env(turn, env, placeholders)
            wanted["sandbox"] = sandbox.settings(
                turn,
                self.writable_folders(turn),
                self.read_only_folders(turn),
                self.allowed_domains,
            )
            if limits:
                own_folder = settings.config_folder(env)
                wanted["sandbox"] |= sandbox.confining_settings(turn, limits, changes, own_folder)
        command = self._command(turn, wanted)
        if turn.gate:
            report = self._effective_settings(turn, command, env)
            settings.verify(wanted, report)
            if limits and "sandbox" in wanted:
                sandbox.verify(report)
        # `client_composed` keeps an `@path` or a `/command` in the prompt as plain text.
        message = {"role": "user", "content": turn.prompt}
        request = {"type": "user", "client_composed": True, "message": message}
        stream = Stream(turn.emit)
        with ExitStack() as stack:
            if turn.access == "write":
                stack.callback(sandbox.remove_placeholders, turn.cwd, placeholders)
            notes = stack.enter_context(
                tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=turn.scratch)
            )
            notes.write(self._system_prompt(turn))
            notes.flush()
            command += ["--append-system-prompt-file", notes.name]
            command += self._request_flags(turn, deny.for_flags)
            command += stack.enter_context(skills_and_servers.flags(self, turn))
            env = stack.enter_context(command_variables.applied(env, changes, turn.scratch))
            process = self.exchange(turn, command, env, json.dumps(request) + "\n", stream.feed)
        if turn.gate:
            turn.gate.blocked = stream.blocked
        if stream.denied_hosts and turn.access == "write" and not turn.isolated:
            turn.warn(sandbox.network_warning(stream.denied_hosts))
        return stream.reply(process)

    @property
    def _user_env(self) -> dict[str, str]:
        return {**os.environ, **self.env}

    def _is_sandboxed(self, access: Access) -> bool:
        wanted = self.sandbox == "required" or (
            self.sandbox == "auto" and not sandbox.why_unavailable()
        )
        return wanted and access != "none"

    def _env(self, turn: Turn, user: Mapping[str, Any]) -> dict[str, str]:
        """The user's `env` setting may hold API keys, so keep it out of the command line."""
        user_variables = {} if turn.isolated else settings.variables(user)
        env = self.environment(turn, {**_DEFAULT_ENV, **turn.env, **user_variables}) | _FIXED_ENV
        if turn.state_folder:
            env["CLAUDE_CONFIG_DIR"] = str(turn.state_folder / ".claude")
        env = {name: value for name, value in env.items() if name not in _NESTED_SESSION_VARIABLES}
        shared = {k: turn.withheld[k] for k in self.credentials(env) if k in turn.withheld}
        # The CLI prefers an API key to a login, and would silently bill another role's key.
        if shared and not login.cloud_prefixes(env):
            status = [self.program(turn.checkout), "auth", "status"]
            probe = turn.spawn(status, env=env, on_stdout=lambda _: None, logged=False)
            return env if probe.exit_code == 0 else shared | env
        return shared | env

    def _command(self, turn: Turn, wanted: Mapping[str, Any]) -> list[str]:
        """Gauntlet's flags come last, so they override the profile's. A resume needs them too."""
        tools = [*self.tools, "Skill"] if self.skills else self.tools
        offered = {
            "write": tools,
            "read": [tool for tool in tools if tool not in _WRITING_TOOLS],
            "none": [],
        }[turn.access]
        command = [self.program(turn.checkout), *self.base_flags, "-p", "--verbose"]
        command += ["--input-format", "stream-json", "--output-format", "stream-json"]
        command += ["--tools", ",".join(offered), "--setting-sources", "", "--strict-mcp-config"]
        command += ["--permission-mode", "manual", "--permission-prompts", "none"]
        if not turn.gate and offered:
            servers = (f"mcp__{name}" for name in self.mcp_servers)
            command += ["--allowedTools", ",".join([*offered, *servers])]
        return [*command, "--settings", json.dumps(wanted)]

    def _request_flags(self, turn: Turn, denied: list[str]) -> list[str]:
        options = {
            "--model": self.model,
            "--effort": "low" if turn.effort == "minimal" else turn.effort,
            "--max-budget-usd": None if self.price else turn.budget_usd,
            "--disallowedTools": ",".join([*self.disallowed_tools, *denied]),
            "--json-schema": turn.schema and json.dumps(turn.schema),
            "--resume": turn.session,
        }
        return [f"{flag}={value}" for flag, value in options.items() if value]

    def _system_prompt(self, turn: Turn) -> str:
        project = self._instructions(turn.checkout) if turn.instruction_files else ""
        return f"{project}\n\n{self.append_system_prompt}".strip()

    def _instructions(self, checkout: Path) -> str:
        excludes = settings.instruction_excludes(checkout, self._user_env)
        return instructions.prompt(checkout, self._user_env, excludes)

    def _effective_settings(
        self, turn: Turn, command: list[str], env: dict[str, str]
    ) -> Mapping[str, Any]:
        """Ask the CLI for its effective settings. This calls no model."""
        events: list[Mapping[str, Any]] = []
        request = json.dumps(settings.GET_SETTINGS_REQUEST) + "\n"
        probe = [*command, "--no-session-persistence"]
        process = self.exchange(turn, probe, env, request, events.append, logged=False)
        for event in events:
            match event:
                case {"type": "control_response", "response": {"response": dict(report)}}:
                    return report
        problem = f"claude exited {process.exit_code} at start-up: {' '.join(process.tail[-3:])}"
        raise AgentError(
            "refused", f"{problem}; check base_flags and your settings, or update claude"
        )
