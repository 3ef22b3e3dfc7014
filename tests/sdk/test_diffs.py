import difflib

from hypothesis import given, strategies as st

from gauntlet.diffs import Hunk, hunks_in

FILES = st.lists(st.sampled_from(["a", "b", "c", "@@ -1 +1 @@"]), max_size=8)


@given(FILES, FILES, st.integers(0, 2))
def test_the_hunks_of_a_diff_turn_the_old_file_into_the_new(old, new, context):
    hunks = hunks_in("\n".join(difflib.unified_diff(old, new, n=context, lineterm="")))

    patched = list(old)
    for hunk in reversed(hunks):
        patched[hunk.old.start - 1 : hunk.old.stop - 1] = [new[n - 1] for n in hunk.new]

    assert patched == new
    assert [Hunk.parse(hunk.header) for hunk in hunks] == hunks
