"""What is said of results: in a terminal, to programs, and on pages."""

import json
import re
import shutil
from xml.etree import ElementTree

import pytest

from consoles import Console
from evaluating import (
    CASE,
    HAS_FILE,
    POLITE,
    RESULTS,
    STORED,
    add_cycle,
    cite,
    counts,
    evaluate,
    multiply,
    report,
    ruling,
    simple_case,
    trial,
    work,
    write_case,
)
from gauntlet import Usage
from gauntlet.spend import Spend
from gauntlet_evals.reports.formatting import dollars
from gauntlet_evals.results.summary import Cost
from helpers import assert_refused, script

HOSTILE = "<script>alert(1)</script> \x1b]0;title\x07"


@pytest.fixture
def stored(scratch):
    """Results that a release wrote. Never regenerate them.

    In `base`, trial 1 passed, 2 and 3 were rude, and 4 could not run. `other` passed once.
    """
    shutil.copytree(STORED, scratch.root / RESULTS / "1")
    return scratch


def say(scratch, verb, *args):
    return evaluate(scratch, CASE, *args, verb=verb).stdout


def test_results_in_format_1_open_whole(stored):
    base, _ = report(stored)["presets"]

    assert counts(stored) == {"base": (4, 3, 1), "other": (1, 1, 1)}
    assert base["pass_rate"] == 1 / 3
    assert base["pass_k"] == {"1": 1 / 3, "2": 0, "3": 0}
    assert [(each["id"], each["passed"]) for each in base["criteria"]] == [
        ("file", 3),
        ("polite", 1),
    ]
    assert (base["cost_usd"], base["execution"]["error"]) == (0.75, 1)
    assert trial(stored)["judging"]["findings"]["rulings"][1]["citations"] == [cite()]
    assert "> hello.txt: Good day" in say(stored, "show", "base-1")


def test_a_report_gives_the_judged_count_and_what_keeps_failing(stored):
    text = say(stored, "report")

    assert re.search(r"base +1/3 33% +6% to 79% .* 1 could not run", text)
    assert "Scripted agents" in text
    assert "polite was done wrongly in 2 trials" in text
    assert f"gauntlet eval show {CASE} base-2" in text
    (action,) = report(stored)["actions"]
    assert [each["id"] for each in action["trials"]] == ["base-2", "base-3"]
    assert "greet (scripted)" in evaluate(stored, verb="report").stdout


def test_a_trial_that_could_not_run_makes_no_run_cheaper(stored):
    assert report(stored)["presets"][0]["run_cost_usd"] == 0.25
    assert re.search(r"cost of a run +\$0.25 +\$0.25", say(stored, "compare"))
    assert "Cost of a run $0.25 $0.25" in Console(stored).page("/evals/cases/greet").words


def test_a_partly_known_cost_reads_as_that_of_a_run():
    partly_known = Spend(Usage(cost_usd=1.5), unpriced=1)
    assert dollars(Cost(1.5, partial=True, trials=2)) == partly_known.cost_text


def test_the_list_of_cases_says_what_is_left_out_and_what_is_older(stored):
    add_cycle(stored, presets=["other"])

    assert re.search(r"2 +base@1 +1/3 .* 1 could not run", evaluate(stored, verb="report").stdout)
    assert "base@1: 1 could not run" in Console(stored).page("/evals/").words


def test_dropping_a_criterion_is_no_improvement(stored):
    add_cycle(stored, criteria=["file"])

    (compared,) = json.loads(say(stored, "compare", "base@1", "base@2", "--json"))

    gaps = {each["measure"]: each["difference"] for each in compared["measures"]}
    assert gaps == {"shared criteria": 0, "file": 0}
    assert re.search(r"\n1 .* judged by other criteria\n2 .*100%\n", say(stored, "report"))
    assert "judged by other criteria" in Console(stored).page("/evals/cases/greet").words


@pytest.mark.parametrize(("base", "other"), [((0, 2), (2, 0)), ((1, 4), (5, 0)), ((3, 7), (8, 2))])
def test_an_interval_and_its_conclusion_agree(stored, base, other):
    multiply(stored, base=base, other=other)

    rows = re.findall(r"\((\S+) to (\S+)\) +(.*)", say(stored, "compare"))

    assert len(rows) == 3
    assert all((int(low) <= 0 <= int(high)) == ("too small" in said) for low, high, said in rows)


def test_any_change_to_a_profile_is_named(scratch):
    simple_case(scratch)
    evaluate(scratch)
    script(scratch, work(), model="large", max_turns=7)
    evaluate(scratch)

    (compared,) = json.loads(say(scratch, "compare", "--json"))

    assert compared["settings"]["agent builder"] == ["scripted", "scripted large"]
    assert compared["settings"]["agent builder max_turns"] == [None, "7"]
    assert "changed: agent builder, agent builder max_turns" in say(scratch, "report")


def test_junit_tells_failures_from_errors(stored):
    suites = ElementTree.fromstring(say(stored, "report", "--junit"))

    assert [suites.get(key) for key in ("tests", "failures", "errors")] == ["5", "2", "1"]
    assert suites.find(".//testcase[@name='base-2']/failure").get("message") == "not met: polite"


def test_a_small_sample_settles_nothing(stored):
    assert "the sample is too small to tell" in say(stored, "compare")
    assert re.search(
        r"agent builder +scripted +scripted large", say(stored, "compare", "base", "other")
    )
    assert_refused(stored.cli("eval", "compare", CASE, "base", "othr"), "'other'")
    assert_refused(stored.cli("eval", "compare", CASE, "1", "2"), "'2' has no results")


@pytest.mark.parametrize(
    ("base", "other", "finding"),
    [((10, 10), (19, 1), "higher"), ((19, 1), (10, 10), "lower"), ((990, 10), (990, 10), "close")],
)
def test_a_large_sample_settles_a_comparison(stored, base, other, finding):
    multiply(stored, base=base, other=other)

    (compared,) = json.loads(say(stored, "compare", "--json"))

    assert compared["measures"][0]["finding"] == finding


def test_cycles_are_shown_and_compared(scratch):
    simple_case(scratch, {"step": "work", "reply": "No."})
    evaluate(scratch)
    script(scratch, work())
    evaluate(scratch)

    assert [each["presets"][0]["passed"] for each in report(scratch)["cycles"]] == [0, 1]
    assert counts(scratch, "--cycle=1") == {"base": (1, 1, 0)}
    assert say(scratch, "compare") == say(scratch, "compare", "1", "2")
    assert "base@1 against base@2" in say(scratch, "compare")


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("trials.jsonl", "{}\n", "trials.jsonl:1: damaged"),
        ("cycle.json", "", "cycle.json:1: damaged"),
        ("cycle.json", '{"format": 2}', "a newer Gauntlet"),
    ],
)
def test_damaged_results_are_named(stored, name, text, problem):
    stored.write(f"{RESULTS}/1/{name}", text)

    assert_refused(stored.cli("eval", "report", CASE), problem)


def test_what_a_model_says_stays_text(scratch):
    script(scratch, work(), ruling(passed=False, missing=HOSTILE, reasoning=HOSTILE))
    write_case(scratch, HAS_FILE, POLITE, runs=2, task=HOSTILE)
    evaluate(scratch)

    page, junit = (say(scratch, "report", flag) for flag in ("--html", "--junit"))
    console = Console(scratch)
    pages = [console.page(f"/evals/{path}").body for path in ("", "cases/greet/1/base-1")]

    assert all(
        "&lt;script&gt;alert" in each and "<script>alert" not in each for each in (page, *pages)
    )
    assert "<script>" in ElementTree.fromstring(junit).findtext(".//failure")
    assert "\x1b" not in page + say(scratch, "report") + say(scratch, "show", "base-1")


def test_the_console_shows_the_rest_beside_a_damaged_case(stored):
    stored.write(".gauntlet/eval-results/broken/1/cycle.json", "")
    write_case(stored, HAS_FILE, name="unrun")
    console = Console(stored)

    words = console.page("/evals/").words

    assert all(each in words for each in ("1/3", "damaged", "gauntlet eval run unrun"))
    assert "+Good day" in console.page("/evals/cases/greet/1/base-1/diff.patch").body
    for missing in ("nope", "greet?cycle=2", "greet/1/base-9", "greet/1/base-1/work.patch"):
        assert console.page(f"/evals/cases/{missing}").status == 404
    assert console.ask("/evals/").status == 401
