"""Schemas for editors, and completion for shells."""

import json
import os
import subprocess
import sys
from pathlib import Path

import attrs
import pytest
from jsonschema import Draft7Validator

import gauntlet
from helpers import assert_refused, examples, shell


def mistakes(scratch, name, data):
    schema = json.loads(scratch.cli("schema", name).stdout)
    Draft7Validator.check_schema(schema)
    return [error.message for error in Draft7Validator(schema).iter_errors(data)]


def test_what_gauntlet_ships_fits_its_schemas(scratch):
    (scratch.root / ".gauntlet/config.yaml").unlink()
    scratch.cli("init")
    built_in = gauntlet.Project(scratch.root).assets.built_in()
    files = [("pipeline", path) for name, path in built_in.items() if name.startswith("pipelines")]
    files += [
        ("config", scratch.root / ".gauntlet/config.yaml"),
        ("policy", built_in["policy.yaml"]),
    ]
    files += [("eval", scratch.write("case.yaml", examples("evals.md", "yaml")[0]))]

    for name, path in files:
        assert mistakes(scratch, name, gauntlet.YamlNode.load(path).value) == []


@pytest.mark.parametrize(
    ("name", "data", "mistake"),
    [
        ("config", {"agents": {"a": {"adapter": "codex", "modle": "x"}}}, "'modle' was unexpected"),
        ("pipeline", {"name": "a", "stages": [{"id": "a", "steps": [shell("a", 1)]}]}, "1 is not"),
        ("policy", {"deny": [{}]}, "'name' is a required"),
        ("eval", {"task": "a", "presets": [{"id": "a", "runs": "3"}]}, "'3' is not"),
    ],
)
def test_a_schema_finds_a_mistake(scratch, name, data, mistake):
    (found,) = mistakes(scratch, name, data)

    assert mistake in found


def test_a_schema_knows_the_installed_plugins(scratch):
    @attrs.frozen(kw_only=True)
    class Deploy(gauntlet.Step):
        region: str

    class Plugin:
        @gauntlet.hookimpl
        def gauntlet_step_types(self):
            return {"deploy": Deploy}

    scratch.plugins["acme"] = Plugin()
    pipeline = {"name": "a", "stages": [{"id": "a", "steps": [{"id": "a", "type": "deploy"}]}]}

    assert mistakes(scratch, "pipeline", pipeline) == ["'region' is a required property"]
    assert_refused(scratch.cli("schema", "polcy"), "'policy'")


@pytest.mark.parametrize(("typed", "offered"), [("appr", "approve"), ("run fe", "feature")])
def test_bash_completes_verbs_and_slugs(scratch, typed, offered):
    session = f"""
        eval "$(gauntlet completion bash)"
        COMP_WORDS=(gauntlet {typed}); COMP_CWORD={len(typed.split())}
        _gauntlet_completion gauntlet; echo "${{COMPREPLY[@]}}"
    """
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    printed = subprocess.check_output(["bash", "-c", session], cwd=scratch.root, text=True)

    assert printed.split() == [offered]
