"""The manual agrees with the product."""

import json
import re
from pathlib import Path
from types import ModuleType

import pytest

import gauntlet
import public_api
from helpers import examples, script

ROOT = Path(__file__).parents[1]
FORMATS = ("config", "pipeline", "policy", "eval")
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_api_page_is_what_the_code_has():
    """Run `make api` if this fails. tests/released checks that nothing was removed."""
    assert (ROOT / "docs/api.md").read_text() == public_api.page()


def test_every_hook_has_a_docstring():
    assert [name for name, spec in public_api.hooks().items() if not spec.__doc__] == []


def test_every_key_of_the_config_and_of_a_step_is_documented(scratch):
    def keys(schema):
        if isinstance(schema, dict):
            named = schema.get("properties", {}).items()
            yield from (key for key, value in named if "deprecationMessage" not in value)
        for child in schema.values() if isinstance(schema, dict) else schema:
            yield from keys(child) if isinstance(child, dict | list) else ()

    schemas = [json.loads(scratch.cli("schema", name).stdout) for name in FORMATS]
    prose = "".join(page.read_text() for page in PAGES if page.name not in ("api.md", "hooks.md"))
    words = set(re.findall(r"\w+", prose))

    # `gauntlet review` writes this key into its own pipeline.
    assert set(keys(schemas)) - words == {"tip"}


def test_the_example_pipeline_and_script_load(scratch):
    script(scratch)
    scratch.write(".gauntlet/script.yaml", examples("configuration.md", "yaml")[-1])
    scratch.write("quick.yaml", examples("pipelines.md", "yaml")[0])

    assert (
        scratch.cli("validate", "quick.yaml").stdout == "ok: pipeline small, 5 steps\nok: config\n"
    )


def test_every_verb_and_flag_is_documented():
    manual = "".join(page.read_text() for page in PAGES)

    for verb, command in gauntlet.Plugins().commands().items():
        assert f"`{verb}" in (ROOT / "docs/commands.md").read_text()
        params = [
            p for c in (command, *getattr(command, "commands", {}).values()) for p in c.params
        ]
        flags = [p.opts[-1] for p in params if not getattr(p, "hidden", True)]
        assert [flag for flag in flags if flag not in manual] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / (target or page.name)).read_text(errors="replace")
        headings = [re.sub(r"[^\w -]", "", h).lower() for h in re.findall(r"(?m)^#+ (.*)", text)]
        assert not anchor or anchor in [heading.replace(" ", "-") for heading in headings]


def test_the_example_rung_denies_what_it_says(scratch):
    plugin = ModuleType("acme")
    exec(examples("judge.md", "python")[0], vars(plugin))
    scratch.plugins["acme"] = plugin
    scratch.configure(judge={"required": ["acme"]})

    result = scratch.cli("judge", "check", "--tool", "Write", "src/legacy/a.py")

    assert result.stdout.startswith("deny: legacy/ is off limits")
