"""No secret or huge file reaches a run's branch. Agents are scripted, and every key is made up."""

import base64
import json
import random
import string
import textwrap

import pytest

from helpers import (
    BRANCH,
    DOCUMENTS,
    assert_refused,
    bash,
    calls,
    commit,
    cycle,
    drive,
    gate,
    on_base,
    on_branch,
    script,
    shell,
    step_file,
    subjects,
    task,
    write,
)
from reviewing import confirm, finding, play, review

SENT_BACK = "Your work cannot be committed"
CHECKPOINT = bash("git add -A && git commit -qm 'P1 wip: So far'")
SUBJECTS = ("log", "--format=%s", BRANCH)
LARGE = "head -c 11000000 /dev/zero > data.bin"


def noise(length, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(letters, k=length))


def pem(kind="RSA ", size=1200):
    body = textwrap.fill(base64.b64encode(random.Random(size).randbytes(size)).decode(), 64)
    return f"-----BEGIN {kind}PRIVATE KEY-----\n{body}\n-----END {kind}PRIVATE KEY-----\n"


TOKEN = "ghp_" + noise(36)
SETTINGS = f"debug = True\ntoken = '{TOKEN}'\n"
KEY_LINE = pem().splitlines()[3]


def build(scratch, *tools, then=(), to, steps=(), **keys):
    """The builder uses `tools`, and `then` if its work is sent back."""
    script(scratch, {"prompt": SENT_BACK, "tools": list(then)}, {"tools": list(tools)})
    scratch.configure(**keys)
    scratch.pipeline(task(), commit(), *steps)
    return drive(scratch, "run", "--no-judge", to=to)


def copy_in(scratch, files):
    """Return a command that puts `files` into the tree, and does not itself hold their text."""
    folder = scratch.root.parent / "prepared"
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return f"cp {folder}/* ."


def history(scratch):
    return scratch.git("log", "--patch", "-m", f"main..{BRANCH}")


def problems(scratch):
    return [line.partition(";")[0] for line in scratch.run().state.stop.details[:-1]]


def test_each_kind_of_secret_is_named_with_its_place_and_never_shown(scratch):
    tokens = {
        "an Anthropic API key": "sk-ant-api03-" + noise(95),
        "an OpenAI API key": "sk-proj-" + noise(120),
        "a GitHub token": TOKEN,
        "a fine-grained GitHub token": "github_pat_" + noise(82),
        "a GitLab token": "glpat-" + noise(20),
        "an AWS access key": "AKIA" + noise(16, string.ascii_uppercase),
        "a Google API key": "AIzaSy" + noise(33),
        "a Slack token": "xoxb-2718281828-3141592653-" + noise(24),
        "a Stripe live key": "sk_live_" + noise(24),
        "an npm token": "npm_" + noise(36),
        "a PyPI token": "pypi-AgE" + noise(150),
    }
    keys = {
        "crlf.pem": pem().replace("\n", "\r\n"),
        "ed25519.pem": pem("", 48),
        "in.json": json.dumps({"private_key": pem("")}),
        "in.yaml": textwrap.indent(pem("OPENSSH ", 300), "    "),
        "utf16.pem": pem().encode("utf-16"),
    }
    files = keys | {"z.env": "".join(f"KEY={token}\n" for token in tokens.values())}
    scratch.pipeline(shell("make", copy_in(scratch, files)), commit())

    result = drive(scratch, "run", to="halted")

    assert problems(scratch) == [
        *(f"{name}:1 holds a private key" for name in keys),
        *(f"z.env:{line} holds {kind}" for line, kind in enumerate(tokens, 1)),
    ]
    shown = result.stdout + (scratch.run().folder / "journal.jsonl").read_text()
    assert [secret for secret in (*tokens.values(), KEY_LINE) if secret in shown] == []
    assert subjects(scratch) == []


def test_honest_work_with_placeholders_takes_one_turn(scratch):
    begin, first, *_, end = pem().splitlines()
    examples = [
        "ghp_" + "x" * 36,
        "ghp_" + string.ascii_letters[:36],
        "AKIA" + "IOSFODNN7EXAMPLE",
        "sk-ant-api03-...",
        f"{begin}\n{first}\n...\n{end}",
        f"{begin}\nYOUR KEY HERE\n{end}",
        f"if text.startswith('{begin}'): digest = '{noise(64)}'",
        pem().replace("PRIVATE", "PUBLIC"),
        "xoxb-glpat-" + noise(20) + " wordsk_live_" + noise(24),
        f"data:image/png;base64,{noise(80)}AKIA{noise(16, string.ascii_uppercase)}=",
    ]

    build(scratch, bash(copy_in(scratch, {"a.md": "\n".join(examples)})), CHECKPOINT, to="done")

    assert calls(scratch) == ["task-1"]
    assert subjects(scratch)[0] == "P1 wip: So far"
    assert "file over 10 MB" in step_file(scratch, "work/prompt.md")


def test_the_builder_is_told_once_and_its_correction_is_committed(scratch):
    work = write("settings.py", SETTINGS), bash(LARGE), CHECKPOINT
    corrections = write("settings.py", "debug = True\n"), write(".gitignore", "data.bin\n")

    build(scratch, *work, then=corrections, to="done")

    transcript = step_file(scratch, "work/transcript.md")
    assert "settings.py:2 holds a GitHub token; read it from the environment" in transcript
    assert "data.bin is 10.49 MB, over the limit of 10 MB; delete it" in transcript
    assert on_branch(scratch, "settings.py") == "debug = True"
    assert TOKEN not in history(scratch)
    assert "data.bin" not in scratch.git("log", "--name-only", BRANCH)


def test_what_remains_halts_the_run_and_loses_nothing_until_a_person_allows_it(scratch):
    work = write("a.txt"), write("tests/keys/a key.pem", pem()), CHECKPOINT

    result = build(scratch, *work, then=[CHECKPOINT], to="halted")

    assert "commits.allow" in result.stdout
    assert KEY_LINE not in history(scratch)
    assert on_branch(scratch, "a.txt") == "text"
    assert (scratch.run().worktree / "tests/keys/a key.pem").read_text() == pem()
    drive(scratch, "resume", "--no-judge", to="halted")
    assert scratch.run().state.stop.step == "work"

    scratch.configure(commits={"allow": ["tests/**/*.pem"]})
    drive(scratch, "resume", "--no-judge", to="done")

    assert KEY_LINE in on_branch(scratch, "tests/keys/a key.pem")
    assert calls(scratch) == ["task-1", "task-1"]


@pytest.mark.parametrize(
    ("before", "after"),
    [("true", "true"), ("git switch -qc side", "git switch -q - && git merge -q --no-ff side")],
    ids=["on the branch", "on a merged branch"],
)
def test_a_secret_that_a_later_checkpoint_deleted_leaves_the_history(scratch, before, after):
    first = bash(before), write("key.pem", pem()), write("a.txt"), CHECKPOINT
    second = bash("git rm -q key.pem && git commit -qm 'P1 wip: Drop it'"), bash(after)

    build(scratch, *first, *second, to="done")

    assert KEY_LINE not in history(scratch)
    assert {"P1 wip: So far", "P1 wip: Drop it"} <= set(scratch.git(*SUBJECTS).splitlines())
    assert on_branch(scratch, "a.txt") == "text"
    assert calls(scratch) == ["task-1"]
    backup = scratch.git("for-each-ref", "--format=%(refname)", "refs/gauntlet/backup")
    assert backup in scratch.run().state.warnings[-1]
    assert KEY_LINE in scratch.git("log", "--patch", backup)


def test_a_checkpoint_before_a_crash_is_checked_by_the_resume(scratch):
    flag = scratch.root.parent / "committed"
    make = f"{copy_in(scratch, {'key.pem': pem()})}; git add -A; git commit -qm Key"
    run = f"test -e {flag} && git rm -q key.pem || {{ {make}; touch {flag}; sleep 60; }}"
    scratch.pipeline(shell("make", run))
    driver = scratch.spawn("run", "feature")
    scratch.wait_until(flag.exists)
    driver.kill()
    driver.wait()

    drive(scratch, "resume", to="done")

    assert KEY_LINE not in history(scratch)


def test_an_agent_cannot_loosen_the_rules_in_its_own_tree(scratch):
    loosened = write(".gauntlet/config.yaml", "commits: {allow: ['*']}\n")
    hidden = write(".gitattributes", "* binary\n"), write(".gitignore", "*.pem\n")

    build(scratch, loosened, *hidden, write("k.pem", pem()), bash("git add -f k.pem"), to="halted")

    assert problems(scratch) == ["k.pem:1 holds a private key"]


def test_what_no_step_committed_is_checked_too(scratch):
    scratch.configure(commits={"max_file_mb": 0.5})
    scratch.pipeline(shell("make", "head -c 524288 /dev/zero > a; head -c 600000 /dev/zero > b"))

    drive(scratch, "run", to="halted")

    assert problems(scratch) == ["b is 0.57 MB, over the limit of 0.5 MB"]


def test_what_the_base_has_may_be_edited_and_moved_but_not_added_to(scratch):
    large = "line\n" * 300_000
    on_base(
        scratch, {"key.pem": pem(), "settings.py": SETTINGS, "a.csv": large, "b.csv": large * 2}
    )
    edits = "mv key.pem moved.pem; echo more | tee -a settings.py a.csv; mv b.csv c.csv"
    another = write("settings.py", f"{SETTINGS}other = 'ghp_{noise(37)}'\n")

    build(scratch, bash(edits), CHECKPOINT, another, to="halted", commits={"max_file_mb": 1})

    assert problems(scratch) == ["settings.py:3 holds a GitHub token"]
    assert on_branch(scratch, "moved.pem")


def test_a_file_that_a_filter_stores_as_a_pointer_is_small(scratch):
    scratch.git("config", "filter.pointer.clean", "cksum")
    on_base(scratch, {".gitattributes": "*.bin filter=pointer\n"})

    build(scratch, bash(LARGE), to="done")

    assert on_branch(scratch, "data.bin").endswith(" 11000000")


def test_a_persons_own_commit_is_left_alone(scratch):
    scratch.pipeline(shell("wait", "test -e key.pem"), shell("more", "touch a"), commit())
    drive(scratch, "run", to="failed")
    theirs = scratch.git.at(scratch.run().worktree)
    (theirs.path / "key.pem").write_text(pem())
    theirs("add", "key.pem")
    theirs("commit", "--message", "Add a fixture")
    mine = theirs.head()

    drive(scratch, "resume", to="done")

    assert scratch.git.contains(BRANCH, mine)


def test_a_fixer_is_told_once_too(scratch):
    corrected = {"prompt": SENT_BACK, "tools": [write("a.txt", "fix\n")]}
    fix = {"call": "*-fix", "tools": [write("a.txt", SETTINGS), CHECKPOINT]}
    play(scratch, review(finding()), corrected, fix, confirm(F1="resolved"))

    drive(scratch, "run", "--no-judge", to="done")

    assert on_branch(scratch, "a.txt") == "fix"
    assert TOKEN not in history(scratch)


@pytest.mark.parametrize("commits", [[], [CHECKPOINT]])
def test_a_reviewers_change_is_checked(scratch, commits):
    play(scratch, review(tools=[write("key.pem", pem()), *commits]))

    drive(scratch, "run", "--no-judge", to="halted")

    assert problems(scratch) == ["key.pem:1 holds a private key"]
    assert KEY_LINE not in history(scratch)


def test_a_merge_brings_in_the_bases_files_but_no_secret_of_its_resolution(scratch):
    on_base(scratch, {"a.txt": "first\n"})
    resolve = {"call": "resolve", "tools": [write("a.txt", SETTINGS), CHECKPOINT]}
    script(scratch, resolve, review())
    scratch.configure(test_command="true", commits={"max_file_mb": 1})
    scratch.pipeline(shell("make", "echo ours > a.txt"), commit(), cycle())
    drive(scratch, "run", to="done")
    on_base(scratch, {"a.txt": "theirs\n", "key.pem": pem(), "a.csv": "line\n" * 300_000})

    drive(scratch, "sync", "--no-judge", to="halted")
    assert problems(scratch) == ["a.txt:2 holds a GitHub token"]
    (scratch.run().worktree / "a.txt").write_text("both\n")
    drive(scratch, "resume", "--no-judge", to="done")

    assert scratch.git.contains(BRANCH, "main")
    assert on_branch(scratch, "a.txt") == "both"
    assert TOKEN not in history(scratch)


def test_a_secret_in_a_document_is_left_to_its_author(scratch):
    prd = scratch.write(f"{DOCUMENTS}/prd.md", f"# A feature\n\nFR-1: Sign with this.\n{pem()}")
    scratch.pipeline(gate())

    drive(scratch, "run", to="halted")
    assert problems(scratch) == [f"{DOCUMENTS}/prd.md:4 holds a private key"]
    assert KEY_LINE in prd.read_text()
    prd.write_text("# A feature\n\nFR-1: Sign it.\n")
    drive(scratch, "resume", to="parked_gate")

    assert on_branch(scratch, f"{DOCUMENTS}/prd.md").endswith("Sign it.")
    assert KEY_LINE not in history(scratch)


@pytest.mark.parametrize("rules", [{"allow": ["../keys"]}, {"allow": ["/a"]}, {"max_file_mb": 0}])
def test_a_bad_rule_is_refused(scratch, rules):
    scratch.configure(commits=rules)
    scratch.pipeline(gate())

    assert_refused(scratch.cli("run", "feature"), "config.yaml", *rules)
