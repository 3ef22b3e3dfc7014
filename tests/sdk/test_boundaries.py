"""Plugins and the SDK use only what a stranger's plugin may use."""

import ast
from pathlib import Path

import pytest

from public_api import NOT_PROMISED

ROOT = Path(__file__).parents[2]
SDK = ROOT / "sdk/src/gauntlet"
SDK_MODULES = sorted(path.stem for path in SDK.glob("[!_.]*") if path.name != "py.typed")
PLUGIN_FILES = sorted(ROOT.glob("*/*/src/gauntlet_*/**/*.py"))
# The names by which code usually holds an instance, other than the class's name in lower case.
VARIABLES = {"RunState": {"state"}, "ToolGate": {"gate"}, "Git": {"tree", "checkout"}}


def nodes(path):
    return ast.walk(ast.parse(path.read_text()))


def private_imports(path):
    """Yield the dotted names in `gauntlet` that a file imports, if a part starts with `_`."""
    for node in nodes(path):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (prefix + alias.name for alias in node.names)
            yield from (name for name in names if name.startswith("gauntlet.") and "._" in name)


def unpromised_members(path):
    """Yield uses such as `project.store` or `Git(root).snapshot`, found by the receiver's name."""
    for node in nodes(path):
        if not isinstance(node, ast.Attribute):
            continue
        receiver = node.value.func if isinstance(node.value, ast.Call) else node.value
        name = ast.unparse(receiver).rpartition(".")[2].lstrip("_")
        for cls, members in NOT_PROMISED.items():
            if node.attr in members.split() and name in {cls, cls.lower(), *VARIABLES.get(cls, ())}:
                yield f"{path.name}:{node.lineno}: {cls}.{node.attr}"


@pytest.mark.parametrize("module", SDK_MODULES)
def test_the_sdk_imports_no_private_module_but_its_own(module):
    files = [*SDK.glob(f"{module}.py"), *SDK.glob(f"{module}/**/*.py")]

    imported = [name for path in files for name in private_imports(path)]

    assert files
    assert [name for name in imported if not name.startswith(f"gauntlet.{module}.")] == []


def test_no_plugin_imports_a_private_module_of_the_kernel_or_the_sdk():
    assert PLUGIN_FILES
    assert [name for path in PLUGIN_FILES for name in private_imports(path)] == []


def test_no_plugin_uses_a_member_that_is_not_promised():
    assert [use for path in PLUGIN_FILES for use in unpromised_members(path)] == []


def test_the_checks_find_what_they_look_for(tmp_path):
    plugin = tmp_path / "plugin.py"
    plugin.write_text("from gauntlet._cli import main\nctx.run.journal\nGit(root).snapshot()\n")

    assert list(private_imports(plugin)) == ["gauntlet._cli.main"]
    assert sorted(unpromised_members(plugin)) == [
        "plugin.py:2: Run.journal",
        "plugin.py:3: Git.snapshot",
    ]
