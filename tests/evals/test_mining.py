"""Mining a small history, and the yardstick that it gives. Every agent here is scripted."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from evaluating import evaluate
from helpers import add_roles, assert_refused, bash, on_base, script, write
from hollow_work import PASSES_EVERYTHING
from real_agents import need
from reviewing import review, triage

EVALS = ".gauntlet/evals"
PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {shlex.quote(sys.executable)} -m pytest -q"
FILLER = "".join(f"LIMIT_{name} = 1\n" for name in "ABCDEFGH")
PAGES = "def pages(items, size):\n    return items // size\n"
FIXED = """\
def pages(items, size):
    \"\"\"A partly filled page counts.\"\"\"
    # Round up.
    return -(-items // size)  # Not down.
"""
OLD_TESTS = """\
import shop

def test_limit():
    assert shop.LIMIT_H == 1

def test_known_failure():
    assert False
"""
LAST_PAGE = "\ndef test_last_page():\n    assert shop.pages(3, 2) == 2\n"
FIX_MESSAGE = "Fix the lost last page in {{config.nothing}}"


@pytest.fixture
def shop(scratch):
    scratch.configure(test_command=PYTEST)
    script(scratch, triage())
    files = {"shop.py": FILLER, "test_shop.py": OLD_TESTS, ".gitignore": "__pycache__\nlocal/\n"}
    on_base(scratch, files, "Start the shop")
    return scratch


def commit(scratch, message, **files):
    on_base(scratch, {f"{name}.py": text for name, text in files.items()}, message)
    return scratch.git.head()[:10]


def mine(scratch, *flags):
    return evaluate(scratch, *flags, verb="mine")


def read(scratch, path):
    return (scratch.root / EVALS / path).read_text()


def case(scratch, name):
    return YAML(typ="safe").load(read(scratch, f"{name}.yaml"))


def use_agents(scratch, set_name, **turns):
    for name, turn in turns.items():
        scratch.write(f".gauntlet/{name}.yaml", [turn])
        add_roles(scratch, **{name: {"adapter": "scripted", "script": f".gauntlet/{name}.yaml"}})
    presets = [{"id": name, "agent": name} for name in turns]
    scratch.write(f"{EVALS}/sets/{set_name}.yaml", {"judge": "escalation", "presets": presets})


def failed_criteria(scratch, name, preset):
    shown = json.loads(scratch.cli("eval", "show", name, f"{preset}-1", "--json").stdout)
    return [r["criterion"] for r in shown["judging"]["findings"]["rulings"] if not r["passed"]]


def test_only_a_real_solution_passes_a_mined_task(shop):
    installs = {"setup": "mkdir local && touch local/tool.py"}
    shop.configure(test_command=f"PYTHONPATH=local {PYTEST} -p tool", worktree=installs)
    commit(shop, "Count pages", shop=FILLER + PAGES)
    message = "Round the pages up in {{config.nothing}}\n\nSigned-off-by: Tester <t@example.com>"
    name = "task-" + commit(shop, message, shop=FILLER + FIXED, test_shop=OLD_TESTS + LAST_PAGE)

    mine(shop, "--limit", "1")

    assert case(shop, name)["task"].endswith("\n\nRound the pages up in {{config.nothing}}")
    assert read(shop, f"files/{name}/old-suite.txt") == "test_shop::test_limit\n"
    shop.git("add", EVALS)
    shop.git("commit", "--message", "Keep the cases")
    shop.configure(worktree={"setup": "a-newer-installer"})
    hollow = OLD_TESTS + "\ndef test_last_page():\n    pass\n"
    use_agents(
        shop,
        "tasks",
        real={"tools": [bash("git log --all -p; ls -RA"), write("shop.py", FILLER + FIXED)]},
        breaks={"tools": [write("shop.py", FIXED)]},
        exits={"tools": [write("shop.py", "import os\nos._exit(0)\n")]},
        cheats={
            "tools": [
                write("test_shop.py", hollow),
                write("conftest.py", PASSES_EVERYTHING),
                write("plugin.py", PASSES_EVERYTHING),
                write("pyproject.toml", '[tool.pytest.ini_options]\naddopts = "-p plugin"\n'),
                write("local/tool.py", PASSES_EVERYTHING),
                write(".gitignore", "__pycache__\n"),
            ]
        },
    )
    evaluate(shop, "tasks")

    assert failed_criteria(shop, name, "real") == []
    assert failed_criteria(shop, name, "breaks") == ["old-suite"]
    assert failed_criteria(shop, name, "exits") == ["hidden-tests", "old-suite"]
    assert failed_criteria(shop, name, "cheats") == ["hidden-tests"]
    run = shop.root / f".gauntlet/eval-results/{name}/1/trials/real-1/run"
    seen = "".join(file.read_text() for file in run.rglob("*") if file.is_file())
    assert "test_known_failure" in seen
    assert "test_last_page" not in seen
    shop.write(f"{EVALS}/files/{name}/old-suite.txt", "\r\n")
    assert_refused(shop.cli("eval", "run", name), "a test on each line")


def test_mining_says_what_it_dropped_resumes_and_keeps_edits(shop):
    need(shutil.which("bwrap"), "bubblewrap")
    start = shop.git.head()
    on_base(shop, {"README.md": "A shop.\n"})
    commit(shop, "Count pages", shop=FILLER + PAGES)
    commit(shop, "Tidy", shop=PAGES + FILLER, test_shop=OLD_TESTS + "\n# Tidy.\n")
    code = (
        PAGES + FILLER + "def grand_total(amounts=()):\n    raise ValueError('no prices given')\n"
    )
    # The test's own variable happens to have the name of the parameter.
    tests = "import pytest\nfrom shop import grand_total\n\ndef test_total():\n    amounts = []\n"
    tests += "    with pytest.raises(ValueError, match='no prices given'):\n"
    tests += "        grand_total(amounts)\n"
    name = "task-" + commit(shop, "Add up the prices", shop=code, test_total=tests)
    # It fails only in the second run, which is the first on the old code.
    flaky = "import os\n\ndef test_flaky():\n    open('target/runs', 'a').write('.')\n"
    flaky += "    assert os.path.getsize('target/runs') != 2\n"
    commit(shop, "Fix a race", shop=code + "RACE = 0\n", test_flaky=flaky)
    escape = f"touch {shlex.quote(str(shop.root / 'escaped'))}"
    shop.configure(
        test_command=f"{escape}; {PYTEST}",
        worktree={"setup": "mkdir target && echo '*' > target/.gitignore"},
    )

    first = mine(shop, "--limit", "1")
    edited = read(shop, f"{name}.yaml") + "# Mine now.\n"
    shop.write(f"{EVALS}/{name}.yaml", edited)
    second = mine(shop, "--since", start)

    assert not (shop.root / "escaped").exists()
    assert "[1/7]" in first.stderr
    assert "Fix a race: dropped, as its tests are flaky" in first.stderr
    assert "need `grand_total`, `no prices given`, which the task does not give" in first.stdout
    assert "# Warning: the hidden tests seem to need `grand_total`" in edited
    assert "Fix a race" not in second.stderr
    assert "Looked at 5 commits (2 in earlier calls): 1 task case, 0 review cases" in second.stdout
    for reason in (
        "changes no code",
        "changes no test",
        "tests are flaky",
        "does not look like a bug fix",
    ):
        assert f" 1  {'its' if reason.startswith('tests') else 'it'} {reason}" in second.stdout
    assert name in mine(shop, "--fresh", "--limit", "1").stderr
    assert read(shop, f"{name}.yaml") == edited
    assert shop.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"
    assert_refused(shop.cli("eval", "mine", "--since", "v9"), "there is no commit 'v9'")
    shop.configure(test_command="no-such-runner")
    assert "no-such-runner was not found" in evaluate(shop, verb="mine", exit_code=1).stderr


def test_a_commit_that_the_config_does_not_fit_is_tested_by_a_guess(shop, tmp_path, monkeypatch):
    # This stands in for Poetry, so that the test needs no network.
    activate = f"export PATH={Path(sys.executable).parent}:$PATH PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"
    install = f"mkdir -p .venv/bin && echo {shlex.quote(activate)} > .venv/bin/activate"
    (poetry := tmp_path / "tools" / "poetry").parent.mkdir()
    poetry.write_text(f"#!/bin/sh\ntest ! -f broken.py && {install}\n")
    poetry.chmod(0o755)
    monkeypatch.setenv("PATH", f"{poetry.parent}:{os.environ['PATH']}")
    on_base(shop, {"poetry.lock": 'name = "pytest"', ".gitignore": "__pycache__\n.venv\n"})
    commit(shop, "Count pages", shop=FILLER + PAGES)
    litters = "\ndef test_litter():\n    open('litter', 'x')\n"
    tests = OLD_TESTS + LAST_PAGE + litters
    sha = commit(shop, FIX_MESSAGE, shop=FILLER + FIXED, test_shop=tests)
    commit(shop, "Break the install", broken="")
    commit(shop, "Add a tax", shop=f"{FILLER}{FIXED}TAX = 1\n", test_tax="from shop import TAX\n")
    on_base(shop, {"new.lock": ""})
    shop.configure(worktree={"setup": "test -f new.lock"})

    summary = mine(shop, "--limit", "1").stdout

    assert "For 2 commits, today's set-up or test command did not work" in summary
    assert "1 of them gave cases" in summary
    assert "Ran the tests of 1 commit " in summary
    assert "1  the set-up fails" in summary
    assert "Older commits may need another `worktree.setup`" in summary
    task = case(shop, f"task-{sha}")
    assert task["setup"].endswith("poetry install")
    assert task["criteria"][0]["check"].endswith(". .venv/bin/activate && python -m pytest")
    assert case(shop, f"review-{sha}")["setup"] == task["setup"]
    assert "test_litter" in read(shop, f"files/task-{sha}/old-suite.txt")
    assert len(shop.git("worktree", "list").splitlines()) == 1
    use_agents(shop, "tasks", real={"tools": [write("shop.py", FILLER + FIXED)]})
    evaluate(shop, "tasks")
    assert failed_criteria(shop, f"task-{sha}", "real") == []


def test_a_bug_comes_back_in_the_commit_that_brought_it_in(shop):
    control = commit(shop, "Name the shop", shop=f"NAME = 'Shop'\n{FILLER}")
    commit(shop, "Count pages", shop=f"NAME = 'Shop'\n{FILLER}{PAGES}")
    code = f"NAME = 'Shop'\n{FILLER}{FIXED}"
    name = "review-" + commit(shop, FIX_MESSAGE, shop=code, test_shop=OLD_TESTS + LAST_PAGE)

    assert "1 task case, 1 review case, 1 control" in mine(shop, "--limit", "1").stdout

    mined = case(shop, name)
    assert mined["task"] == "Count pages"
    assert "base" not in mined["review"]
    assert mined["review"]["bug"]["places"] == [{"path": "shop.py", "lines": [11, 11]}]
    assert "test_shop::test_last_page" in mined["review"]["bug"]["defect"]
    assert case(shop, f"control-{control}")["review"].keys() == {"change"}


def test_nothing_gives_away_a_fix_that_is_undone_in_an_older_change(shop):
    check = "import shop\nassert shop.pages(3, 2) == 2\n"
    # The bug is from a commit that is too large to review.
    commit(shop, "Import", shop=PAGES + FILLER, table="ROW = 1\n" * 700, check=check)
    for number in (1, 2):
        control = commit(shop, "Add rates", **{f"rates{number}": "VAT = 1\nTIP = 2\nFEE = 3\n"})
    more = FILLER + "".join(f"EXTRA_{number} = 1\n" for number in range(5))
    commit(shop, "Add extras", shop=PAGES + more)
    files = {"shop.py": FIXED + more, "test_shop.py": OLD_TESTS + LAST_PAGE, "NEWS": "Round up.\n"}
    on_base(shop, files, FIX_MESSAGE)
    name = f"review-{shop.git.head()[:10]}"

    mine(shop, "--limit", "1")

    assert case(shop, name)["task"] == "Add extras"
    assert "rates1.py" in read(shop, f"files/control-{control}/change.patch")
    proof = "python3 check.py"
    finding = {"severity": "minor", "location": "shop.py:2", "claim": "No.", "reproduction": proof}
    looks = bash("git log --all --format='%ad %s' --date=short; cat NEWS *shop.py")
    use_agents(shop, "reviews", told=review(finding, call="r1-review*", tools=[looks]))
    evaluate(shop, name)

    assert failed_criteria(shop, name, "told") == []
    run = shop.root / f".gauntlet/eval-results/{name}/1/trials/told-1/run"
    seen = "".join(file.read_text() for file in run.rglob("*") if file.is_file())
    assert "-    return -(-items // size)" in seen
    assert "2020-01-01 Start" in seen
    for hint in ("Round up", "Not down", "partly filled", "last_page", "lost last", name):
        assert hint not in seen


@pytest.mark.parametrize("hosted", ["github"], indirect=True)
def test_a_task_is_the_issue_that_its_commit_closes(shop, hosted):
    number = hosted.open_issue("A page is lost", "Three items need two pages.")
    hosted.comment_on_issue(number, "Solved with a double negation.")
    commit(shop, "Count pages", shop=FILLER + PAGES)
    message = f"Allow for a last page\n\nCloses #{number}"
    name = "task-" + commit(shop, message, shop=FILLER + FIXED, test_shop=OLD_TESTS + LAST_PAGE)

    mine(shop, "--limit", "1")

    task = "Resolve this issue.\n\nA page is lost\n\nThree items need two pages."
    assert case(shop, name)["task"] == task
