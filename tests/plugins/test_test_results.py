"""Reading what test runners leave, and finding a test by the names that people give it."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import attrs
import pytest
from hypothesis import given, strategies as st

import gauntlet
from gauntlet.test_results import Report, Result, run_tests
from helpers import assert_refused, drive, shell
from real_agents import need

PYTEST = f"{shlex.quote(sys.executable)} -m pytest -q -p no:cacheprovider"


@pytest.fixture
def ran(scratch):
    """Commit some files, and run a command on them from a plugin's step."""
    runs = []

    @attrs.frozen(kw_only=True)
    class Probe(gauntlet.Step):
        def execute(self, ctx):
            runs.append(run_tests(ctx, ctx.config.values["test_command"]))
            return gauntlet.Done("ran")

    class Plugin:
        @gauntlet.hookimpl
        def gauntlet_step_types(self):
            return {"probe": Probe}

    def run(command, files, **keys):
        for name, content in files.items():
            path = scratch.write(name, "")
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        scratch.commit()
        scratch.plugins["probe"] = Plugin()
        scratch.configure(test_command=command, **keys)
        scratch.pipeline({"id": "probe", "type": "probe"})
        drive(scratch, "run", to="done")
        return runs[0]

    return run


def assert_outcomes(scratch, run, expected):
    """`expected` gives, for each citation, the outcomes of the tests that it finds."""
    report = Report(run.results, scratch.root)
    found = {
        name: " ".join(sorted({test.outcome for test in report.find(name)})) for name in expected
    }
    assert found == expected
    assert all(result in report.find(result.id) for result in run.results)


def failed(run):
    return sorted(result.id for result in run.results if result.outcome == "failed")


def go_events(package, *steps):
    keys = ("Action", "Test", "Output")
    events = (dict(zip(keys, step, strict=False), Package=package) for step in steps)
    return "".join(json.dumps({k: v for k, v in event.items() if v}) + "\n" for event in events)


GO_OUTPUT = (
    "go: downloading example.com/other v1.0.0\n"
    + go_events(
        "example.com/go-human",
        ("run", "TestPercent"),
        ("run", "TestPercent/zero_total"),
        ("output", "TestPercent/zero_total", "chatter\n"),
        ("pass", "TestPercent/zero_total"),
        ("pass", "TestPercent"),
        ("skip", "TestLater"),
        ("fail", "TestFlaky"),
        ("pass", "TestFlaky"),
        ("fail",),
    )
    + go_events(
        "example.com/go-human/english",
        ("run", "TestPercent"),
        ("output", "TestPercent", "    words_test.go:3: got 2\n"),
        ("fail", "TestPercent"),
        ("run", "TestExits"),
        ("fail",),
    )
    + go_events("example.com/go-human/broken", ("fail",))
    + go_events("example.com/go-human/untested", ("skip",))
)


def test_go_events_are_read_from_the_output(scratch, ran):
    files = {
        "events": GO_OUTPUT,
        "go.mod": "module example.com/go-human\r\n",
        "percent_test.go": "package human\n\nfunc TestPercent(t *testing.T) {}\n",
        "other_test.go": "package human\n",
        "english/words_test.go": "package english\n\nfunc TestPercent(t *testing.T) {}\n",
    }

    run = ran("cat events", files)

    expected = {
        "percent_test.go::TestPercent": "passed",
        "./percent_test.go:TestPercent": "passed",
        "human.TestPercent": "passed",
        "example.com/go-human.TestPercent": "passed",
        "TestPercent/zero total": "passed",
        "percent_test.go::TestPercent/zero_total": "passed",
        "english/words_test.go::TestPercent": "failed",
        "TestPercent": "failed passed",
        "TestLater": "skipped",
        "other_test.go::TestPercent": "",
        "TestPercent/one total": "",
    }
    assert_outcomes(scratch, run, expected)
    assert failed(run) == [
        "example.com/go-human/broken::(the package)",
        "example.com/go-human/english::TestExits",
        "example.com/go-human/english::TestPercent",
        "example.com/go-human::TestFlaky",
    ]
    assert run.process.tail == (GO_OUTPUT.splitlines()[0], "    words_test.go:3: got 2")


RUST = {
    ".gitignore": "target\nCargo.lock\n",
    "Cargo.toml": '[package]\nname = "my-crate"\nversion = "1.0.0"\nedition = "2021"\n',
    "src/lib.rs": """\
mod dot;
mod deep;
/// ```
/// assert_eq!(my_crate::one(), 1);
/// ```
pub fn one() -> i32 { 1 }
/// ```
/// assert_eq!(my_crate::two(), 2);
/// ```
pub fn two() -> i32 { 3 }
#[cfg(test)]
mod tests {
    #[test] fn test2() { println!("test fake ... ok"); panic!() }
    #[test] #[should_panic] fn panics() { panic!() }
    #[test] #[ignore = "slow"] fn later() {}
    #[test] fn noisy() { std::process::Command::new("printf").arg("hi").status().unwrap(); }
}
""",
    "src/dot.rs": "#[cfg(test)] mod tests { #[test] fn test2() {} }\n",
    "src/deep/mod.rs": "#[test] fn inner() {}\n",
    "tests/api.rs": "#[test] fn works() {}\n",
    "tests/crash.rs": "#[test] fn aborts() { std::process::abort() }\n",
}
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", Path.home() / ".rustup")


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["", "--color always -- --color always --test-threads 1"])
def test_cargos_own_output_is_read(scratch, ran, monkeypatch, flags):
    need(shutil.which("cargo"), "cargo")
    monkeypatch.setenv("RUSTUP_HOME", str(RUSTUP_HOME))

    run = ran(f"cargo test --offline --no-fail-fast {flags}", RUST)

    expected = {
        "src/dot.rs::tests::test2": "passed",
        "src/dot.rs::test2": "passed",
        "dot::tests::test2": "passed",
        "crate::dot::tests::test2": "passed",
        "my_crate::dot::tests::test2": "passed",
        "src/lib.rs::tests::test2": "failed",
        "src/deep/mod.rs::inner": "passed",
        "tests/api.rs::works": "passed",
        "tests::panics": "passed",
        "noisy": "passed",
        "later": "skipped",
        "src/lib.rs - one (line 3)": "passed",
        "src/lib.rs - one": "passed",
        "src/lib.rs - two": "failed",
        "fake": "",
        "src/other.rs::tests::test2": "",
    }
    assert_outcomes(scratch, run, expected)
    assert [name for name in failed(run) if name != "crash::aborts"] == [
        "crash::(the program)",
        "my_crate::tests::test2",
        "src/lib.rs - two (line 7)",
    ]


def junit(suite, *cases):
    tags = (f'<testcase classname="{c}" name="{n}">{"".join(i)}</testcase>' for c, n, *i in cases)
    return f'<testsuite name="{suite}">{"".join(tags)}</testsuite>'


def test_the_reports_of_surefire_and_gradle_are_all_read(scratch, ran):
    files = {
        "surefire": junit(
            "com.acme.CalcTest",
            ("com.acme.CalcTest", "halves(int, int)[1]"),
            ("com.acme.CalcTest", "halves(int, int)[2]", "<failure/>"),
            ("com.acme.CalcTest", "doubles[0: n=1.5]"),
            ("com.acme.CalcTest", "triples{int}[1]"),
            ("com.acme.CalcTest", "retried", "<flakyFailure/>"),
        ),
        "gradle": junit(
            "Sums", ("com.acme.SumTest", "adds()"), ("com.acme.SumTest$Empty", "is zero()")
        ),
    }
    command = "mkdir -p a/out b/out; cp surefire a/out/TEST-a.xml; cp gradle b/out/TEST-b.xml"

    run = ran(command, files, junit_report="**/out/TEST-*.xml")

    expected = {
        "adds": "passed",
        "SumTest.adds()": "passed",
        "com.acme.SumTest#adds": "passed",
        "b/src/test/java/com/acme/SumTest.java::adds": "passed",
        "SumTest.java::SumTest::adds": "passed",
        "SumTest.Empty.`is zero`": "passed",
        "SumTest.Empty.`is zero`()": "passed",
        "CalcTest#halves": "failed passed",
        "CalcTest#halves(int, int)": "failed passed",
        "CalcTest#halves[1]": "passed",
        "CalcTest#halves[3]": "",
        "doubles": "passed",
        "triples": "passed",
        "CalcTest.retried()": "passed",
        "CalcTest#adds": "",
    }
    assert_outcomes(scratch, run, expected)


def test_each_part_of_a_repository_has_its_own_report(scratch, ran):
    files = {
        "api/tests/test_a.py": "def test_it(): pass\n",
        "worker/tests/test_a.py": "def test_it(): assert False\n",
        "vitest": junit(
            "src/cart.test.ts",
            ("src/cart.test.ts", "cart &gt; when new &gt; is empty"),
            ("src/cart.test.ts", "cart &gt; costs 1.50", "<failure/>"),
        ),
        "web/src/other.test.ts": "it('is empty')",
    }
    command = f"(cd api; {PYTEST}); (cd worker; {PYTEST}); cp vitest $GAUNTLET_JUNIT_REPORT.web"

    run = ran(command, files)

    expected = {
        "api/tests/test_a.py::test_it": "passed",
        "worker/tests/test_a.py::test_it": "failed",
        "tests/test_a.py::test_it": "failed passed",
        "is empty": "passed",
        "cart when new is empty": "passed",
        "cart.test.ts > is empty": "passed",
        "web/src/cart.test.ts::is empty": "passed",
        "web/src/cart.test.ts > cart > when new > is empty": "passed",
        "costs 1.50": "failed",
        "50": "",
        "empty": "",
        "shelf > is empty": "",
        "web/src/other.test.ts > is empty": "",
    }
    assert_outcomes(scratch, run, expected)


def test_jest_is_read_from_its_own_json_and_from_jest_junit(scratch, ran):
    tests = [
        {"ancestorTitles": ["calc"], "title": "doubles", "status": "passed"},
        {"ancestorTitles": [], "title": "later", "status": "todo"},
    ]
    suites = [
        {"name": "TREE/calc.test.js", "status": "passed", "assertionResults": tests},
        {"name": "TREE/broken.test.js", "status": "failed", "assertionResults": []},
    ]
    files = {
        "json": json.dumps({"testResults": suites}),
        "xml": junit("cart", ("cart when new is empty", "cart when new is empty")),
        "cart.test.js": "it('is empty')",
    }
    command = (
        'sed "s|TREE|$(pwd -P)|g" json > $GAUNTLET_JUNIT_REPORT; cp xml $GAUNTLET_JUNIT_REPORT.b'
    )

    run = ran(command, files)

    expected = {
        "calc.test.js > calc > doubles": "passed",
        "calc doubles": "passed",
        "later": "skipped",
        "cart > when new > is empty": "passed",
        "cart.test.js > cart > when new > is empty": "passed",
        "json.test.js > cart > when new > is empty": "",
    }
    assert_outcomes(scratch, run, expected)
    assert failed(run) == ["broken.test.js::(the file)"]


PLAIN = junit("s", ("c", "née"), ("c", "bad", "<failure>red</failure>"))
DECLARED = '<?xml version="1.0" encoding="{}"?>\r\n' + PLAIN


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.replace("red", "\x1b[31mred\x1b[0m\x00\x08").replace("née", "\x1b[1mnée\x1b[22m"),
        PLAIN.replace("red", "&#27;[31mred&#x0;&#8;").replace("née", "&#x1B;[1mnée"),
        PLAIN.encode().replace(b"red", b"\xff"),
        "\ufeff\r\n" + DECLARED.format("UTF-8"),
        DECLARED.format("ISO-8859-1").encode("latin-1"),
        DECLARED.format("UTF-16").encode("utf-16"),
    ],
    ids=["colours", "escaped colours", "bad byte", "byte order mark", "latin-1", "utf-16"],
)
def test_a_report_reads_the_same_however_it_was_written(ran, content):
    run = ran("cp report $GAUNTLET_JUNIT_REPORT", {"report": content})

    outcomes = {result.id: result.outcome for result in run.results}
    assert outcomes == {"c::née": "passed", "c::bad": "failed"}


@pytest.mark.parametrize("content", ["<testsuite>", "{}", '{"testResults": [1]}', "ok 1 - a"])
def test_a_report_that_cannot_be_read_is_named(ran, content):
    run = ran("cp report $GAUNTLET_JUNIT_REPORT", {"report": content})

    assert run.unreadable.startswith("junit.xml is neither JUnit XML nor Jest's JSON")


def test_a_committed_report_is_neither_read_nor_deleted(scratch, ran):
    run = ran("test -e old.xml", {"old.xml": PLAIN}, junit_report="*.xml")

    assert (run.process.exit_code, run.results) == (0, [])


@pytest.mark.parametrize("pattern", ["../*.xml", "/tmp/a.xml", "out/**.xml", "."])
def test_a_bad_report_pattern_is_refused(scratch, pattern):
    scratch.configure(junit_report=pattern)
    scratch.pipeline(shell("a"))

    assert_refused(scratch.cli("validate"), "config.yaml", "junit_report", pattern)


NAMES = st.lists(
    st.sampled_from([*"ab /.:#$[]()`>", "::", " > ", ".py", ".js", "é"]), max_size=6
).map(lambda parts: f"x{''.join(parts)}y")


@given(NAMES, st.lists(NAMES, max_size=2), st.lists(NAMES, max_size=2), st.text())
def test_any_test_is_found_by_its_id_and_offered_for_a_miss(name, owners, groups, miss):
    result = Result(name, "passed", owners, groups)
    report = Report([result], Path(__file__).parent)

    assert report.find(result.id) == report.find(name) == [result]
    assert report.find(f"{miss}z") == []
    assert report.nearest(miss) == [result.id]
