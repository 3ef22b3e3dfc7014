"""Sets of cases: running them as one, and what is said about them. All agents are scripted."""

import json
import re

import pytest

from evaluating import HAS_FILE, POLITE, SET, SET_FILE, evaluate, store, work, write_member
from helpers import assert_refused, script


def say(scratch, verb, *args):
    return evaluate(scratch, SET, *args, verb=verb).stdout


def test_a_set_runs_under_one_budget_and_resumes_as_a_whole(scratch):
    script(scratch, work(usage={"input_tokens": 1, "cost_usd": 1}))
    start = scratch.git("rev-parse", "HEAD")
    scratch.write("later.txt", "")
    scratch.commit()
    scratch.write(SET_FILE, {"presets": [{"id": "shared", "runs": 2}], "setup": "touch ready"})
    write_member(
        scratch, "a", presets=[{"id": "shared"}], criteria=[{"id": "no", "check": "false"}]
    )
    old_and_ready = {"id": "start", "check": "test -f ready && test ! -f later.txt"}
    write_member(scratch, "b", ref=start, criteria=[old_and_ready])

    assert "about 3 calls to agents and judges, in 3 trials" in say(scratch, "run", "--estimate")
    assert not (scratch.root / ".gauntlet/eval-results").exists()
    first = say(scratch, "run", "--budget=2", "--jobs=1")
    estimate = say(scratch, "run", "--estimate")
    second = evaluate(scratch, "--fail-under=0.6", exit_code=1)

    assert "Spent $2.00" in first
    assert re.search(r"\nb +1 +1/1 +shared: 1 pending", first)
    assert re.search(r"tasks +shared +1 +1 +0 +\$1.00", estimate)
    assert "skipping 1 finished case" in second.stdout
    assert re.search(r"\na +1 +0/1\nb +1 +2/2\n", second.stdout)
    assert "Scripted agents" in second.stdout
    assert "tasks shared: 50% passed, which is under 0.6" in second.stderr
    assert "in 3 trials" in say(scratch, "run", "--estimate")
    write_member(scratch, "a", criteria=[HAS_FILE])
    write_member(scratch, "unrun")
    assert "Not run: unrun." in say(scratch, "judge", "--fail-under=1", "--jobs=1")


def test_an_estimate_counts_the_judges_calls_and_a_pipelines_roles(scratch):
    script(scratch)
    presets = [{"id": "alone", "runs": 3}, {"id": "quick", "pipeline": "quick"}]
    scratch.write(SET_FILE, {"judge": "triage", "presets": presets})
    for name in "ab":
        write_member(scratch, name, criteria=[HAS_FILE, POLITE], preference={})

    said = say(scratch, "run", "--estimate")

    assert re.search(r"alone +6 +6 +12 +unknown", said)
    assert int(re.search(r"quick +2 +(\d+) +4", said)[1]) > 2
    assert "take this as a lower bound" in said
    assert re.search(r"Plan for at least \d+ calls", said)


def test_a_fault_in_a_set_is_named_at_its_place(scratch):
    script(scratch)
    write_member(scratch, "a", set="task")
    scratch.write(SET_FILE, "presets:\n- id: base\n  agent: bilder\n")

    assert_refused(scratch.cli("eval", "run", "a"), "a.yaml:", "'tasks'")
    assert_refused(scratch.cli("eval", "run", SET), "has no case")
    write_member(scratch, "a")
    assert_refused(scratch.cli("eval", "run", SET), f"{SET_FILE}:3:", "'builder'")
    assert_refused(scratch.cli("eval", "run", SET, "--preset=bas"), "'base'")
    assert_refused(scratch.cli("eval", "report", SET), "has no results")
    assert_refused(scratch.cli("eval", "show", SET, "base-1"), "is a set")


@pytest.mark.parametrize(
    ("results", "sentence"),
    [
        (
            {"a": "-" * 50 + " " + "-" * 50, "b": "+" * 50 + " " + "+" * 50},
            "The set is too small to tell which of a and b is better; a gap this size needs",
        ),
        (
            {"a": "- " * 8 + "+", "b": "+ " * 9, "costs": {"b": 2}},
            "b is best for its cost: it passes more often than a",
        ),
        (
            {"a": "- " * 8 + "+ " * 8, "b": "+ " * 16, "costs": {"b": 5}},
            "b passes more often than a, but a pass costs less with a: $2.00 against $5.00.",
        ),
        (
            {"a": "+ " * 30, "b": "+ " * 30, "costs": {"a": 3}},
            "a and b pass within 10 points of each other, so b is best for its cost",
        ),
        (
            {"a": "- " * 9, "b": "+ " * 9, "c": "- " + "+ " * 8},
            "b passes more often than a. The set is too small to tell which of b and c is better",
        ),
        (
            {"a": "- " * 6, "b": "+ " * 6, "costs": {"a": None}},
            "b passes more often than a; the costs are not known",
        ),
        (
            {"a": "- " * 4, "b": "+ " * 4, "c": "+ " * 4},
            "The set is too small to tell which of a, b and c is best.",
        ),
        ({"a": "- " * 30, "b": "- " * 30, "costs": {"a": 3}}, "No preset ever passes, so none"),
        ({"a": "+ !", "b": "! +"}, "a has no judged case in common with b."),
        ({"a": "!", "b": "!"}, "No case has a pass rate"),
    ],
)
def test_a_report_ends_with_what_the_cases_can_tell(scratch, results, sentence):
    store(scratch, **results)

    assert say(scratch, "report").splitlines()[-1].startswith(sentence)


def store_reviews(scratch, **presets):
    """In a review, + is a hit, t one that triage threw away, and a digit a control's findings."""
    signs = {name: re.sub(r"[t\d]", "+", words) for name, words in presets.items()}
    store(scratch, **signs)
    finding = {"id": "F1", "severity": "minor", "location": "a:1", "claim": "No.", "kept": True}
    for number, words in enumerate(zip(*map(str.split, presets.values()), strict=True)):
        folder = scratch.root / f".gauntlet/eval-results/c{number}/1"
        head = json.loads((folder / "cycle.json").read_text())
        bug = {"defect": "It is off by one.", "places": [{"path": "a", "lines": [1]}]}
        review = {"change": "a.patch", "bug": None if words[0].isdecimal() else bug}
        head["case"] |= {"criteria": [], "preference": None, "review": review}
        (folder / "cycle.json").write_text(json.dumps(head))
        rows = list(map(json.loads, (folder / "trials.jsonl").read_text().splitlines()))
        for row, word in zip(rows, words, strict=True):
            hits = [] if word == "-" else [finding | {"hit": "judge", "kept": word == "+"}]
            ruling = {"criterion": "found", "passed": bool(hits), "reasoning": ""}
            row["judging"]["findings"] = (
                {"rulings": [], "review": {"findings": [finding] * int(word)}}
                if word.isdecimal()
                else {"rulings": [ruling], "review": {"findings": hits}}
            )
        (folder / "trials.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


LEADS = "b finds the bug more often than a, at the lowest cost for each bug found ($1.00). "


@pytest.mark.parametrize(
    ("a", "b", "ending"),
    [
        ("- " * 7 + "0", "+ " * 7 + "0", "b is best for its cost: it" + LEADS[1:-1]),
        (
            "- " * 7 + "1",
            "+ " * 7 + "9",
            (
                f"{LEADS}On a change with no known bug, the findings left after triage are "
                "1.0 for a and 9.0 for b."
            ),
        ),
        (
            "- " * 9 + "+ 0",
            "t " * 10 + "0",
            (
                f"{LEADS}Triage threw away bugs that were found, which leaves a recall of "
                "10% for a and 0% for b."
            ),
        ),
        ("- " * 7, "+ " * 7, f"{LEADS}No control was scored, so false alarms are not measured."),
        (
            "- - 0",
            "+ + 0",
            (
                "The set is too small to tell which of a and b is better; "
                "a gap this size needs about 8 cases with a bug."
            ),
        ),
    ],
)
def test_a_reviewer_is_not_called_best_by_its_recall_alone(scratch, a, b, ending):
    store_reviews(scratch, a=a, b=b)

    assert say(scratch, "report").splitlines()[-1] == ending


def test_each_case_counts_once_and_only_against_itself(scratch):
    store(scratch, a="++++++++ - +! +", b="+ + -- !")

    report = json.loads(say(scratch, "report", "--json"))
    compared = say(scratch, "compare")

    (a, _), (gap,) = report["presets"], report["comparisons"]
    assert (a["pass_rate"], a["run_cost_usd"], a["execution"]["error"]) == (0.75, 1, 1)
    assert gap["pairs"] == {"c0": [1, 1], "c1": [0, 1], "c2": [1, 0]}
    assert (gap["difference"], gap["unpaired"], gap["finding"]) == (0, ["c3"], "too_few")
    assert re.search(r"pass rate +67% +67% .* too few cases to tell", compared)
    assert compared.endswith(report["conclusion"] + "\n")
    assert report["conclusion"] in say(scratch, "report", "--html")
    assert say(scratch, "report", "--junit").count("<testsuite ") == 8


def test_cycles_of_a_set_are_compared(scratch):
    store(scratch, a="- " * 6)
    assert_refused(scratch.cli("eval", "compare", SET), "nothing to compare")
    store(scratch, cycle=2, a="+ " * 6)
    head = scratch.root / ".gauntlet/eval-results/c0/2/cycle.json"
    head.write_text(head.read_text().replace('builder": "scripted', 'builder": "scripted large'))

    (compared,) = json.loads(say(scratch, "compare", "1", "2", "--json"))

    assert compared["comparisons"][0]["finding"] == "higher"
    assert "a is best for its cost: it passes more often than the previous a" in say(
        scratch, "compare"
    )
    assert "a was not set the same way in all cases: agent builder." in say(scratch, "report")
    assert "a passes 0% of the time" in say(scratch, "report", "--cycle=1")
