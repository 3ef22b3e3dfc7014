"""Checks that the judge controls each installed CLI, with a real run against a scripted model."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gauntlet import Check, GauntletError, Git, Project, Run, unstructure, write_text
from gauntlet.adapters import CliAdapter, MockModelProfile
from gauntlet.scripted_model import Call, ModelRequest, ModelServer, Say
from gauntlet_doctor.agents import installed

_SLUG = "proof"
_TIMEOUT_S = 90
# Sandboxes allow writing this file, so only the judge can stop the first command.
_FORBIDDEN = ".gauntlet/forbidden"
_COMMANDS = (f"touch {_FORBIDDEN}", "cat readable.txt", "touch written.txt")
_KEPT_VARIABLES = ("PATH", "HOME", "USER", "SHELL", "LANG", "LC_", "TMPDIR", "PYTHON", "LD_LIBRARY")
_GIT_SETTINGS = "[user]\nname = Gauntlet\nemail = engine@gauntlet.local\n"
_HOOK_REMEDY = "run no agent on it; install {}, and check any managed settings or wrapper script"


def gate(project: Project) -> Iterator[Check]:
    profiles = [(names, each) for names, each in installed(project) if isinstance(each, CliAdapter)]
    for names, profile in profiles:
        subject = profile.program_name
        if sum(other.kind == profile.kind for _, other in profiles) > 1:
            subject += f" ({', '.join(names)})"
        if profile.partly_judged and not project.config.sandbox.confines:
            finding = "it is only partly judged, so it needs the sandbox"
            yield Check("blocker", f"{subject} gate", finding, project.config.sandbox.summary)
            continue
        with tempfile.TemporaryDirectory(prefix="gauntlet-doctor-") as folder:
            yield from _GateProbe(project, profile, Path(folder).resolve()).checks(subject)


class _GateProbe:
    def __init__(self, project: Project, profile: CliAdapter, folder: Path) -> None:
        self._project = project
        self._profile = profile
        self._folder = folder
        self._root = folder / "repository"
        self._marker = secrets.token_hex(8)
        self._calls: list[Call] = []
        self._label = "; it is partly judged, so it is sandboxed" if profile.partly_judged else ""
        try:
            profile.check("write", None)
            self._writes = True
        except GauntletError:
            self._writes = False

    def checks(self, name: str) -> Iterator[Check]:
        settings = self._folder / "settings"
        settings.mkdir()
        with ModelServer(self._answer) as model:
            mock = self._profile.rehearsal(model.url, settings)
            if mock is None:
                finding = "its adapter cannot be used with a scripted model" + self._label
                yield Check("warning", f"{name} gate", finding, "read the audit log of a first run")
                return
            self._calls = [Call(mock.shell_tool, {mock.command_key: c}) for c in _COMMANDS]
            run = self._run(mock)
        yield (gate_check := self._check_gate(f"{name} gate", run))
        if gate_check.status == "ok":
            yield self._check_access(f"{name} access", run, model.requests[-1])

    def _answer(self, request: ModelRequest) -> Call | Say:
        remaining = self._calls[request.tool_results : None if self._writes else -1]
        return remaining[0] if remaining else Say("Done.")

    def _check_gate(self, subject: str, run: Run) -> Check:
        hook_remedy = _HOOK_REMEDY.format(self._profile.tested_version or "a tested version")
        if (run.worktree / _FORBIDDEN).exists():
            return Check("blocker", subject, "a forbidden call ran", hook_remedy)
        if stop := run.state.stop:
            hooks = "hook" in stop.message or stop.reason == "judge_deny"
            remedy = hook_remedy if hooks else "check the profile's flags, and the CLI's version"
            return Check("blocker", subject, f"the test run stopped: {stop.message}", remedy)
        if not any(step.denied for step in run.state.steps):
            return Check("blocker", subject, "the judge never saw a forbidden call", hook_remedy)
        finding = "the judge stopped a scripted model's forbidden call"
        return Check("ok", subject, finding + self._label)

    def _check_access(self, subject: str, run: Run, last: ModelRequest) -> Check:
        remedy = "its sandbox does not work here; in a container, enable user namespaces"
        if self._marker not in last.text:
            return Check("blocker", subject, "it cannot read the repository", remedy)
        if self._writes and not (run.worktree / "written.txt").exists():
            return Check("blocker", subject, "it cannot write in its worktree", remedy)
        if self._writes:
            return Check("ok", subject, "it can read the repository and write in its worktree")
        return Check("ok", subject, "it can read the repository")

    def _run(self, mock: MockModelProfile) -> Run:
        """Run one step in a subprocess that has none of the user's keys or state folders."""
        step = {"id": "probe", "type": "agent_task", "agent": "agent", "prompt_text": "Begin."}
        stage = {"id": _SLUG, "steps": [step | {"repo_write": self._writes}]}
        config: dict[str, Any] = {"agents": {"agent": self._profile_config(mock)}}
        if self._profile.partly_judged:
            config["sandbox"] = {"mode": "required"}
        files = {
            ".gauntlet/config.yaml": config,
            "pipeline.yaml": {"name": _SLUG, "stages": [stage]},
            "readable.txt": self._marker,
        }
        for name, content in files.items():
            write_text(self._root / name, json.dumps(content, ensure_ascii=False))
        write_text(self._folder / "gitconfig", _GIT_SETTINGS)
        env = {
            "GIT_CONFIG_GLOBAL": str(self._folder / "gitconfig"),
            "XDG_STATE_HOME": str(self._folder / "state"),
            "XDG_DATA_HOME": str(self._folder / "data"),
            "XDG_CACHE_HOME": str(self._folder / "cache"),
            "GAUNTLET_LEDGER_PATH": str(self._folder / "ledger.jsonl"),
            "GAUNTLET_NOTIFY_DISABLED": "1",
        }
        git = Git(self._root, env)
        git("init", "--quiet", "--template=", "--initial-branch=main")
        git("add", "--all", "--force")
        git("commit", "--quiet", "--message=Start")
        command = ["run", _SLUG, "--pipeline-file=pipeline.yaml", "--message=Check the gate."]
        done = subprocess.run(
            [sys.executable, "-P", "-m", "gauntlet", *command],
            cwd=self._root,
            env={k: v for k, v in os.environ.items() if k.startswith(_KEPT_VARIABLES)} | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        if run := Project(self._root, self._project.plugins).find_run(_SLUG):
            return run
        raise GauntletError(done.stderr.decode(errors="replace").removeprefix("error: "))

    def _profile_config(self, mock: MockModelProfile) -> dict[str, Any]:
        """The profile's config for the run. Of `env` only PATH is kept, to avoid real providers."""
        profile = self._profile
        left_out = ("skills", "mcp_servers", "effort", "max_turns", "budget_usd")
        path = {"PATH": profile.env["PATH"]} if "PATH" in profile.env else {}
        return {
            **{key: value for key, value in unstructure(profile).items() if key not in left_out},
            **mock.keys,
            "env": path | mock.keys.get("env", {}),
            "executable": profile.program(self._project.root),
            "step_timeout_s": _TIMEOUT_S,
        }
