"""A temporary project in which tests run the `gauntlet` command."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import chdir
from pathlib import Path
from typing import Any, Self

import attrs
from click.testing import CliRunner

from gauntlet import Git, Plugins, Project, Run, root_command, write_text

SLUG = "feature"


@attrs.frozen
class Result:
    """The exit code and output of a command."""

    exit_code: int
    stdout: str
    stderr: str


class Scratch:
    """A git repository on `main` with one commit, a config, and a PRD for the slug `feature`.

    Plugins that you add to the dict `plugins` are loaded with the installed ones.
    """

    def __init__(self, root: Path) -> None:
        self.root: Path = root.resolve()
        self.git: Git = Git(self.root)
        self.plugins: dict[str, object] = {}
        self._config: dict[str, Any] = {}
        self._processes: list[subprocess.Popen[str]] = []
        self.write("README.md", "A scratch project.\n")
        self.git("init", "--quiet", "--initial-branch=main", "--template=")
        with (self.root / ".git" / "config").open("a", encoding="utf-8") as git_config:
            git_config.write("[user]\nname = Tester\nemail = tester@example.com\n")
        self.commit()
        self.configure(base_branch="main", run_root=".gauntlet/runs", asset_root=".gauntlet")
        self.write(f".gauntlet/runs/{SLUG}/prd.md", "# A feature\n\nFR-1: It works.\n")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            with process:
                process.terminate()

    def write(self, name: str, content: object) -> Path:
        """Write the file `name` and return its path. Content other than text is written as JSON."""
        text = content if isinstance(content, str) else json.dumps(content, indent=2)
        write_text(self.root / name, text)
        return self.root / name

    def commit(self, message: str = "Add files") -> None:
        """Commit all files."""
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", message)

    def configure(self, **keys: Any) -> None:
        """Set top-level keys of the config, and keep the others."""
        self._config |= keys
        self.write(".gauntlet/config.yaml", self._config)

    def pipeline(self, *steps: Mapping[str, Any], **keys: Any) -> None:
        """Replace the `standard` pipeline: with one stage of `steps`, or with `stages=[...]`."""
        pipeline = {"name": "standard", "stages": [{"id": "only", "steps": steps}]} | keys
        self.write(".gauntlet/pipelines/standard.yaml", pipeline)

    def cli(self, *args: str, cwd: Path | None = None) -> Result:
        """Run `gauntlet ARGS` in this process. An unexpected exception is raised to the test."""
        with chdir(cwd or self.root):
            result = CliRunner().invoke(
                root_command, args, obj=Plugins(self.plugins), catch_exceptions=False
            )
        return Result(result.exit_code, result.stdout, result.stderr)

    def spawn(self, *args: str) -> subprocess.Popen[str]:
        """Start `gauntlet ARGS` as a subprocess, with only the installed plugins.

        Both output streams go to its `stdout` pipe. It is terminated when the test ends.
        """
        process = subprocess.Popen(
            [sys.executable, "-m", "gauntlet", *args],
            cwd=self.root,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self._processes.append(process)
        return process

    def run(self, slug: str = SLUG) -> Run:
        """Load the slug's current run. Raises `GauntletError` if it has none."""
        return Project(self.root, Plugins(self.plugins)).run(slug)

    @staticmethod
    def wait_until(condition: Callable[[], object], timeout_s: float = 60) -> None:
        """Poll until `condition()` is true. Raises `TimeoutError` after `timeout_s`."""
        deadline = time.monotonic() + timeout_s
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError(f"{condition} did not come true")
            time.sleep(0.02)
