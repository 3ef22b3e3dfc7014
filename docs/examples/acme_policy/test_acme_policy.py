import pytest


@pytest.mark.parametrize(
    ("command", "verdict"),
    [("touch legacy/a.py", "deny (acme): legacy/ is frozen"), ("touch src/a.py", "allow")],
)
def test_the_rung_outranks_the_built_in_rules(scratch, command, verdict):
    scratch.configure(judge={"required": ["acme"]})

    assert scratch.cli("judge", "check", command).stdout.startswith(verdict)
