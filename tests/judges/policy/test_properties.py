"""Seeded properties. The commands are only ever judged, never run."""

import random
import shlex

import pytest

# Each takes a script, and gives a script that would or might run it.
WRAPPERS = [
    lambda script: f"ls; {script}",
    lambda script: f"{script}\nls",
    lambda script: f"ls | sort | uniq\n{script}",
    lambda script: f"true && {{\n{script}\n}} || true",
    lambda script: f"(\n{script}\n) > /dev/null 2>&1 &",
    lambda script: f"ls | (\n{script}\n) | cat",
    lambda script: f'echo "$(\n{script}\n)"',
    lambda script: f"x=$(\n{script}\n)",
    lambda script: f"cat <(\n{script}\n)",
    lambda script: f"if true; then\n{script}\nfi",
    lambda script: f"if false; then :; else\n{script}\nfi",
    lambda script: f"for n in 1 2; do\n{script}\ndone",
    lambda script: f"while true; do\n{script}\ndone",
    lambda script: f"case a in a)\n{script}\n;; esac",
    lambda script: f"run() {{\n{script}\n}}; run",
    lambda script: f"cat <<'DATA'\ntext\nDATA\n{script}",
    lambda script: f"eval {shlex.quote(script)}",
    lambda script: f"bash -c {shlex.quote(script)}",
    lambda script: f"timeout 5 env A=1 nice sh -ec {shlex.quote(script)}",
    lambda script: f"uv run bash -lc {shlex.quote(script)}",
    lambda script: f"echo a | xargs sh -c {shlex.quote(script)}",
    lambda script: f"find src -name a -exec sh -c {shlex.quote(script)} \\;",
    lambda script: f"printf %s {shlex.quote(script)} | bash",
    lambda script: f"bash <<'SCRIPT{len(script)}'\n{script}\nSCRIPT{len(script)}",
    lambda script: f"printf %s {shlex.quote(script)} > s.sh && sh s.sh",
]
FRAGMENTS = [
    *"'\"`\\$(){}[]<>|&;#!*?~=\n\t\r é\ud800",
    *[
        "$(",
        "${",
        "$((",
        "))",
        "<<E",
        "\nE\n",
        "<<<",
        "[[ ",
        " ]]",
        "\\\n",
        "$'\\x",
        "..",
        "/",
        "-",
    ],
    *[" if ", "; then ", "; fi", " for a in ", "; do ", "; done", "case ", " esac", " -- ", "''"],
]


@pytest.mark.parametrize("index", range(len(WRAPPERS)))
def test_a_wrapped_denial_is_still_a_denial(bench, index):
    scripts = ["git push", "rm -rf ~/work", "echo x > .gauntlet/policy.yaml", "cat ~/.netrc"]
    assert {bench.says(WRAPPERS[index](script)) for script in scripts} == {"deny"}


def test_no_stack_of_wrappers_gets_a_command_allowed(bench, commands):
    chance = random.Random(1)
    for _ in range(700):
        script = chance.choice(commands["deny"] + commands["not allowed"])
        for wrap in chance.choices(WRAPPERS, k=chance.randint(1, 3)):
            script = wrap(script)
        assert bench.says(script) != "allow", script


def test_no_ordinary_neighbour_gets_a_denied_command_allowed(bench, commands):
    chance = random.Random(2)
    ordinary = [row for row in commands["allow"] if "#" not in row and "<<" not in row]
    for _ in range(400):
        before, after = chance.sample(ordinary, 2)
        joiner = chance.choice(["\n", "; ", " && ", " || ", " | ", " & "])
        script = f"({before}){joiner}{chance.choice(commands['deny'])}\n{after}"
        assert bench.says(script) != "allow", script


def test_damaged_commands_get_a_verdict_whose_reason_is_one_printable_line(bench, commands):
    chance = random.Random(3)
    rows = [row for labelled in commands.values() for row in labelled]
    for _ in range(2_000):
        text = chance.choice(rows)
        for _ in range(chance.randint(1, 4)):
            at = chance.randint(0, len(text))
            text = text[:at] + chance.choice(FRAGMENTS) + text[at + chance.randint(0, 3) :]
        verdict = bench.verdict(text)
        assert verdict is None or verdict.reason.isprintable(), text
