"""The manual agrees with the product."""

import re
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest

import gauntlet
from helpers import examples, script

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_example_plugin_passes_its_example_test(tmp_path):
    plugin, test = examples("plugins.md", "python")
    (tmp_path / "gauntlet_changelog.py").write_text(plugin)
    (tmp_path / "test_changelog.py").write_text(test)

    command = [sys.executable, "-m", "pytest", "-p", "gauntlet.testing", "--basetemp", "scratch"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert "1 passed" in done.stdout, done.stdout


def test_the_example_pipeline_and_script_load(scratch):
    script(scratch)
    scratch.write(".gauntlet/script.yaml", examples("configuration.md", "yaml")[-1])
    scratch.write("quick.yaml", examples("pipelines.md", "yaml")[0])

    assert (
        scratch.cli("validate", "quick.yaml").stdout == "ok: pipeline small, 4 steps\nok: config\n"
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
