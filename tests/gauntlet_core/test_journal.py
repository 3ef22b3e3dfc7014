import json

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

import gauntlet
from gauntlet import events
from helpers import assert_refused, drive, gate, journal, shell, subjects

sharing_a_run = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def stored(scratch):
    """The journal of a run that is parked at a gate: its path, and its bytes."""
    scratch.pipeline(shell("a"), gate("first"), shell("b"), gate("second"))
    drive(scratch, "run", to="parked_gate")
    drive(scratch, "approve", to="parked_gate")
    path = scratch.run().folder / "journal.jsonl"
    return path, path.read_bytes()


@sharing_a_run
@given(data=st.data())
def test_a_journal_cut_anywhere_opens_as_of_its_last_whole_line(scratch, stored, data):
    path, whole = stored
    cut = data.draw(st.integers(whole.index(b"\n") + 1, len(whole)))
    path.write_bytes(whole[:cut])

    run = gauntlet.Run(scratch.root, path.parent)

    last = json.loads(whole[:cut].rpartition(b"\n")[0].splitlines()[-1])
    assert run.state.updated.isoformat() == last["at"]
    assert run.actions


@sharing_a_run
@given(data=st.data())
def test_any_other_damage_is_named_with_its_line(scratch, stored, data):
    path, whole = stored
    place = data.draw(st.integers(0, len(whole) - 2))
    flipped = whole[place] ^ (1 << data.draw(st.integers(0, 7)))
    path.write_bytes(whole[:place] + bytes([flipped]) + whole[place + 1 :])

    line = whole.count(b"\n", 0, place) + 1
    with pytest.raises(
        gauntlet.GauntletError, match=f"journal.jsonl:{line}: the journal is damaged"
    ):
        gauntlet.Run(scratch.root, path.parent)


@sharing_a_run
@given(message=st.text())
def test_any_text_survives_the_journal(scratch, stored, message):
    path, whole = stored
    path.write_bytes(whole)

    gauntlet.Run(scratch.root, path.parent).journal.append(events.Warned(message=message))

    assert gauntlet.Run(scratch.root, path.parent).state.warnings == [message]


def test_a_torn_last_line_is_replaced_by_the_next_event(scratch, stored):
    path, whole = stored
    path.write_bytes(whole + b'{"seq":99,"ev')

    drive(scratch, "approve", to="done")

    assert [row["seq"] for row in journal(scratch)] == list(range(1, len(journal(scratch)) + 1))


def test_a_missing_line_is_noticed(scratch, stored):
    path, whole = stored
    lines = whole.splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:2] + lines[3:]))

    assert_refused(scratch.cli("status", "feature"), "journal.jsonl:3:", "out of place")


def test_no_state_is_committed_and_the_checkout_sees_only_the_prd(scratch, stored):
    assert subjects(scratch) == []
    assert journal(scratch)[0]["format"] == 1
    untracked = scratch.git("ls-files", "--others", "--exclude-standard").splitlines()
    assert [name for name in untracked if "runs/" in name or "worktrees" in name] == [
        ".gauntlet/runs/feature/prd.md"
    ]
