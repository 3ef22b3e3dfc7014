"""A small project for each toolchain, with the change that a scripted builder makes to it.

Each change adds `double` and a test of it, so the test passes only on the run's own code.
"""

import json
from pathlib import PurePosixPath

import attrs


@attrs.frozen(kw_only=True)
class Sample:
    """`lock` is what its author ran before the first commit. `cited` are the new tests."""

    programs: list[str]
    files: dict[str, str]
    change: dict[str, str]
    cited: list[str]
    lock: str = "true"


def assert_confined(run):
    assert list(run.state.sandboxes.values()) == [True], run.state.sandboxes


_PYPROJECT = """\
[project]
name = "calc"
version = "1.0"
description = "Sums."
requires-python = ">=3.11"
dependencies = []
scripts = {{calc = "calc:main"}}

[build-system]
requires = ["{backend[0]}"]
build-backend = "{backend[1]}"

{development}
"""
_CALC = "def main():\n    print('calc')\n"
_TEST_DOUBLE = """\
import subprocess

import calc


def test_double():
    assert calc.double(2) == 4
    assert subprocess.check_output("calc") == b"calc\\n"
"""
_FLIT = ("flit_core", "flit_core.buildapi")


def _python(programs, development, backend=_FLIT, lock="true"):
    return Sample(
        programs=programs,
        files={
            ".gitignore": "__pycache__/\n",
            "pyproject.toml": _PYPROJECT.format(backend=backend, development=development),
            "src/calc/__init__.py": _CALC,
            "tests/test_main.py": "import calc\n\n\ndef test_main():\n    calc.main()\n",
        },
        change={
            "src/calc/__init__.py": f"{_CALC}\n\ndef double(n):\n    return 2 * n\n",
            "tests/test_double.py": _TEST_DOUBLE,
        },
        cited=["tests/test_double.py::test_double"],
        lock=lock,
    )


_RUNNERS = {
    "vitest": ("3.2.4", {"vite": "6.3.5"}, 'import { describe, expect, it } from "vitest";\n'),
    "jest": ("29.7.0", {}, ""),
}
_LOCKS = {"npm": "npm install --package-lock-only", "pnpm": "pnpm install --lockfile-only"}


def _node(manager, runner, script=None):
    version, beside, imports = _RUNNERS[runner]
    manifest = {
        "name": "calc",
        "scripts": {"test": script or runner, "lint": "node --check calc.cjs"},
        "devDependencies": {runner: version, **beside},
    }
    imports += (
        'import calc from "./calc.cjs";' if imports else 'const calc = require("./calc.cjs");'
    )
    test = '{}\ndescribe("calc", () => it("{}", () => expect(calc.{}).toBe(4)));\n'
    return Sample(
        programs=["node", "npm", manager],
        files={
            ".gitignore": "node_modules/\n",
            "package.json": json.dumps(manifest),
            "calc.cjs": "exports.four = 4;\n",
            "four.test.js": test.format(imports, "has four", "four"),
        },
        change={
            "calc.cjs": "exports.four = 4;\nexports.double = (n) => 2 * n;\n",
            "double.test.js": test.format(imports, "doubles", "double(2)"),
        },
        cited=["double.test.js > calc > doubles", "doubles"],
        lock=_LOCKS[manager.rstrip("0123456789")],
    )


_GO_TEST = """\
package calc

import "testing"

func TestDouble(t *testing.T) {
	t.Run("of two", func(t *testing.T) {
		if Double(2) != 4 {
			t.Fail()
		}
	})
}
"""
_GO = Sample(
    programs=["go"],
    files={
        "go.mod": "module example.com/calc\n\ngo 1.19\n",
        "calc.go": "package calc\n",
        "calc_test.go": 'package calc\n\nimport "testing"\n\nfunc TestOld(t *testing.T) {}\n',
    },
    change={
        "double.go": "package calc\n\nfunc Double(n int) int { return 2 * n }\n",
        "double_test.go": _GO_TEST,
    },
    cited=["double_test.go::TestDouble", "TestDouble/of two"],
)

_RUST = """\
/// ```
/// assert_eq!(calc::double(3), 6);
/// ```
pub fn double(n: i32) -> i32 {
    2 * n
}

#[cfg(test)]
mod tests {
    #[test]
    fn doubles() {
        assert_eq!(super::double(2), 4);
    }
}
"""
_CARGO = Sample(
    programs=["cargo"],
    files={
        ".gitignore": "/target\n",
        "Cargo.toml": '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2021"\n',
        "src/lib.rs": "#[test]\nfn old() {}\n",
    },
    change={"src/lib.rs": "mod sums;\npub use sums::double;\n", "src/sums.rs": _RUST},
    cited=["src/sums.rs::tests::doubles", "src/sums.rs - double", "src/sums.rs - sums::double"],
    lock="cargo generate-lockfile",
)

# The versions are those of Debian's Maven repository.
MAVEN_REPOSITORY = "/usr/share/maven-repo"
_POM = """\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId><artifactId>calc</artifactId><version>1.0</version>
  <properties>
    <maven.compiler.source>11</maven.compiler.source>
    <maven.compiler.target>11</maven.compiler.target>
  </properties>
  <dependencies>
    <dependency>
      <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
    </dependency>
  </dependencies>
</project>
"""
_JAVA_TEST = """\
public class {name}Test {{
    @org.junit.Test
    public void {method}() {{
        org.junit.Assert.assertEquals(4, {value});
    }}
}}
"""
_MAVEN = Sample(
    programs=["mvn", "maven-repository"],
    files={
        ".gitignore": "target/\n",
        ".mvn/maven.config": f"--offline\n-Dmaven.repo.local={MAVEN_REPOSITORY}\n",
        "pom.xml": _POM,
        "src/test/java/OldTest.java": _JAVA_TEST.format(name="Old", method="adds", value="2 + 2"),
    },
    change={
        "src/main/java/Calc.java": "class Calc { static int twice(int n) { return 2 * n; } }\n",
        "src/test/java/CalcTest.java": _JAVA_TEST.format(
            name="Calc", method="doubles", value="Calc.twice(2)"
        ),
    },
    cited=["CalcTest#doubles"],
)


def _side_by_side(**folders):
    def moved(part):
        return {
            str(PurePosixPath(folder, name)): text
            for folder, sample in folders.items()
            for name, text in getattr(sample, part).items()
        }

    return Sample(
        programs=[program for sample in folders.values() for program in sample.programs],
        files=moved("files"),
        change=moved("change"),
        cited=[f"{folder}/{sample.cited[0]}" for folder, sample in folders.items()],
        lock=" && ".join(f"(cd {folder} && {sample.lock})" for folder, sample in folders.items()),
    )


def _workspace():
    """The new test is in one package, and reaches the new code in another through a link."""
    one = _node("pnpm10", "vitest")
    manifest = json.loads(one.files["package.json"])
    app = manifest | {"name": "app", "dependencies": {"calc": "workspace:*"}}

    def linked(test):
        return test.replace("./calc.cjs", "calc/calc.cjs")

    return attrs.evolve(
        one,
        files={
            ".gitignore": "node_modules/\n",
            "package.json": json.dumps({"scripts": {"test": "pnpm -r test"}}),
            "pnpm-workspace.yaml": "packages: ['packages/*']\n",
            "packages/calc/package.json": json.dumps({"name": "calc", "version": "1.0.0"}),
            "packages/calc/calc.cjs": one.files["calc.cjs"],
            "packages/app/package.json": json.dumps(app),
            "packages/app/four.test.js": linked(one.files["four.test.js"]),
        },
        change={
            "packages/calc/calc.cjs": one.change["calc.cjs"],
            "packages/app/double.test.js": linked(one.change["double.test.js"]),
        },
        cited=["packages/app/double.test.js > calc > doubles"],
    )


_UV = _python(["uv"], '[dependency-groups]\ntests = ["pytest"]', lock="uv lock")
SAMPLES = {
    "pip": _python(["python3"], '[project.optional-dependencies]\ntest = ["pytest"]'),
    "uv": _UV,
    "poetry": _python(
        ["poetry"],
        '[tool.poetry.group.dev.dependencies]\npytest = "*"',
        backend=("poetry-core", "poetry.core.masonry.api"),
        lock="poetry lock",
    ),
    "npm-vitest": _node("npm", "vitest", "vitest run && npm run lint"),
    "npm-jest": _node("npm", "jest"),
    "pnpm9-vitest": _node("pnpm9", "vitest"),
    "pnpm9-jest": _node("pnpm9", "jest"),
    "pnpm10-vitest": _node("pnpm10", "vitest", "pnpm lint && vitest run"),
    "pnpm10-jest": _node("pnpm10", "jest"),
    "pnpm-workspace": _workspace(),
    "go": _GO,
    "cargo": _CARGO,
    "maven": _MAVEN,
    "web-and-api": _side_by_side(web=_node("npm", "vitest"), api=_UV),
}
