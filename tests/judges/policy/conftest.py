from pathlib import Path

import attrs
import pytest

import gauntlet

REPO = gauntlet.Scope(root=Path("/repo"), protected=(Path("/repo/.gauntlet"),), step="implement")


@attrs.frozen
class Bench:
    """Puts calls to a rung. A call is a shell command, or a tool's name and its input."""

    rung: gauntlet.Rung
    scope: gauntlet.Scope

    def verdict(self, call, cwd=None, /, **tool_input):
        tool, tool_input = (call, tool_input) if tool_input else ("Bash", {"command": call})
        return self.rung.judge(
            gauntlet.ToolCall(
                tool=tool, input=tool_input, cwd=cwd or self.scope.root, scope=self.scope
            )
        )

    def says(self, call, cwd=None, /, **tool_input):
        verdict = self.verdict(call, cwd, **tool_input)
        return "ask" if verdict is None else "allow" if verdict.allow else "deny"

    def within(self, **changes):
        return Bench(self.rung, attrs.evolve(self.scope, **changes))


@pytest.fixture(scope="session")
def make_bench(tmp_path_factory):
    plugins = gauntlet.Plugins()

    def make(policy=None, *, home="/home/dev", scope=REPO, config=""):
        root = tmp_path_factory.mktemp("project")
        (root / ".gauntlet").mkdir()
        (root / ".gauntlet/config.yaml").write_text(f"asset_root: .gauntlet\n{config}")
        if policy is not None:
            (root / ".gauntlet/policy.yaml").write_bytes(policy.encode())
        project = gauntlet.Project(root, plugins)
        with project.judge() as judge:
            return Bench(judge.rungs["policy"], attrs.evolve(scope, home=Path(home)))

    return make


@pytest.fixture(scope="session")
def bench(make_bench):
    return make_bench()


@pytest.fixture(scope="session")
def commands():
    """The rows of commands.txt by their label."""
    rows = {"allow": [], "deny": [], "not allowed": [], "allow if confined": []}
    for line in Path(__file__).with_name("commands.txt").read_text(encoding="utf-8").split("\n"):
        label = line[1:].partition(":")[0]
        if line.startswith("[") and label in rows:
            section = rows[label]
        elif line and not line.startswith("# "):
            section.append(line.replace("⏎", "\n"))
    return rows
