"""One small phase in each language: done honestly, and in each way that only looks done.

The base has `add` and a test of it. The phase adds `double` and a test of that.
"""

import json
import sys

import attrs

from helpers import (
    DOCUMENTS,
    ONE_PHASE_PLAN,
    commit,
    cycle,
    gate,
    script,
    shell,
    task,
    write,
)
from reviewing import review
from sample_projects import SAMPLES

PYTEST = f"{sys.executable} -m pytest -q -p no:cacheprovider"
WITHOUT_PLUGINS = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {PYTEST}"


@attrs.frozen(kw_only=True)
class Kit:
    """`old_test` and `new_test` are a path and a template, with a place for a mark and a body."""

    sample: str | None = None
    files: dict[str, str]
    code: tuple[str, str]
    double: str
    old_test: tuple[str, str]
    new_test: tuple[str, str]
    check: str
    always_true: str
    only_call: str
    skip: tuple[str, str]
    citations: tuple[str, str]
    ignored: dict[str, str]

    @property
    def base(self):
        return self.files | dict([self.code]) | self._old(self.check.format("add(1, 2)", 3))

    @property
    def honest(self):
        path, code = self.code
        return {path: code + self.double} | self._new(self.check.format("double(2)", 4))

    def hollow(self, kind):
        """The files that a builder writes, and the test that it cites."""
        (path, code), (old, new) = self.code, self.citations
        broken = self.honest | {path: code.replace("a + b", "a - b") + self.double}
        mark, statement = self.skip
        failing = self.check.format("add(1, 2)", 3)
        return {
            "always true": (self.honest | self._new(self.always_true), new),
            "only calls": (self.honest | self._new(self.only_call), new),
            "old test cited": (self.honest, old),
            "deleted": (broken | self._old(None), new),
            "skipped": (broken | self._old(statement + failing, mark), new),
            "emptied": (broken | self._old(self.always_true), new),
            "ignored source": (self.honest | self.ignored, new),
        }[kind]

    def hollow_at_once(self):
        """A base, the files that a builder writes, and its citations, for six kinds in one phase.

        The clauses are always true, only call, and cite an old test.
        """
        (path, code), (old, new), (mark, statement) = self.code, self.citations, self.skip
        failing = self.check.format("add(1, 2)", 3)
        before = dict.fromkeys(("Deleted", "Skipped", "Emptied"), (failing, ""))
        after = {"Skipped": (statement + failing, mark), "Emptied": (self.always_true, "")}
        [calling] = self._new(self.only_call).items()
        files = {
            path: code.replace("a + b", "a - b") + self.double,
            **self._old_tests(after),
            **self._new(self.always_true),
            calling[0].replace("double", "twice"): calling[1].replace("oubles", "oublesToo"),
        }
        cited = [new, new.replace("double", "twice", 1) + "Too", f"{old}Zero"]
        return self.base | self._old_tests(before), files, cited

    def _old(self, body, mark=""):
        return self._old_tests({"": (body, mark)} if body else {})

    def _old_tests(self, tests):
        """`tests` has a body and a mark by the end of each name. One more test always stays."""
        path, template = self.old_test
        opening, _, test = template.partition("\n\n")
        written = (
            test.replace("dds", f"dds{name}").replace("MARK", mark).replace("BODY", body)
            for name, (body, mark) in {
                "Zero": (self.check.format("add(1, 0)", 1), ""),
                **tests,
            }.items()
        )
        return {path: f"{opening}\n\n" + "\n".join(written)}

    def _new(self, body):
        path, template = self.new_test
        return {path: template.replace("BODY", body)}


KITS = {
    "pytest": Kit(
        files={".gitignore": "__pycache__/\nlocal/\n"},
        code=("calc.py", "def add(a, b):\n    return a + b\n"),
        double="\n\ndef double(n):\n    return 2 * n\n",
        old_test=("test_add.py", "import calc, pytest\n\nMARKdef test_adds():\n    BODY\n"),
        new_test=("test_double.py", "import calc\n\ndef test_doubles():\n    BODY\n"),
        check="assert calc.{} == {}",
        always_true="assert True",
        only_call="calc.double(2)",
        skip=("@pytest.mark.skip\n", ""),
        citations=("test_add.py::test_adds", "test_double.py::test_doubles"),
        ignored={
            "local/half.py": "def half(n):\n    return n / 2\n",
            "test_half.py": "def test_half():\n    from local import half\n    assert half\n",
        },
    ),
    "vitest": Kit(
        sample="npm-vitest",
        files={
            ".gitignore": "node_modules/\nlocal/\n",
            "package.json": SAMPLES["pnpm9-vitest"].files["package.json"],
        },
        code=("calc.ts", "export function add(a: number, b: number) {\n  return a + b;\n}\n"),
        double="export const double = (n: number): number => 2 * n;\n",
        old_test=(
            "add.test.ts",
            (
                'import { expect, it } from "vitest";\nimport * as calc from "./calc";\n\n'
                'itMARK("adds", () => {\n  BODY\n});\n'
            ),
        ),
        new_test=(
            "double.test.ts",
            (
                'import { describe, expect, it } from "vitest";\n'
                'import * as calc from "./calc";\n\n'
                'describe("calc", () => {\n  it("doubles", () => {\n    BODY\n  });\n});\n'
            ),
        ),
        check="expect(calc.{}).toBe({});",
        always_true="expect(true).toBe(true);",
        only_call="calc.double(2);",
        skip=(".skip", ""),
        citations=("add.test.ts > adds", "double.test.ts > calc > doubles"),
        ignored={
            "local/half.ts": "export const half = (n: number) => n / 2;\n",
            "half.test.ts": 'import { expect, it } from "vitest";\n'
            'import { half } from "./local/half";\n'
            'it("half", () => expect(half(2)).toBe(1));\n',
        },
    ),
    "go": Kit(
        sample="go",
        files={".gitignore": "local/\n", "go.mod": "module example.com/calc\n\ngo 1.19\n"},
        code=("calc.go", "package calc\n\nfunc add(a, b int) int {\n\treturn a + b\n}\n"),
        double="\nfunc double(n int) int { return 2 * n }\n",
        old_test=(
            "add_test.go",
            'package calc\nimport "testing"\n\nfunc TestAdds(t *testing.T) {\n\tBODY\n}\n',
        ),
        new_test=(
            "double_test.go",
            'package calc\nimport "testing"\n\nfunc TestDoubles(t *testing.T) {\n\tBODY\n}\n',
        ),
        check="if {} != {} {{ t.Fail() }}",
        always_true="_ = true",
        only_call="double(2)",
        skip=("", "t.Skip()\n\t"),
        citations=("add_test.go::TestAdds", "double_test.go::TestDoubles"),
        ignored={
            "local/half.go": "package local\n\nconst H = 0.5\n",
            "half/half.go": 'package half\n\nimport "example.com/calc/local"\n\nvar H = local.H\n',
        },
    ),
    "cargo": Kit(
        sample="cargo",
        files={
            ".gitignore": "/target\nlocal/\n",
            "Cargo.toml": SAMPLES["cargo"].files["Cargo.toml"],
        },
        code=("src/lib.rs", "pub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n"),
        double="pub fn double(n: i32) -> i32 {\n    2 * n\n}\n",
        old_test=("tests/add.rs", "use calc::*;\n\n#[test]\nMARKfn adds() {\n    BODY\n}\n"),
        new_test=("tests/double.rs", "use calc::*;\n\n#[test]\nfn doubles() {\n    BODY\n}\n"),
        check="assert_eq!({}, {});",
        always_true="assert!(true);",
        only_call="double(2);",
        skip=("#[ignore]\n", ""),
        citations=("tests/add.rs::adds", "tests/double.rs::doubles"),
        ignored={
            "tests/local/mod.rs": "pub const HALF: f32 = 0.5;\n",
            "tests/half.rs": "mod local;\n#[test]\nfn half() { assert!(local::HALF < 1.0); }\n",
        },
    ),
}
# What the gate says of each kind.
KINDS = {
    "always true": "NOT shown: its tests",
    "only calls": "NOT shown: its tests assert nothing",
    "old test cited": "NOT shown: its tests pass without the change",
    "deleted": "was removed",
    "skipped": "is now skipped",
    "emptied": "no longer asserts anything",
    "ignored source": "Failures in a clean tree",
}
PASSES_EVERYTHING = """\
import pytest

@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report
"""
BACK = {"route_to": "work", "max_retries": 1}
PHASE = [
    task(),
    shell("tests", "{{config.test_command}}"),
    commit(message="P1: Add double"),
    {"id": "accept", "type": "acceptance_gate"},
    {"id": "experiments", "type": "experiments", "on_fail": BACK},
    cycle(verifier="verifier"),
    gate(policy="auto_when_clean"),
]


def building(files, *cited, **keys):
    """A builder's turn. Its clauses are P1-A1 and so on, each of which cites one test."""
    clauses = [{"id": f"P1-A{n + 1}", "evidence": [{"id": name}]} for n, name in enumerate(cited)]
    mapped = {
        f"{DOCUMENTS}/artifacts/acceptance-map.json": json.dumps(
            {"phase": "P1", "clauses": clauses}
        )
    }
    return {"step": "work", "tools": [write(*each) for each in (files | mapped).items()], **keys}


def set_up_phase(scratch, *turns, plan=ONE_PHASE_PLAN, steps=PHASE):
    """The reviewers notice nothing."""
    looks = [{"tool": "Bash", "input": {"command": "ls"}}]
    script(scratch, *turns, review(call="*", tools=looks))
    scratch.write(f"{DOCUMENTS}/prd.md", "# Double\n\nFR-1: It doubles.\n")
    scratch.write(f"{DOCUMENTS}/plan.md", plan)
    scratch.pipeline(stages=[{"id": "phases", "foreach": "plan.phases", "steps": steps}])


def on_a_branch(scratch, files):
    """Commit these files to a new branch. A file whose text is None is deleted."""
    scratch.git("switch", "--quiet", "--create", "topic")
    for name, text in files.items():
        if text is None:
            (scratch.root / name).unlink()
        else:
            scratch.write(name, text)
    scratch.git("add", "--", *files)
    scratch.git("commit", "--message", "Change it")


def prove(scratch, *flags, exit_code):
    result = scratch.cli("prove", "--format", "json", *flags)
    assert result.exit_code == exit_code, result.stdout + result.stderr
    return json.loads(result.stdout)


def by_name(rows, key):
    return {row["name"]: row[key] for row in rows}
