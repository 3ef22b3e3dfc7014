"""The public readers open what was stored, and lose nothing of it."""

import json
from pathlib import Path

import attrs
import pytest

from gauntlet import GauntletError, unstructure
from gauntlet.audit import read_audit
from gauntlet.findings import ReproductionResult, read_ledger
from gauntlet.gates import Cautions, read_cautions, read_clauses
from helpers import audit, bash, drive, script, task

RELEASED = Path(__file__).parents[1] / "gauntlet_core/stored/format-1"


def without_added_keys(now, stored):
    if not isinstance(stored, dict):
        return now
    return {key: without_added_keys(now[key], stored[key]) for key in stored}


def test_a_ledger_of_the_first_release_opens_whole():
    stored = json.loads((RELEASED / "ledger.json").read_bytes())["entries"]

    entries = unstructure(read_ledger(RELEASED).entries)

    assert stored
    assert without_added_keys(entries, stored) == stored


def test_an_audit_entry_has_every_key_that_the_judge_writes(scratch):
    script(scratch, {"tools": [bash("ls")]})
    scratch.pipeline(task())
    drive(scratch, "run", to="done")

    (entry,) = read_audit(scratch.run().folder)

    assert [attrs.asdict(entry)] == audit(scratch)
    assert entry.summary == "Bash ls"


@pytest.mark.parametrize(
    ("read", "name", "missing"),
    [
        (read_ledger, "ledger.json", None),
        (read_clauses, "clauses.json", None),
        (read_cautions, "cautions.json", Cautions()),
    ],
)
def test_a_missing_file_is_empty_and_a_damaged_one_is_named(tmp_path, read, name, missing):
    assert read(tmp_path) == missing
    (tmp_path / name).write_text('{"entr')

    with pytest.raises(GauntletError, match=f"{name} is damaged"):
        read(tmp_path)


def test_the_excerpt_of_a_go_test_has_its_panic():
    frames = [f"testing.tRunner.func{number}()" for number in range(9)]
    printed = ["--- FAIL: TestTotal (0.00s)", "panic: index out of range", *frames]

    assert ReproductionResult("failed", "\n".join(printed)).excerpt()[:2] == printed[:2]
