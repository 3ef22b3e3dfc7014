"""What the console shows of a run, and what its forms and routes do to one."""

import os
import re
import signal
from contextlib import ExitStack

import pytest

from consoles import TOKEN, Console, in_order
from crashing import PAUSE, start_until_paused
from helpers import (
    DOCUMENTS,
    assert_refused,
    bash,
    commit,
    cycle,
    drive,
    examples,
    gate,
    journal,
    script,
    shell,
    status,
    task,
    write,
)
from reviewing import NOTHING_NEW, finding, review, triage

GATE = "/runs/feature/gate"


@pytest.mark.parametrize(
    ("turn", "state", "label", "text"),
    [
        ({"reply": "STOP: why?"}, "parked_for_response", "respond", "--Go on."),
        ({"reply": "STOP: why?"}, "parked_for_response", "accept_artifacts", ""),
        ({"error": "refused", "reply": "No login."}, "halted", "resume", ""),
    ],
)
def test_a_stop_is_stated_with_the_actions_of_status_and_they_work(
    scratch, turn, state, label, text
):
    script(scratch, turn | {"times": 1}, {"reply": '{"outcome": "proceed"}'})
    scratch.pipeline(task(halt_on="STOP"))
    drive(scratch, "run", to=state)
    console, report = Console(scratch), status(scratch)

    page = console.page("/runs/feature")

    labels = [a["label"] for a in report["next_actions"] if a["kind"] != "observe"]
    assert page.actions == [*labels, "tell"]
    assert report["message"][1:] in page.words
    assert console.submit(page, "approve").status == 409
    assert console.submit(page, label, text=text).status == 303
    scratch.wait_until(lambda: scratch.run().situation == "done")
    assert not text or scratch.run().state.decisions[0].text == text


def test_a_wedged_driver_is_offered_for_recovery(scratch):
    scratch.configure(heartbeat_interval_s=0.2)
    scratch.pipeline(shell("wait", PAUSE))
    console, driver = Console(scratch), start_until_paused(scratch)
    driver.send_signal(signal.SIGSTOP)
    scratch.wait_until(lambda: in_order(console.page("/").words, "Needs you 1", "Wedged"))
    assert console.page("/runs/feature").actions[:2] == ["recover", "abort"]

    assert console.submit(console.page("/runs/feature"), "recover").status == 303

    assert scratch.run().situation == "interrupted"


def test_a_decision_is_refused_once_what_the_page_showed_has_changed(scratch):
    scratch.pipeline(gate(show=["prd.md"]))
    drive(scratch, "run", to="parked_gate")
    console = Console(scratch)
    page = console.page(GATE)
    scratch.write(f"{DOCUMENTS}/prd.md", "# Something else\n")

    refusal = console.submit(page, "approve", text="My careful notes.")

    assert (refusal.status, "My careful notes." in refusal.words) == (409, True)
    assert "has changed" in console.page(f"{GATE}-check?seen={page.field('seen')}").words
    assert_refused(scratch.cli("approve", "feature", "--seen", page.field("seen")), "look again")
    page = console.page(GATE)
    assert "Something else" in page.words

    (scratch.run().worktree / "late.txt").touch()
    assert "the branch has changed" in console.submit(page, "approve").words.lower()
    page = console.page(GATE)
    assert in_order(page.words, "neither tested nor reviewed", "late.txt")
    assert console.submit(page, "approve").status == 303
    assert len(journal(scratch, "Decided")) == 1


def test_agents_markup_stays_text_on_every_page(scratch):
    nasty = "<script>x</script><img src=x> ![a](http://e.example/i) [b](javascript:x) \u202e"
    script(
        scratch,
        {
            "step": "work",
            "tools": [write("<img>.md", nasty), bash(f"echo '{nasty}'")],
            "reply": nasty,
        },
        review(
            finding(severity="minor", claim=nasty, evidence=nasty, location=f"README.md:1 {nasty}")
        ),
        triage("not_applicable", "reject", reasoning=nasty),
        NOTHING_NEW,
    )
    scratch.write(
        f"{DOCUMENTS}/prd.md", f"# {nasty}\n\n[c](http://e.example)\n\n```<img>\n{nasty}\n```\n"
    )
    scratch.pipeline(task(), commit(), cycle(), gate(show=["prd.md"]))
    drive(scratch, "run", to="parked_gate")
    console = Console(scratch)

    for path in ("", "/gate", "/diff", "/judge-audit", "/steps/work", "/steps/work?view=events"):
        content = console.page(f"/runs/feature{path}").body.partition("<main")[2]
        assert "&lt;img" in content, path
        assert not re.search('<script|<img|\u202e|href="(http|javascript)', content), path


def test_a_long_log_is_read_a_window_at_a_time_with_nothing_left_out(scratch):
    scratch.pipeline(
        shell("count", "seq 5000; head -c 200000 /dev/zero | tr '\\0' x; echo; echo end")
    )
    drive(scratch, "run", to="done")
    console, whole = (
        Console(scratch),
        (scratch.run().step_folder("count") / "output.txt").read_text(),
    )
    link, windows = "/runs/feature/steps/count", []

    while link:
        body = console.page(link).body
        windows.insert(0, re.search(r'class="output" data-entries><span>([^<]*)', body)[1])
        earlier = re.search(r'id="earlier" class="more" href="([^"]*)', body)
        link = earlier and earlier[1].replace("&amp;", "&")

    assert len(windows) > 3
    assert "".join(windows).partition("\n")[2] == whole.partition("\n")[2]
    chunks = [console.api("/feature/steps/count/log").json]
    while not chunks[-1]["eof"]:
        chunks.append(console.api(f"/feature/steps/count/log?from={chunks[-1]['end']}").json)
    assert "".join(chunk["text"] for chunk in chunks) == whole


def test_the_audit_is_filtered_and_the_spend_is_charted(scratch):
    priced = {"input_tokens": 900, "cost_usd": 1.5}
    script(
        scratch,
        {"step": "a", "tools": [bash("touch a"), bash("git push")], "usage": priced},
        {"usage": {"input_tokens": 100}},
    )
    scratch.pipeline(task("a"), task("b", agent="reviewer"))
    drive(scratch, "run", to="done")
    console = Console(scratch)

    for query in ("decision=deny", "q=PUSH&step=a"):
        audit = console.page(f"/runs/feature/judge-audit?{query}").words
        assert (bool(in_order(audit, "1 of 2", "git push")), "Bash touch" in audit) == (True, False)
    report = console.page("/runs/feature/report")
    assert "Tokens by agent builder $1.50 900 tokens reviewer unknown 100 tokens" in report.words
    assert "Cost: $1.50 + unknown." in scratch.cli("report", "feature").stdout
    for path in ("/", "/runs/feature", "/runs/feature/report", "/runs/feature/history"):
        assert "$1.50 + unknown" in console.page(path).words
    assert 'width="100.00%"' in report.body


def test_the_api_starts_reads_and_steers_a_run(scratch):
    script(scratch, {"tools": [bash("echo x >> a.txt")]})
    scratch.pipeline(task(), commit(), gate(show=["prd.md"]))
    console = Console(scratch)

    def wait_for_the_gate():
        scratch.wait_until(lambda: console.api("").json[0]["state"] == "parked_gate")

    assert "gauntlet new other" in console.api("", {"slug": "other"}).json["detail"]
    assert console.api("", {"slug": "../x"}).status == 400
    run_id = console.api("", {"slug": "feature"}).json["run_id"]
    wait_for_the_gate()

    assert console.api("/feature").json["run_id"] == run_id
    assert console.api("/feature/gate").json["artifacts"][0]["content"].startswith("# A feature")
    assert "+x" in console.api("/feature/diff").json["diff"]
    assert "| parked |" in console.api("/feature/report").json["report"]
    assert console.api("/feature/judge-audit").json["entries"][0]["decision"] == "allow"
    assert "prompt.md" in [a["name"] for a in console.api("/feature/steps/work").json["artifacts"]]
    assert "start  work" in console.api("/feature/serve-log").json["text"]
    assert console.api("/feature/reject", {"notes": "More."}).status == 400
    assert console.api("/feature/reject", {"note": "More."}).status == 422
    assert console.api("/feature/approve", {"gate": "other"}).status == 409
    assert console.api("/feature/reject", {"notes": "More.", "confirm": True}).status == 200
    wait_for_the_gate()
    assert console.api("/feature/abort", {"confirm": True}).json["status"] == "aborted"
    console.api("", {"slug": "feature"})
    wait_for_the_gate()
    history = console.api("/feature/history").json["runs"]
    assert [(row["active"], row["status"]) for row in history] == [
        (True, "parked"),
        (False, "aborted"),
    ]
    earlier = console.page(f"/runs/feature?run_id={run_id}")
    assert ("an earlier run" in earlier.words, earlier.actions) == (True, [])


def test_streams_follow_a_run_and_many_of_them_leave_the_console_free(scratch):
    scratch.pipeline(gate())
    drive(scratch, "run", to="parked_gate")
    console = Console(scratch)
    with ExitStack() as open_:
        first, *others = (
            open_.enter_context(console.connect("/events", X_Gauntlet_Token=TOKEN))
            for _ in range(30)
        )
        assert {other.readline() for other in others} == {b"event: snapshot\n"}
        assert console.page("/").status == 200

        drive(scratch, "approve", to="done")

        assert any(b'"status": "done"' in line for line in first)


def test_a_tab_is_told_what_the_driver_has_already_put_on_the_desktop(scratch, tmp_path):
    scratch.write("bin/osascript", "#!/bin/sh\n").chmod(0o755)
    scratch.pipeline(gate())
    drive(scratch, "run", to="parked_gate")
    os.environ |= {
        "PATH": f"{scratch.root}/bin:{os.environ['PATH']}",
        "GAUNTLET_NOTIFY_DISABLED": "",
    }
    scratch.spawn("run", "told", "-m", "Do it.").wait()
    console = Console(scratch)

    def notices():
        return {n["title"]: n["on_desktop"] for n in console.page("/pulse").json["notices"]}

    scratch.wait_until(lambda: len(notices()) == 2)
    assert notices() == {"feature: gate reached": False, "told: gate reached": True}
    scratch.configure(web={"notify": {"in_tab": False}})
    assert notices() == {}


def test_another_plugin_adds_a_page_behind_the_login(scratch, tmp_path):
    scratch.write("site/acme-1.dist-info/METADATA", "Name: acme\nVersion: 1\n")
    scratch.write("site/acme-1.dist-info/entry_points.txt", "[gauntlet]\nacme = acme\n")
    (example,) = examples("console.md", "python")
    scratch.write("site/acme.py", example)
    scratch.pipeline(gate())
    drive(scratch, "run", to="parked_gate")
    os.environ["PYTHONPATH"] = str(scratch.root / "site")
    console = Console(scratch)

    assert in_order(console.page("/slugs/").words, "Runs Slugs", "feature")
    assert console.ask("/slugs/").status == 401


def test_a_gate_hides_no_word_of_a_document_and_no_file(scratch):
    prd = [
        '[docs](http://example.com/caf\xe9 "titled")',
        "```text informed\ncode\n```",
        "| a | b |\n|---|---|\n| 1 | 2 | surplus |",
        "> " * 25 + "nested",
        "&#x202E; so\xadft joi\u200dner \u26a0\ufe0f",
    ]
    scratch.write(f"{DOCUMENTS}/prd.md", "\n\n".join(prd))
    scratch.pipeline(shell("a", f"echo x > {DOCUMENTS}/extra.py"), commit(), gate(show=["prd.md"]))
    assert "extra.py" in drive(scratch, "run", to="parked_gate").stdout

    words = Console(scratch).page(GATE).words

    assert "do not show below: titled informed surplus nested 1 docs" in words
    assert "&#x202E; so<U+00AD>ft joi<U+200D>ner \u26a0\ufe0f" in words
    assert f"{DOCUMENTS}/extra.py" in words


def test_an_order_for_an_earlier_run_leaves_the_current_one_alone(scratch):
    scratch.pipeline(gate())
    drive(scratch, "run", "--run-id=old", to="parked_gate")
    drive(scratch, "abort", to="aborted")
    console = Console(scratch)
    console.api("", {"slug": "feature"})
    assert scratch.run().situation != "orphaned"
    scratch.wait_until(lambda: scratch.run().situation == "parked_gate")

    assert console.api("/feature/abort?run_id=old", {"confirm": True}).status == 409
    assert console.api("/feature/approve", {"gate": "a\0b"}).status == 409
    ranges = ("from=%00", "from=main:README.md", "to=gauntlet/feature~1")
    assert [console.api(f"/feature/diff?{each}").status for each in ranges] == [404, 404, 200]
    assert scratch.run().situation == "parked_gate"
