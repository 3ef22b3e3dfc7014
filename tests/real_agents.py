"""Profiles that point the real CLIs and LiteLLM at a scripted model server, with dummy keys."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from gauntlet import Plugins, structure
from gauntlet.testing import Call, Say

IN_CI = bool(os.environ.get("CI"))


def need(found, what):
    if not found:
        (pytest.fail if IN_CI else pytest.skip)(f"this test needs {what}")
    return found


class Claude:
    name = "claude"

    @staticmethod
    def profile(executable, server):
        env = {
            "ANTHROPIC_API_KEY": "dummy-anthropic-key",
            "ANTHROPIC_BASE_URL": server.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }
        return {"adapter": "claude-code", "model": "sonnet", "executable": executable, "env": env}

    @staticmethod
    def shell(command):
        return Call("Bash", {"command": command})

    @staticmethod
    def write(name, text):
        return Call("Write", {"file_path": name, "content": text})

    @staticmethod
    def mcp(server, tool):
        return Call(f"mcp__{server}__{tool}", {})

    @staticmethod
    def structured(value):
        return Call("StructuredOutput", value)


class Codex:
    name = "codex"

    @staticmethod
    def profile(executable, server):
        """The provider is in the user's own config, as it is for someone with a gateway."""
        config = Path.home() / ".codex" / "config.toml"
        config.parent.mkdir(exist_ok=True)
        config.write_text(
            "analytics.enabled = false\nfeedback.enabled = false\n"
            'model_provider = "local"\n[model_providers.local]\nname = "local"\n'
            f'base_url = "{server.url}/v1"\nwire_api = "responses"\n'
            'experimental_bearer_token = "dummy-gateway-token"\n'
            "request_max_retries = 0\nstream_max_retries = 0\n"
        )
        # A sandbox that is killed leaves empty folders in each place that it could write.
        quiet = ["-c", "sandbox_workspace_write.exclude_slash_tmp=true"]
        quiet += ["-c", "sandbox_workspace_write.exclude_tmpdir_env_var=true"]
        return {
            "adapter": "codex",
            "model": "gpt-5.5",
            "executable": executable,
            "base_flags": quiet,
        }

    @staticmethod
    def shell(command):
        return Call("exec_command", {"cmd": command})

    @staticmethod
    def write(name, text):
        added = "".join(f"+{line}\n" for line in text.splitlines())
        return Call("apply_patch", f"*** Begin Patch\n*** Add File: {name}\n{added}*** End Patch\n")

    @staticmethod
    def mcp(server, tool):
        return Call(tool, {}, namespace=f"mcp__{server.replace('-', '_')}")

    @staticmethod
    def structured(value):
        return Say(json.dumps(value))


def api_profile(server, **keys):
    os.environ["OPENAI_API_KEY"] = "dummy-openai-key"
    return {"adapter": "api", "model": "gpt-5-mini", "api_base": f"{server.url}/v1", **keys}


class AcpAgent:
    """A real agent behind the `acp` adapter. Its settings are in the folders of a new user."""

    def __init__(self, name, shell, write):
        self.name, self._shell, self._write = name, shell, write

    def profile(self, server):
        folder = Path(__file__).parents[1] / ".toolchains" / "acp" / "node_modules" / ".bin"
        found = shutil.which(self.name, path=folder)
        program = need(found, f"{self.name}, which `make toolchains` fetches with npm")
        keys = {"adapter": "acp", "agent": self.name, "executable": program}
        settings = Path(tempfile.mkdtemp(dir=Path.home()))
        adapter = structure(keys, Plugins().adapters()["acp"])
        return keys | dict(adapter.rehearsal(server.url, settings).keys)

    def shell(self, command):
        return Call(self._shell, {"command": command, "description": "Run it"})

    def write(self, path, text):
        tool, path_key, text_key = self._write
        return Call(tool, {path_key: str(path), text_key: text})

    @staticmethod
    def structured(value):
        return Say(json.dumps(value))


GEMINI = AcpAgent("gemini", "run_shell_command", ("write_file", "file_path", "content"))
QWEN = AcpAgent("qwen", "run_shell_command", ("write_file", "file_path", "content"))
OPENCODE = AcpAgent("opencode", "bash", ("write", "filePath", "content"))
COPILOT = AcpAgent("copilot", "bash", ("create", "path", "file_text"))
