"""Runs the example of each hook in docs/hooks.md. `test_NAME` gets that of `gauntlet_NAME`."""

import json
import os
import re
import runpy
import sys
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import attrs
import pytest

import gauntlet
import public_api
from consoles import Console
from evaluating import CASE, counts, evaluate, simple_case
from gauntlet.forges import open_forge
from helpers import (
    BRANCH,
    DOCUMENTS,
    assert_refused,
    bash,
    drive,
    examples,
    gate,
    on_base,
    on_branch,
    script,
    shell,
    step_file,
    task,
)
from reviewing import finding, play, review, triage

PAGE = (Path(__file__).parents[1] / "docs/hooks.md").read_text()
OPENING, IMPORTS, *_ = examples("hooks.md", "python")
EXAMPLES = dict(re.findall(r"(?s)### `(gauntlet_\w+)`\n(?:(?!\n#).)*?```python\n(.*?)```", PAGE))


def load(scratch, folder, code):
    folder.mkdir()
    (folder / "example.py").write_text(code)
    scratch.plugins["example"] = SimpleNamespace(**runpy.run_path(folder / "example.py"))
    return scratch.plugins["example"]


@pytest.fixture
def example(request, scratch, tmp_path):
    """Loads the example that the test is named after."""
    hook = request.node.name.replace("test_", "gauntlet_", 1)
    site = tmp_path / "site"
    plugin = load(scratch, site, IMPORTS + EXAMPLES[hook])
    assert hook in vars(plugin)
    return plugin


@pytest.fixture
def console(scratch, example, tmp_path):
    """Starts a console that has the example installed."""
    info = tmp_path / "site/example-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: example\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[gauntlet]\nexample = example\n")
    os.environ["PYTHONPATH"] = str(info.parent)
    return lambda: Console(scratch)


def output(scratch, step):
    return step_file(scratch, f"{step}/output.txt").splitlines()[-1]


def test_every_hook_has_an_example_and_a_test_that_runs_it():
    tests = {name: test for name, test in globals().items() if name.startswith("test_")}
    tested = {
        name.replace("test_", "gauntlet_", 1)
        for name, test in tests.items()
        if {"example", "console"} & set(test.__code__.co_varnames[: test.__code__.co_argcount])
    }

    assert set(public_api.hooks()) == set(EXAMPLES) == tested


def test_the_opening_example(scratch, tmp_path):
    load(scratch, tmp_path / "site", OPENING)
    scratch.pipeline(shell("a"))
    drive(scratch, "run", to="done")

    assert scratch.cli("count").stdout == "slugs: 1\n"


def test_commands(scratch, example):
    assert scratch.cli("hello").stdout == "Hello!\n"


def test_settings(scratch, example):
    scratch.configure(team="search")

    project = gauntlet.Project(scratch.root, gauntlet.Plugins(scratch.plugins))

    assert project.config.get(example.Settings).team == "search"


def test_assets(scratch, example, tmp_path):
    pipeline = {"name": "tiny", "stages": [{"id": "only", "steps": [shell("a")]}]}
    gauntlet.write_text(tmp_path / "site/assets/pipelines/tiny.yaml", json.dumps(pipeline))

    assert "ok: pipeline tiny" in scratch.cli("validate", "tiny").stdout


def test_checks(scratch, example):
    others = gauntlet.Plugins().registry("gauntlet_checks")
    skips = [f"--skip={name}" for name in others]

    assert "LICENSE is missing" in scratch.cli("doctor", *skips).stdout
    scratch.write("LICENSE", "MIT\n")
    assert "LICENSE exists" in scratch.cli("doctor", *skips).stdout


def test_file_formats(scratch, example):
    assert json.loads(scratch.cli("schema", "owners").stdout)["required"] == ["names"]


def test_hookspecs(scratch, example):
    greetings = gauntlet.Plugins(scratch.plugins).registry("gauntlet_greetings")

    assert greetings["fr"]("Ada") == "Bonjour, Ada"


def test_step_types(scratch, example):
    names = {"a": "README.md", "b": "NEWS.md"}
    scratch.pipeline(*({"id": id_, "type": "require_file", "path": p} for id_, p in names.items()))

    said = drive(scratch, "run", to="failed").stdout

    assert "README.md exists" in said
    assert "NEWS.md is missing" in said


def test_stage_before(scratch, example):
    scratch.pipeline(stages=[{"id": "release", "steps": [shell("tag")]}])

    drive(scratch, "run", to="parked_gate")

    drive(scratch, "approve", "--gate", "sign-off", to="done")


def test_variables(scratch, example):
    scratch.write(f"{DOCUMENTS}/prd.md", "# URGENT\n\nFR-1: It works.\n")
    scratch.pipeline(shell("a", when="prd.urgent"), shell("b", when="not prd.urgent"))

    drive(scratch, "run", to="done")

    assert [step.status for step in scratch.run().state.steps] == ["done", "skipped"]


def test_preflights(scratch, example):
    scratch.pipeline(gate(preflight="staging"))
    drive(scratch, "run", to="parked_gate")

    assert_refused(scratch.cli("approve", "feature"), "STAGING_URL is not set")
    os.environ["STAGING_URL"] = "http://127.0.0.1"
    drive(scratch, "approve", to="done")


def test_documents(scratch, example):
    scratch.write(f"{DOCUMENTS}/design.md", "# Design\n")
    scratch.pipeline(shell("a"))

    drive(scratch, "run", to="done")

    assert on_branch(scratch, f"{DOCUMENTS}/design.md") == "# Design"


def test_supplied_documents(scratch, example):
    scratch.write(f"{DOCUMENTS}/plan.md", "# Mine\n")
    script(scratch, {"reply": "# Theirs"})
    scratch.pipeline(gate(), task(output="plan.md"))

    drive(scratch, "run", to="parked_gate")

    assert on_branch(scratch, f"{DOCUMENTS}/plan.md") == "# Mine"


def test_guidance(scratch, example):
    script(scratch, {"reply": "Done."})
    scratch.pipeline(task())

    drive(scratch, "run", to="done")

    (prompt,) = scratch.run().step_folder("work").rglob("prompt.md")
    assert "Use British spelling." in prompt.read_text()


def test_adapters(scratch, example):
    scratch.configure(agents={"builder": {"adapter": "fixed", "reply": "All is well."}})
    scratch.pipeline(task(output="notes.md", repo_write=False))

    drive(scratch, "run", to="done")

    assert next(scratch.run().folder.rglob("notes.md")).read_text().strip() == "All is well."


def test_before_agent_call(scratch, example):
    script(scratch, {"reply": "Done."})
    scratch.pipeline(task())
    freeze = scratch.write("FREEZE", "")

    assert "builder must wait" in scratch.cli("run", "feature").stdout
    assert scratch.run().status == "parked"
    freeze.unlink()
    drive(scratch, "resume", to="done")


def test_user_messages(scratch, example):
    script(scratch, {"prompt": "Release on Friday.", "reply": "Noted."})
    scratch.pipeline(task())
    scratch.write("announcements/release.md", "Release on Friday.\n")

    drive(scratch, "run", to="done")

    assert list(scratch.run().state.told) == ["release.md"]


def test_holds(scratch, example):
    scratch.pipeline(shell("test"))
    maintenance = scratch.write("MAINTENANCE", "")

    assert "the test database is down" in drive(scratch, "run", to="parked_waiting").stdout
    maintenance.unlink()
    drive(scratch, "resume", to="done")


def test_private_variables(scratch, example):
    os.environ["ACME_LOGIN"] = "open-sesame"
    script(scratch, {"tools": [bash("echo has:$ACME_LOGIN > seen.txt")], "reply": "Done."})
    scratch.pipeline(task(), shell("show", "cat seen.txt | tr '\\n' ' '; echo $ACME_LOGIN"))

    drive(scratch, "run", to="done")

    assert output(scratch, "show") == "has: [redacted ACME_LOGIN]"


def test_judge_rungs(scratch, example):
    said = scratch.cli("judge", "check", "--tool", "WebFetch", '{"url": "http://127.0.0.1"}')

    assert said.stdout.startswith("deny: read the files in docs/ instead")


ASK_THE_JUDGE = """
import http.client, json, os
for token in (os.environ["GAUNTLET_JUDGE_TOKEN"], "wrong"):
    for command in ("ls", "git push --force"):
        server = http.client.HTTPConnection(os.environ["GAUNTLET_JUDGE_URL"].partition("//")[2])
        call = json.dumps({"tool": "Bash", "input": {"command": command}})
        server.request("POST", "/", call, {"Token": token})
        print(server.getresponse().status, end=" ")
"""


def test_serve_judge(scratch, example):
    script(scratch, {"reply": "Done."})
    client = scratch.write("ask.py", ASK_THE_JUDGE)
    scratch.pipeline(task(), shell("ask", f"{sys.executable} {client}"))

    drive(scratch, "run", to="done")

    assert output(scratch, "ask").split() == ["204", "403", "401", "401"]


def test_drive(scratch, example):
    scratch.pipeline(shell("a", f"find {scratch.root}/.git -name busy | grep busy"))

    drive(scratch, "run", to="done")

    assert not (scratch.run().folder / "busy").exists()


def test_event(scratch, example):
    scratch.pipeline(shell("a"), shell("b"))

    drive(scratch, "run", to="done")

    assert (scratch.run().folder / "steps.log").read_text() == "a done\nb done\n"


def test_notifiers(scratch, example):
    del os.environ["GAUNTLET_NOTIFY_DISABLED"]
    scratch.configure(notify={"desktop": False})
    scratch.pipeline(gate())

    drive(scratch, "run", to="parked_gate")

    assert "feature" in (Path.home() / "gauntlet-news.txt").read_text()


def test_executors(scratch, example):
    scratch.configure(executor="nice")
    scratch.pipeline(shell("a", f"{sys.executable} -c 'import os; print(os.nice(0))'"))

    drive(scratch, "run", to="done")

    assert int(output(scratch, "a")) == min(os.nice(0) + 10, 19)


def test_sandbox(scratch, example):
    scratch.configure(worktree={"setup": "true"})
    scratch.pipeline(shell("a", "true"))

    assert "this machine is offline" in drive(scratch, "run", to="halted").stdout


def test_tree_helpers(scratch, example):
    scratch.pipeline(shell("a", "echo $BUILD_DIR"))

    drive(scratch, "run", to="done")

    assert output(scratch, "a") == str(scratch.run().worktree / "build")


def test_commit_message(scratch, example):
    scratch.pipeline(shell("a", "touch a.txt"))

    drive(scratch, "run", to="done")

    assert scratch.git("log", "-1", "--format=%B", BRANCH).strip().endswith("\n\nTeam: platform")


def test_land(scratch, example):
    scratch.pipeline(shell("a", "touch a.txt"))
    drive(scratch, "run", to="done")
    scratch.git("tag", "freeze/main")

    assert_refused(scratch.cli("finish", "feature"), "main is frozen")
    scratch.git("tag", "--delete", "freeze/main")
    assert scratch.cli("finish", "feature").exit_code == 0
    assert (scratch.root / "a.txt").exists()


def test_is_landed(scratch, example):
    scratch.pipeline(shell("a", "touch a.txt"))
    drive(scratch, "run", to="done")

    assert_refused(scratch.cli("clean", "feature"), "is not merged")
    on_base(scratch, {"b.txt": "b"}, f"Add\n\nSquashed-From: {scratch.git.resolve(BRANCH)}")
    assert scratch.cli("clean", "feature").exit_code == 0


def test_validators(scratch, example):
    script(scratch, {"prompt": "has no title", "reply": "# Notes"}, {"reply": "Notes"})
    scratch.pipeline(task(output="notes.md", validate="has_title"))

    drive(scratch, "run", to="done")

    assert next(scratch.run().folder.rglob("notes.md")).read_text().strip() == "# Notes"


def test_draft_mergers(scratch, example):
    script(scratch, {"reply": "Added."})
    scratch.write(f"{DOCUMENTS}/plan.md", "Mine.\n")
    draft = {"prompt": "prompts/plan-complete.md", "merge": "append"}
    scratch.pipeline(task(output="plan.md", draft=draft))

    drive(scratch, "run", to="done")

    assert on_branch(scratch, f"{DOCUMENTS}/plan.md").split() == ["Mine.", "Added."]


def test_plan_formats(scratch, example):
    todo = scratch.write("todo.txt", "x Read orders\nWrite CSV\n")

    said = scratch.cli("new", "export", "--from", str(todo)).stdout

    assert "Read as todo.txt" in said
    assert "  P1: Write CSV\nLeft out, as done:\n  x Read orders\n" in said


def test_status_fields(scratch, example):
    scratch.pipeline(gate())
    drive(scratch, "run", to="parked_gate")

    status = json.loads(scratch.cli("status", "feature", "--json").stdout)

    assert status["dashboard_url"].endswith("/runs/feature")


def test_status_lines(scratch, example):
    scratch.pipeline(gate())
    drive(scratch, "run", to="parked_gate")

    assert "\nDashboard: https://" in scratch.cli("status", "feature").stdout


def test_waits(scratch, example):
    @attrs.frozen(kw_only=True)
    class ParkOnce(gauntlet.Step):
        def execute(self, ctx):
            if not (ctx.run.folder / "parked").exists():
                (ctx.run.folder / "parked").touch()
                raise gauntlet.Park("waiting", "not yet", until=datetime.now(UTC))
            return gauntlet.Done("now")

    example.gauntlet_step_types = gauntlet.hookimpl(lambda: {"park_once": ParkOnce})
    scratch.pipeline({"id": "a", "type": "park_once"}, gate())

    assert "waiting until" in drive(scratch, "run", to="parked_gate").stdout


def test_sweep_tasks(scratch, example):
    scratch.pipeline(shell("a"))
    drive(scratch, "run", to="done")

    assert "resumed (land)" in scratch.cli("sweep", "feature").stdout

    scratch.wait_until(lambda: scratch.run().state.closed)


def test_sweep_observers(scratch, example):
    scratch.pipeline(gate())
    drive(scratch, "run", to="parked_gate")

    scratch.cli("sweep", "--all")

    assert (scratch.run().folder / "last-seen.txt").read_text() == "parked_gate"


def test_file_checks(scratch, example):
    scratch.pipeline(gate())

    assert_refused(scratch.cli("validate"), "there is no OWNERS file; add one")


def test_console_pages(scratch, console):
    scratch.pipeline(gate())
    drive(scratch, "run", to="parked_gate")

    assert console().page("/about/").json == {"slugs": ["feature"]}


def test_console_chores(scratch, console):
    scratch.pipeline(shell("a"))
    scratch.configure(web={"sweep_interval_s": 3})
    console()

    def has_run():
        return any("ok: config" in log.read_text() for log in logs())

    def logs():
        return scratch.root.parent.rglob("chores/check-config.log")

    scratch.wait_until(has_run)


def test_eval_executors(scratch, example):
    simple_case(scratch)

    evaluate(scratch, CASE, "--executor", "fresh://")

    assert counts(scratch) == {"base": (1, 1, 1)}


def branch_to_review(scratch, files):
    scratch.write(".git/info/exclude", ".gauntlet/\n")
    scratch.git("switch", "--create", "topic")
    on_base(scratch, files)
    script(scratch, review())


def test_issue_trackers(scratch, example):
    branch_to_review(scratch, {"a.txt": "a\n"})
    scratch.write("todo/7.md", "Add the first file.\n")

    assert scratch.cli("review", "--issue", "todo/7").exit_code == 0

    prompts = scratch.run("review-topic").folder.rglob("prompt.md")
    assert any("Add the first file." in prompt.read_text() for prompt in prompts)


def test_forges(scratch, example):
    scratch.git("remote", "add", "origin", "git@git.acme.example:shop/cart.git")
    gauntlet.write_text(Path.home() / "issues/7.md", "It breaks\nOn Mondays.")
    os.environ["ACME_TOKEN"] = "a-token"
    project = gauntlet.Project(scratch.root, gauntlet.Plugins(scratch.plugins))

    issue = open_forge(project.config).issue(7)

    assert (issue.title, issue.url) == ("It breaks", "https://git.acme.example/shop/cart/issues/7")


def test_test_guessers(scratch, example):
    branch_to_review(scratch, {"check.sh": "echo checked\n"})

    assert scratch.cli("review", "--code-only", "--test").exit_code == 0

    folder = scratch.run("review-topic").step_folder("review-tests")
    assert "checked" in (folder / "output.txt").read_text()


CHECK_SCRIPT = """\
. ./calc.sh
echo "asked for: $*"
[ "$(double 2)" = 4 ] || failure='<failure/>'
echo "<testsuite><testcase name='doubles'>$failure</testcase></testsuite>" >$GAUNTLET_JUNIT_REPORT
"""


def prove_shell_code(scratch):
    scratch.configure(test_command="sh check.sh")
    code = "double() { echo $((2 * $1)); }\nhalf() { echo $(($1 / 2)); }\n"
    branch_to_review(scratch, {"calc.sh": code, "check.sh": CHECK_SCRIPT})
    return json.loads(scratch.cli("prove", "--format", "json").stdout)


def test_languages(scratch, example):
    verdicts = {each["name"]: each["verdict"] for each in prove_shell_code(scratch)["functions"]}

    assert verdicts == {"double": "noticed", "half": "unnoticed"}


def test_test_runners(scratch, example):
    prove_shell_code(scratch)

    log = gauntlet.Project(scratch.root).state_folder / "prove-output.txt"
    assert "asked for: doubles" in log.read_text()


def run_with_a_proposal(scratch):
    edit = {"old": "", "new": "Be brief."}
    draft = {"slug": "brief", "rationale": "So.", "target_path": "prompts/triage.md"}
    proposing = {"call": "*proposals*", "reply": {"proposals": [draft | {"edits": [edit]}]}}
    retro = {"id": "retro", "type": "retrospective", "proposer": "escalation"}
    raised, declined = review(finding(severity="minor")), triage("bikeshedding", "reject")
    play(scratch, proposing, raised, declined, after=[retro])
    scratch.commit()
    drive(scratch, "run", to="done")


def test_experiments(scratch, example):
    scratch.configure(disabled_plugins=["evals"])
    run_with_a_proposal(scratch)

    said = scratch.cli("proposals", "review", "--eval", "length").stdout

    assert "prompts/triage.md grows by 2 words" in said


def test_origin_recorders(scratch, example):
    built_in = gauntlet.Project(scratch.root).assets.read("prompts/triage.md")
    run_with_a_proposal(scratch)

    scratch.cli("proposals", "review", "--approve=feature/001")

    assert scratch.git("show", "HEAD:.gauntlet/prompts/triage.orig") == built_in.rstrip("\n")
