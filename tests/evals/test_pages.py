"""The console's pages for evals. All agents are scripted."""

import json
import re
import shutil
from html import unescape
from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from consoles import TOKEN, Console, words_of
from evaluating import (
    CASE,
    HAS_FILE,
    POLITE,
    RESULTS,
    SET,
    STORED,
    add_cycle,
    cite,
    counts,
    evaluate,
    ruling,
    store,
    work,
    write_case,
    write_member,
)
from helpers import add_roles, bash, script, task

CASE_PAGE = f"/evals/cases/{CASE}"
SAME = "No recorded setting differs. Not recorded: which model an alias"


@pytest.fixture
def stored(scratch):
    shutil.copytree(STORED, scratch.root / RESULTS / "1")
    return scratch


def compared(console, a, b, name=CASE):
    return console.page(f"/evals/compare/{name}?{urlencode({'a': a, 'b': b})}").words


def link(page, text):
    return unescape(re.search(rf'<a [^>]*?href="([^"]*)"[^>]*>{re.escape(text)}', page.body)[1])


def change_trial(scratch, change, *, append=False):
    """Change the stored `base-1`, or store another attempt at it."""
    log = scratch.root / RESULTS / "1/trials.jsonl"
    first, *others = log.read_text().splitlines()
    change(row := json.loads(first))
    lines = [first, *others, json.dumps(row)] if append else [json.dumps(row), *others]
    log.write_text("\n".join(lines) + "\n")


def test_a_change_of_model_is_named_however_the_cycles_came_about(scratch):
    choice = {"citations": [cite()], "reasoning": "It says so.", "product": "day"}
    turns = (work(), {"step": "tidy"}, ruling(cite()), {"call": "preference", "reply": choice})
    script(scratch, *turns, model="small")
    scratch.pipeline(task(), task("tidy", agent="mechanic"))
    base = {"id": "base", "pipeline": "standard"}
    presets = [base, base | {"id": "own", "model": "small"}]
    write_case(scratch, POLITE, presets=presets, preference={"question": "Day or night?"})
    evaluate(scratch, "--jobs=1")
    script(scratch, *turns, model="large")
    evaluate(scratch, "--preset=base", "--jobs=1")
    console = Console(scratch)
    changed = "agent builder scripted small scripted large"

    assert changed in compared(console, "@1", "@2")
    assert changed in compared(console, "own", "base")
    assert "agent mechanic scripted small scripted large" in compared(console, "@1", "@2")
    assert SAME in compared(console, "base@1", "own@1")
    words = console.page(CASE_PAGE).words
    assert "agent builder scripted large scripted small" in words
    assert "Cycle 2: changed: agent builder" in words
    assert SAME not in words

    judge = {"adapter": "scripted", "script": ".gauntlet/script.yaml", "model": "wiser"}
    add_roles(scratch, triage=judge)
    evaluate(scratch, "--jobs=1", verb="judge")
    words = compared(console, "base@1", "base@2")
    assert changed in words
    assert re.search(r"judge scripted \S* ?scripted wiser", words)

    for path in ("/evals/", CASE_PAGE, f"{CASE_PAGE}/2/base-1"):
        assert "Day or night?" in console.page(path).words
    for flags in ((), ("--html",)):
        assert "Day or night?" in evaluate(scratch, CASE, *flags, verb="report").stdout


def test_no_page_claims_more_than_the_results_show(stored):
    add_cycle(stored, presets=["base"], criteria=["file"])
    failed = {"status": "failed", "detail": "the judge is down", "findings": {}}
    change_trial(stored, lambda row: row["judging"].update(failed), append=True)
    head = stored.root / RESULTS / "1/cycle.json"
    reordered = json.loads(head.read_text())
    reordered["case"]["criteria"].reverse()
    reordered["case"]["criteria"][1]["must_pass"] = "listed.txt"
    listed = {"passed": False, "missing": "Not passed: test_greets (failed)."}
    head.write_text(json.dumps(reordered))
    change_trial(stored, lambda row: row["judging"]["findings"]["rulings"][0].update(listed))
    console = Console(stored)

    latest = console.page(CASE_PAGE)
    cycles = console.page(link(latest, "Compare cycles 1 and 2 of base")).words
    judged_again = console.page(f"{CASE_PAGE}/1/base-1").words

    assert "other is left out: the case has changed since it ran, in cycle 1" in latest.words
    assert "shared criteria 2/3 67% 3/3 100%" in cycles
    assert "The criteria differ" in cycles
    assert "base@1: 1 could not run, 1 kept an earlier verdict" in cycles
    assert "An older Gauntlet stored some of these results" in cycles
    assert SAME not in cycles
    assert "Judging again failed, so the earlier verdict stands: the judge is down" in judged_again
    assert listed["missing"] in judged_again
    assert "polite Passed The greeting is polite." in judged_again
    assert "The agent could not run" in console.page(f"{CASE_PAGE}/1/base-4").words
    assert "No preset 'bas' has run" in compared(console, "bas", "base")


def test_a_set_has_a_page_and_its_leader_meets_the_runner_up(scratch):
    store(scratch, a="+ " * 9)
    store(scratch, cycle=2, a="-- " * 9, b="-- " + "+! " * 8, c="++ " * 9)
    write_member(scratch, "new")
    console = Console(scratch)
    sentence = evaluate(scratch, SET, verb="report").stdout.splitlines()[-1]

    listed = console.page("/evals/")
    of_set = console.page(link(listed, SET))
    of_case = console.page(link(of_set, "c1"))

    assert "/evals/cases/" not in listed.body
    assert all(each in listed.words for each in (sentence, "b: 8 could not run", "Not run: new."))
    for words in (of_set.words, words_of(evaluate(scratch, SET, "--html", verb="report").stdout)):
        assert sentence in words
        assert "The top two: b against c, paired over 9 cases" in words
        assert "Cases that differ b c c0 0% 100%" in words
    assert "The top two: c against b" in of_case.words
    assert "a@2 is lower" in compared(console, "@1", "@2", SET)
    assert "a passes 100%" in console.page(link(of_set, "Cycle 1")).words
    assert "It has not run yet" in console.page(link(of_set, "new")).words
    for missing in (f"cases/{SET}", "sets/c0", f"sets/{SET}?cycle=3", "compare/new", "run/nope"):
        assert console.page(f"/evals/{missing}").status == 404
    for case, preset in (("c0", "x"), ("c1", "y")):
        for path in (scratch.root / ".gauntlet/eval-results" / case / "1").iterdir():
            path.write_text(path.read_text().replace('"a"', f'"{preset}"'))
    assert "share no case, so their settings cannot" in compared(console, "x@1", "y@1", SET)
    scratch.write(".gauntlet/eval-results/c0/2/trials.jsonl", "{}\n")
    assert re.search("tasks cannot be read.* c1 cycle 2", console.page("/evals/").words)


def test_a_cell_leads_to_its_trials_and_a_citation_to_its_line(stored):
    filler = "".join(f"+filler {number:060}\n" for number in range(3000))
    hunks = f"@@ -4,2 +4,3001 @@\n-Good day, all\n-Bye\n{filler}+  Good\n+  day\n"
    folder = stored.root / RESULTS / "1/trials/base-1"
    (folder / "diff.patch").write_text(f"diff --git a/hello.txt b/hello.txt\n{hunks}")
    events = (
        {"id": f"E{n}", "step": "work", "what": "Says", "text": "a\nb"} for n in range(1, 202)
    )
    (folder / "trace.jsonl").write_text("".join(json.dumps(each) + "\n" for each in events))
    citations = [cite(), cite(quote="-Bye"), cite("E201", "b", "trace")]
    change_trial(
        stored, lambda row: row["judging"]["findings"]["rulings"][1].update(citations=citations)
    )
    console = Console(stored)

    trials = console.page(link(console.page(CASE_PAGE), "<b>33%"))

    assert re.findall(r"(base-\d) (Passed|Failed)", trials.words) == [
        ("base-2", "Failed"),
        ("base-3", "Failed"),
        ("base-1", "Passed"),
    ]
    assert "1 of 3 judged trials passed 1 could not run" in trials.words
    for label, text in (("hello.txt:3004", "+  Good"), ("hello.txt:5 (rem", "-Bye"), ("E201", "b")):
        path, anchor = link(trials, label).split("#")
        assert re.search(f'id="{anchor}".*quoted.*>{re.escape(text)}<', console.page(path).body)
    html = evaluate(stored, CASE, "--html", verb="report").stdout
    assert set(re.findall('href="#([^"]*)"', html)) <= set(re.findall('id="([^"]*)"', html))


def test_an_eval_starts_only_with_the_estimate_that_was_shown(scratch):
    script(scratch, work())
    write_case(scratch, HAS_FILE, runs=2)
    console = Console(scratch)
    form = console.page(f"/evals/run/{CASE}")

    def send(shown, **fields):
        hidden = {name: shown.field(name) for name in ("csrf", "seen")}
        return console.ask(
            f"/evals/run/{CASE}",
            urlencode(hidden | {"preset": "base", "start": ""} | fields),
            Cookie=console.cookie,
            Accept="text/html",
            Content_Type="application/x-www-form-urlencoded",
        )

    write_case(scratch, HAS_FILE, runs=50)
    stale = send(form)
    refused = send(stale, budget="a lot")

    assert "about 2 calls to agents and judges, in 2 trials" in form.words
    assert (stale.status, refused.status) == (409, 409)
    assert re.search("The estimate has changed.* in 50 trials", stale.words)
    assert "Invalid value for '--budget'" in refused.words
    assert 'value="a lot"' in refused.body
    assert send(stale, csrf="wrong").status == 403
    assert not (scratch.root / RESULTS).exists()


@pytest.mark.slow
def test_an_eval_is_started_followed_stopped_and_read_on_a_phone(scratch, page):
    hold = bash("sh hold.sh")
    scratch.write(
        "hold.sh", 'until test -e "$HOME/go"; do sleep 0.05; done\necho Good day >hello.txt'
    )
    scratch.commit()
    script(scratch, work(hold), ruling(cite()))
    write_case(scratch, POLITE, presets=[{"id": "base", "runs": 2}, {"id": "unwanted"}])
    store(scratch, a="+ -", a_preset_with_a_long_name="+! +", another_long_name="- +")
    console, wait = Console(scratch), {"timeout": 60_000}
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{console.url}/evals/?p={TOKEN}")

    def press(name, role="button"):
        page.get_by_role(role, name=name).first.click(**wait)

    def assert_fits():
        too_wide = """[document.documentElement, ...document.querySelectorAll(".card")]
            .filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.className)"""
        assert page.evaluate(too_wide) == [], page.url

    press(f"Run {CASE}", "link")
    page.get_by_label("unwanted").uncheck()
    press("Update the estimate")
    expect(page.locator("main")).to_contain_text("about 4 calls to agents and judges, in 2 trials")
    assert_fits()
    press("Start")
    expect(page.locator("#running")).to_contain_text("0 of 2 trials finished", **wait)
    assert_fits()
    press("Stop")
    expect(page.locator("#activity")).to_contain_text("Unfinished: 0 of 2", **wait)
    press(f"Run {CASE}", "link")
    page.get_by_label("unwanted").uncheck()
    press("Update the estimate")
    expect(page.locator("main")).to_contain_text("continues the unfinished cycle")
    press("Start")
    expect(page.locator("#running")).to_be_visible(**wait)
    (Path.home() / "go").touch()
    expect(page.locator("#trials")).to_contain_text("base-2 passed", **wait)
    expect(page.locator("#running")).to_have_count(0, **wait)
    assert counts(scratch) == {"base": (2, 2, 2)}

    press("100% 2/2", "link")
    assert_fits()
    press("hello.txt:1", "link")
    expect(page.locator(":target")).to_have_text("+Good day")
    expect(page.locator(":target")).to_be_in_viewport()
    assert_fits()
    for path in ("", f"sets/{SET}", "cases/c0", f"compare/{SET}"):
        page.goto(f"{console.url}/evals/{path}")
        assert_fits()
    scratch.write("report.html", evaluate(scratch, SET, "--html", verb="report").stdout)
    page.goto((scratch.root / "report.html").as_uri())
    assert_fits()
    page.locator('a[href="#c0/a/polite"]').click()
    page.locator(":target").get_by_role("link", name="a-1 passed").click()
    expect(page.locator(":target")).to_be_visible()
