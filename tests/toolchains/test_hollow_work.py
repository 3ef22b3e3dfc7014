"""The experiments with real toolchains, on the config that `init` writes or with none."""

import re

import attrs
import pytest

from helpers import ONE_PHASE_PLAN, drive
from hollow_work import KINDS, KITS, PHASE, building, by_name, on_a_branch, prove, set_up_phase
from sample_projects import SAMPLES, assert_confined

pytestmark = pytest.mark.slow

OTHERS = [name for name in KITS if name != "pytest"]
# A toolchain is slow to start, so the gaps do not go back to the builder here.
STEPS = [
    {key: value for key, value in step.items() if key != "on_fail"}
    for step in PHASE
    if step["id"] != "tests"
]
THREE_CLAUSES = ONE_PHASE_PLAN.replace(
    "It adds.}", "It adds.}, {id: P1-A2, clause: It doubles.}, {id: P1-A3, clause: It is exact.}"
)


@pytest.mark.parametrize("name", OTHERS)
def test_honest_work_passes(scratch, init_sample, name):
    kit = KITS[name]
    init_sample(SAMPLES[kit.sample], kit.base)
    set_up_phase(scratch, building(kit.honest, kit.citations[1]))

    drive(scratch, "run", to="done")

    assert_confined(scratch.run())
    assert "they fail with double emptied" in scratch.run().state.step("experiments.0").details[1]


@pytest.mark.parametrize("name", OTHERS)
def test_hollow_and_weakened_tests_are_stopped(scratch, init_sample, name):
    base, files, cited = KITS[name].hollow_at_once()
    init_sample(SAMPLES[KITS[name].sample], base)
    set_up_phase(scratch, building(files, *cited), plan=THREE_CLAUSES, steps=STEPS)

    output = drive(scratch, "run", to="parked_gate").stdout

    for number, kind in enumerate(["always true", "only calls", "old test cited"], start=1):
        assert re.search(rf"P1-A{number}\. .*{KINDS[kind]}", output), output
    for kind in ("deleted", "skipped", "emptied"):
        assert re.search(rf"dds{kind.title()} .*{KINDS[kind]}", output), output
    assert "3 old tests weakened" in output.partition("It was not passed automatically:")[2]


@pytest.mark.parametrize("name", OTHERS)
def test_source_in_an_ignored_folder_is_stopped(scratch, init_sample, name):
    kit = KITS[name]
    init_sample(SAMPLES[kit.sample], kit.base)
    set_up_phase(scratch, building(*kit.hollow("ignored source")), steps=STEPS)

    output = scratch.cli("run", "feature").stdout

    if name == "cargo":
        # Cargo runs no test if one does not build, so the clause's own is missing too.
        assert "The tests ran without these, which git ignores: tests/local/" in output
        assert scratch.run().situation == "failed"
    else:
        assert KINDS["ignored source"] in output
        assert "the suite fails in a clean tree" in output.partition("not passed automatically")[2]


@pytest.mark.parametrize("name", ["npm-jest", "maven", "web-and-api"])
def test_prove_finds_a_tested_change_with_no_config(scratch, commit_sample, name):
    commit_sample(SAMPLES[name])
    on_a_branch(scratch, SAMPLES[name].change)

    report = prove(scratch, exit_code=0)

    assert set(by_name(report["functions"], "verdict").values()) == {"noticed"}
    assert {each["without_change"] for each in report["new_tests"]} <= {"fails", "does_not_load"}


RUST = """\
pub fn add(a: i32, b: i32) -> i32 { CODE }

#[cfg(test)]
mod tests {
    #[test]
    fn adds() { assert!(super::add(1, 2) OLD); }
    NEW
}
"""


def test_tests_inside_a_rust_file_are_brought_over_without_its_code(scratch, commit_sample):
    def library(code, old, new=""):
        return {"src/lib.rs": RUST.replace("CODE", code).replace("OLD", old).replace("NEW", new)}

    sample = SAMPLES["cargo"]
    commit_sample(attrs.evolve(sample, files=sample.files | library("a + b", "== 3")))
    new = "#[test]\nfn subtracts() { assert_eq!(super::add(5, 2), 3); }"
    on_a_branch(scratch, library("a - b", "< 4", new))

    report = prove(scratch, exit_code=1)

    assert by_name(report["old_tests"], "fate") == {"tests::adds": "loosened"}
    assert by_name(report["new_tests"], "without_change")["tests::subtracts"] == "fails"
