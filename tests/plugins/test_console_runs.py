"""The console's list of runs, its start form, and what a run's page shows and offers."""

import json
import re
import zlib
from datetime import UTC, datetime
from pathlib import Path

import gauntlet
import side_by_side
from consoles import Console, in_order
from helpers import bash, drive, gate, on_base, script, shell, status, task
from publishing import build, pull_request
from reviewing import NOTHING_NEW

RUN = "/runs/feature"
WAIT = 'until test -e "$HOME/go"; do sleep 0.05; done'


def listed(console, query=""):
    return re.findall('id="run-([^"]*)"', console.page(f"/?{query}").body)


def wait_for(scratch, state, slug="feature"):
    scratch.wait_until(
        lambda: (run := scratch.run(slug)).situation == state and not run.state.driver
    )


def test_the_list_puts_first_all_that_waits_for_a_person_and_is_filtered(scratch):
    console = Console(scratch)
    assert "No runs yet" in console.page("/").words
    script(scratch, {"error": "usage_limit"})
    steps = {"merged": shell("a"), "unmerged": shell("a"), "limited": task(), "asks": gate()}
    for slug, step in steps.items():
        scratch.pipeline(step)
        scratch.cli("run", slug, "-m", f"Export {slug}-Invoices.")
    scratch.cli("finish", "merged")

    page = console.page("/").words

    waiting = ("Awaits approval", "Usage limit", "Export unmerged-Invoices. Done, not merged")
    assert in_order(page, "Needs you 3", *waiting, "Finished 1 merged")
    assert console.page("/pulse").json["waiting"] == 3
    assert listed(console, "state=Needs+you&q=merged") == listed(console, "state=unmerged")
    assert listed(console, "q=export+ASKS-invoices") == listed(console, "q=approval") == ["asks"]
    assert "Show all 4 runs" in console.page("/?state=done&q=asks").words
    assert [row["slug"] for row in console.api("?status=done&q=un").json] == ["unmerged"]
    scratch.configure(resume_on_quota="auto")
    assert listed(console, "state=Resumes+by+itself") == ["limited"]
    scratch.write(".gauntlet/config.yaml", "run_rot: x\n")
    assert "did you mean 'run_root'" in console.page("/").words


def test_a_damaged_run_is_named_on_each_page_and_hides_no_other(scratch):
    scratch.pipeline(shell("a"))
    for run_id in ("run-1", "run-2"):
        drive(scratch, "run", f"--run-id={run_id}", to="done")
        journal = scratch.run().folder / "journal.jsonl"
        scratch.cli("clean", "feature", "--force")
    console, whole = Console(scratch), journal.read_bytes()

    def with_an_unknown_step(line):
        body = line.rpartition(b',"crc"')[0].replace(b'"step":"a"', b'"step":"other"')
        return b'%s,"crc":"%08x"}\n' % (body, zlib.crc32(body + b"}"))

    for damage in (b"nonsense\n", b"".join(map(with_an_unknown_step, whole.splitlines()))):
        journal.write_bytes(damage)
        history = console.page(f"{RUN}/history")
        assert history.status == 200
        assert in_order(history.words, "damaged", "run-2", "Damaged", "run-1", "Done")
        for path in ("", "/gate", "/diff", "/report", "/judge-audit", "/steps/a"):
            page = console.page(RUN + path)
            assert (page.status, "damaged" in page.words) == (409, True), path
        assert "Damaged" in console.page(f"{RUN}/history?run_id=run-1").words
        assert [r["state"] for r in console.api("/feature/history").json["runs"]] == [
            "unknown",
            "done",
        ]
        assert in_order(console.page("/").words, "Needs you 1", "Damaged")


def test_a_run_is_told_paused_synced_and_revised_from_its_page(scratch):
    script(scratch, {"step": "work", "tools": [bash("touch a")]}, NOTHING_NEW)
    scratch.pipeline(shell("wait", WAIT), task())
    console = Console(scratch)
    console.api("", {"slug": "feature"})
    scratch.wait_until(lambda: scratch.run().state.current)
    page, run = console.page(RUN), scratch.run()
    assert page.actions == ["abort", "tell", "pause"]
    so_far_s = (datetime.now(UTC) - run.state.current.attempts[0].started).total_seconds()
    working = re.search(r"([\d.]+)s working", console.page(f"{RUN}/report").words)[1]
    assert float(working) >= round(min(so_far_s, 9), 1)

    assert console.submit(page, "pause").status == 303
    assert console.page(RUN).actions == ["abort", "tell"]
    (Path.home() / "go").touch()
    wait_for(scratch, "parked_waiting")
    assert console.submit(page, "tell", text="--help <b>me</b>").status == 303
    assert "--help <b>me</b> Not delivered yet" in console.page(RUN).words

    assert console.submit(page, "sync").status == 409
    on_base(scratch, {"new.txt": "new\n"})
    assert console.submit(console.page(RUN), "sync").status == 303
    wait_for(scratch, "done")
    page = console.page(RUN)
    assert "Delivered to builder, first at work." in page.words
    assert sorted(page.actions) == ["clean", "finish", "publish"]
    assert in_order(page.words, "Revise…", "A draft of its pull request")
    assert console.submit(page, "publish").status == 409
    assert console.page(f"{RUN}/diff?to=main").actions == []
    comments = {"place": ["a:1", "a:2 (removed)"], "quote": ["x", "y"], "comment": ["Why?", "No."]}
    changes = console.page(f"{RUN}/diff")
    assert console.submit(changes, "revise", text="Rename it.", **comments).status == 303
    requests = json.loads(scratch.run().state.added[-1].text)["steps"][0]["requests"]
    assert [(each["finding"]["location"], each["finding"]["claim"]) for each in requests] == [
        ("note 1", "Rename it."),
        ("a:1", "Why?"),
        ("a", "No."),
    ]
    scratch.wait_until(lambda: not scratch.run().state.driver)


def test_a_run_goes_from_an_issue_to_its_pull_request(scratch, github):
    build(github)
    console = Console(scratch)

    assert console.submit(console.page(RUN), "publish").status == 303

    page, url = console.page(RUN), pull_request(github).url
    labels = [action["label"] for action in status(scratch)["next_actions"]]
    assert (labels, page.actions) == (["follow", "publish", "clean"], labels)
    assert f'href="{url}"' in page.body
    assert listed(console, "state=published") == ["feature"]
    followed = console.submit(page, "follow").headers["Location"]
    words = console.page(followed).words
    assert in_order(words, "It is followed", f"your command Nothing is new on {url}")
    assert "lacks the latest work" not in words
    gauntlet.Git(scratch.run().worktree)("commit", "--allow-empty", "--message", "Do more")
    assert in_order(console.page(RUN).words, "lacks the latest work", "Update the pull request")

    scratch.pipeline(gate())
    number = github.open_issue("Add exports", "As CSV.")
    form = {"csrf": page.field("csrf"), "slug": "exports", "source": "issue", "issue": number}
    assert console.post("/runs", form | {"task": "Left over."}).status == 303
    wait_for(scratch, "parked_gate", "exports")
    assert listed(console, "q=csv") == ["exports"]
    assert "Take in my edits" in console.page("/runs/exports").words


def test_the_start_form_keeps_its_content_when_refused_and_starts_from_a_plan(scratch):
    scratch.pipeline(gate(), description="Only <i>asks</i>.")
    scratch.write(".gauntlet/pipelines/broken.yml", "name: [")
    scratch.write("todo.md", "# Exports\n\nWrite CSV files.\n")
    console = Console(scratch)
    page = console.page("/new")
    assert re.search('name="slug"[^>]* value=""', page.body)
    assert in_order(page.words, "broken.yml:", "one small task", "standard Only <i>asks</i>.")
    form = {"csrf": page.field("csrf"), "slug": "feature", "pipeline": "quick", "plan": "todo.md"}

    refused = console.post("/runs", form | {"source": "task", "task": "One\r\n</textarea>two"})

    assert (refused.status, 'role="alert"' in refused.body) == (409, True)
    kept = ('value="feature"', '"task" selected', ">One\n&lt;/textarea&gt;two<", "todo.md")
    assert in_order(refused.body, *kept, "selected>quick")
    assert "The issue is missing" in console.post("/runs", form | {"source": "issue"}).words
    form |= {"slug": "exports", "source": "plan", "pipeline": "broken"}
    assert in_order(console.post("/runs", form).body, "have been written", '"prd" selected')
    started = console.post("/runs", form | {"source": "prd", "pipeline": "standard"})
    assert "Read as" in console.page(started.headers["Location"]).words
    wait_for(scratch, "parked_gate", "exports")
    assert "Write CSV files." in scratch.run("exports").published("plan.md").read_text()
    again = console.post("/runs", form | {"source": "prd", "pipeline": "standard"})
    assert "already has a run: it is waiting for you" in again.words


def test_phases_are_followed_on_the_plans_graph_despite_a_waived_precondition(scratch):
    text = side_by_side.plan(P1=[], P2=[], P3=["P1", "P2"], P4=["P1", "P3"])
    needy = text.replace('"goal"', '"preconditions": [{"path": "data.db"}], "goal"', 1)
    side_by_side.set_up(scratch, needy, {"step": "work.1", "error": "usage_limit"})
    work, *others = side_by_side.STEPS
    steps = [work | {"preconditions_from": "plan"}, *others]
    loop = {"id": "phases", "foreach": "plan.phases", "steps": steps}
    scratch.pipeline(stages=[{"id": "plan", "steps": [gate(preflight="plan_preconditions")]}, loop])
    drive(scratch, "run", to="parked_gate")
    console = Console(scratch)
    asked = console.page(f"{RUN}/gate")
    assert in_order(asked.words, "Unmet: data.db", "Approve despite unmet preconditions")
    console.submit(asked, "approve", skip_preflight="on")
    wait_for(scratch, "parked_usage_limit")

    page = console.page(RUN)

    nodes = ("P1 Done", "P2 Usage limit at work", "After P1, P2.", "Pending", "After P3.")
    assert in_order(page.words, *nodes)
    assert page.body.count("<path ") == 3
    assert f'href="{RUN}.P2">See P2<' in page.body
    targets = re.findall('href="#(group-[^"]*)"', page.body)
    assert [f'id="{target}"' in page.body for target in targets] == [True] * 4
    schedule = console.page(f"{RUN}/report").body.partition("Working time by step")[2]
    bars = re.findall(r'<rect x="([\d.]+)%" width="([\d.]+)%"', schedule)
    _gate, (start, length), *phases = bars
    assert (round(float(start) + float(length)), len(phases)) == (100, 4)
    assert console.broken_links(RUN) == {}
    to_the_phase = console.page(f"{RUN}/steps/work.1?view=prompt").headers["Location"]
    assert to_the_phase == f"{RUN}.P2/steps/work.1?view=prompt"
    for tab in ("diff", "evidence", "judge-audit", "history"):
        assert in_order(console.page(f"{RUN}/{tab}").body, "leaves out", f'"{RUN}.P2/{tab}">P2<')


def test_what_a_plugin_adds_goes_when_it_is_turned_off(scratch):
    scratch.pipeline(gate())
    drive(scratch, "run", to="parked_gate")
    scratch.configure(disabled_plugins=["steering", "evals"])
    console = Console(scratch)

    page = console.page(RUN)

    assert (page.actions, "Evals" in page.words) == (["resume", "abort"], False)
    assert console.submit(page, "tell", text="Hurry.").status == 409


def test_a_steps_attempts_are_set_apart_and_a_run_says_how_it_was_held(scratch):
    script(scratch, {"reply": "Tried."})
    profiles = json.loads((scratch.root / ".gauntlet/config.yaml").read_text())["agents"]
    scratch.write(".gauntlet/limited.yaml", [{"error": "usage_limit"}])
    limited = {"script": ".gauntlet/limited.yaml", "fallback": "spare"}
    agents = profiles | {"builder": profiles["builder"] | limited, "spare": profiles["builder"]}
    scratch.configure(agents=agents)
    check = r"seq -f '%g%%' 3000 | tr '\n' '\r'; echo; test -e $HOME/ok || ! touch $HOME/ok"
    scratch.pipeline(task(), shell("check", check, on_fail={"route_to": "work", "max_retries": 1}))
    drive(scratch, "run", to="done")
    console = Console(scratch)

    output, transcript = (console.page(f"{RUN}/steps/{key}").words for key in ("check", "work"))

    assert in_order(output, "Attempt 1, from", "3000% Attempt 2, from", "3000%")
    assert "2999%" not in output
    assert in_order(transcript, "Attempt 1", "Tried.", "Attempt 2", "Tried.")
    assert "No agent has reported any tokens or cost." in console.page(f"{RUN}/report").words
    assert re.search("onfined Sandbox: .* Fallback .*spare", console.page(RUN).words)
