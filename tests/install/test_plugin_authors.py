"""The tutorial and the example plugins, as a stranger would install them."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import gauntlet
from helpers import examples
from installing import ROOT

EXAMPLES = ("acme_policy", "changelog", "ntfy", "pi")


@pytest.mark.slow
def test_the_tutorial_works_as_printed(source, tmp_path):
    script = []
    for block in MarkdownIt().parse((ROOT / "docs/first-plugin.md").read_text()):
        if block.info in ("python", "toml"):
            name = block.content.splitlines()[0].removeprefix("# ")
            (tmp_path / name).write_text(block.content)
        elif block.info == "sh":
            script.append(block.content)
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    env = os.environ | {"GAUNTLET": str(source), "PATH": path}

    done = subprocess.run(
        ["sh", "-ec", "".join(script)], cwd=tmp_path, env=env, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stdout + done.stderr
    for promised in examples("first-plugin.md", "text"):
        assert promised.strip() in done.stdout


@pytest.mark.slow
def test_the_examples_pass_their_tests_and_work_together(source, install, find_cli, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(find_cli('pi')).parent}:{os.environ['PATH']}")
    folder = source / "docs/examples"
    use = install("pip", source, *(folder / name for name in EXAMPLES), "pytest")

    options = ("-c", os.devnull, "--rootdir", ".", "-p", "no:cacheprovider", "-v")
    output = use("python", "-m", "pytest", *options, "-p", "gauntlet.testing", cwd=folder)

    assert "test_pi_builds_under_acmes_rules_and_the_owner_hears_of_the_gate PASSED" in output
    assert "skipped" not in output


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_uses_only_the_public_api(name):
    used = set()
    for module in (ROOT / "docs/examples" / name).glob("*/*.py"):
        for node in ast.walk(ast.parse(module.read_text())):
            if isinstance(node, ast.ImportFrom | ast.Import):
                stem = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                used |= {stem + alias.name for alias in node.names}
            elif isinstance(node, ast.Attribute):
                used.add(f"{ast.unparse(node.value)}.{node.attr}")
    ours = {name for name in used if name.startswith("gauntlet")}

    assert "gauntlet.hookimpl" in ours
    assert ours <= {"gauntlet", *(f"gauntlet.{name}" for name in gauntlet.__all__)}
