"""Whatever real bash runs, the rung must have seen, or else it must not have allowed the script.

Bash finds only stub programs, which record their arguments. Set BASH_SEEDS to try more scripts.
No script has a slash, a tilde or a dot, so that it can name nothing outside its folder.
"""

import os
import random
import re
import select
import shlex
import shutil
import signal
import subprocess
from fnmatch import fnmatchcase

import pytest

import gauntlet
from helpers import executable
from real_agents import need

STUBS = ("aa", "bb", "ab")

WORDS = [
    *("a", "b", "aa", "bb", "-n", "x=b", "1", "''", '""', "'a b'", '"a b"', "a\\ b", "a#b", "\\#"),
    *("$x", '"$x"', "${x}", "$y", '"$y"', "a$x", "$x$y", "'$x'", "\\$x", '"\\$x"', '"a\\b"', "$"),
    *("${x:-b}", '"${y:-b}"', "${x:+b}", '"${y:+b}"', "${x%a}", "${x#*a}", "${x%%b*}", "${x##a}"),
    *("{a,b}", "a{,b}", "{a,{b,aa}}", "{a}", "'{a,b}'", "{a,$x}", "$x{a,b}", "{", "}", "!", "]]"),
    *("$'a\\tb'", "$'a\\'b'", '$"a"', "a\\\nb", "'a\nb'", '"a\\\nb"', "\\;", "';'", '"\'"', "é"),
    *("if", "do", "done", "fi", "esac", "$((1+1))", "${#x}"),
]
# `S` stands for a script, `Q` for a quoted one, `C` for a simple command and `W` for a word.
WORD_FORMS = [
    "$(S)",
    '"$(S)"',
    "`C`",
    '"`C`"',
    "$(echo W W)",
    '"$(printf %s W)"',
    "${y:-$(C)}",
    "WW",
]
FORMS = [
    *("S; S", "S\nS", "S && S", "S || S", "S | S", "S |& S", "C & S", "! C", "S &&\nS", "S |\nS"),
    *("(S)", "( S\n)", "{ S; }", "{ S\n} > out", "C > out", "C 2>&1", "> out C", "C <<< W"),
    *("if S; then S; fi", "if S; then S; elif S; then S; else S; fi", "if ! C\nthen S\nfi"),
    *("for x in W W; do S; done", "for y in W W W\ndo S\ndone", "for x in W; do S; break; S; done"),
    *("for x in W W; do C; continue; x=W; done; C", "while false; do S; done; C"),
    *("until S; true; do S; done", "echo W | while read -r y; do S; done"),
    *("case W in a) S;; *) S;; esac", "case W in (a|b) S;& aa) S;; esac", "[[ -n W ]] && S"),
    *("x=W; S", "y=W; S", "x+=W; S", "x=W y=W; S", "x=W C; S", "export y=W; S", "unset x; S"),
    *("false && x=W; S", "true || y=W; S", "(x=W); S", "x=W | C; S", "x=W & S", "x=W eval Q; S"),
    *("eval Q", "eval W W", "command C", "builtin eval Q", "time C", "exec C", "exit; S", ": W; S"),
    *("C # W; C\nS", "C <<E\nW\nE\nS", "C <<'E'\n$(C)\nE\nS", "C <<-E | C\n\t$(C)\n\tE\nS"),
    *("C <(S)", "C > >(S)", "(( 1 )) && S", "(( x = 1 )); S", ": $((y=1)); S", "set -e; S"),
    *("(( x++ )); S", "for ((y=1; y<2; y++)); do C; done; C", "[[ 1 -eq x=1 ]]; S", "W W"),
    *("read -r x <<< W; S", "printf -v x W; S", "wait -p x; S", "echo Q > out; source out"),
]
DAMAGE = [*"'\"`\\$(){}<>|&;#!=\n\t ", "$(", "<<E", "\nE\n", "\\\n", "\r", "", ""]

SEEDS = range(int(os.environ.get("BASH_SEEDS", "500")))
POLICY = f"version: 1\nallow: [{{name: stubs, commands: [{', '.join(STUBS)}]}}]\n"
STUB = '#!/bin/sh\nprintf \'%s\\0\' "${{0##*/}}" "$@" > "{records}/$$"\n{ending}\n'


def generate(seed):
    """Return a script. One in three is damaged, to reach where parsers disagree."""
    chance = random.Random(seed)
    text = _fill(chance, "S", chance.randint(1, 3))
    for _ in range(chance.choice([0, 0, 0, 0, 1, 2])):
        at = chance.randint(0, len(text))
        text = text[:at] + chance.choice(DAMAGE) + text[at + chance.randint(0, 1) :]
    start = chance.choice(["x=a y=", "x='aa b' y=bb", "x= y=' a  b '"])
    return f"{start}\n{text}"


def _fill(chance, form, depth):
    return "".join(_part(chance, mark, depth) for mark in form)


def _part(chance, mark, depth):
    if mark == "S" and depth > 0 and chance.random() < 0.8:
        return _fill(chance, chance.choice(FORMS), depth - 1)
    if mark in "SC":
        return chance.choice(STUBS) + _fill(chance, " W" * chance.randint(0, 2), depth)
    if mark == "Q":
        return shlex.quote(_fill(chance, "S", depth))
    if mark == "W" and depth > 0 and chance.random() < 0.2:
        return _fill(chance, chance.choice(WORD_FORMS), depth - 1)
    return chance.choice(WORDS) if mark == "W" else mark


@pytest.fixture
def bash(tmp_path):
    """Call it with a script, for the commands that bash runs, each as a list of words."""
    program = need(shutil.which("bash"), "bash")
    stubs, records, folder = tmp_path / "stubs", tmp_path / "records", tmp_path / "folder"
    stubs.mkdir()
    for name, ending in zip(STUBS, ("exit 0", "exit 1", "echo bb a"), strict=True):
        executable(stubs / name, STUB.format(records=records, ending=ending))

    def run(script):
        assert set(script).isdisjoint("/~._")
        for each in (records, folder):
            shutil.rmtree(each, ignore_errors=True)
            each.mkdir()
        # Every process inherits this pipe, so it closes when the last background job has ended.
        reader, writer = os.pipe()
        process = subprocess.Popen(
            [program, "--norc", "-c", script, "bash"],
            cwd=folder,
            env={"PATH": str(stubs), "HOME": str(folder), "TMPDIR": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[writer],
            start_new_session=True,
        )
        os.close(writer)
        if not select.select([reader], [], [], 10)[0]:  # Damage can make a loop endless.
            os.killpg(process.pid, signal.SIGKILL)
        os.close(reader)
        process.wait()
        return [each.read_bytes().decode().split("\0")[:-1] for each in records.iterdir()]

    return run


def seen_by(bench, script):
    """The commands that the rung explains, each as a list of words or globs."""
    call = gauntlet.ToolCall(
        tool="Bash", input={"command": script}, cwd=bench.scope.root, scope=bench.scope
    )
    lines = (line for line in bench.rung.explain(call) if line.startswith(STUBS))
    commands = (re.split(r": (?:may read or write|writes|reads) /", line)[0] for line in lines)
    return [shlex.split(command) for command in commands]


def is_seen(ran, seen):
    return len(ran) == len(seen) and all(map(is_same_word, ran, seen))


def is_same_word(word, seen):
    """The rung has a glob for any number, and numbers its pipes in its own way."""
    return word == seen or fnmatchcase(word, re.sub(r"/dev/fd/\d+", "/dev/fd/*", seen))


def test_the_rung_sees_every_command_of_a_script_that_it_allows(make_bench, bash):
    bench = make_bench(POLICY)
    allowed = [script for script in map(generate, SEEDS) if bench.says(script) == "allow"]
    compared, missed = 0, {}

    for script in allowed:
        seen = seen_by(bench, script)
        for ran in bash(script):
            compared += 1
            if not any(is_seen(ran, command) for command in seen):
                missed[script] = ran

    assert missed == {}
    assert compared > len(SEEDS) / 2, "the rung doubts so much that this test shows little"
