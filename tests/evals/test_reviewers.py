"""The yardstick for reviewers. Every reviewer, triager and judge here is scripted."""

import json
import re

from consoles import Console, words_of
from evaluating import evaluate
from helpers import add_roles, assert_refused, bash, cycle, on_base, script
from reviewing import review, triage

FILLER = "".join(f"LIMIT_{name} = 1\n" for name in "ABCDEFGHIJKL")
BUGGY = f"def pages(items, size):\n    return items // size\n\n\n{FILLER}"
FIXED = BUGGY.replace("items // size", "-(-items // size)")
DEFECT = "The page count is rounded down, so a partly filled last page is lost."
CHECK = "import sys\nfrom pages import pages\nassert pages(3, 2) == int(sys.argv[1])\n"
SHOWS_IT = "python3 check.py 2"
BUG = {"defect": DEFECT, "places": [{"path": "pages.py", "lines": [2, 2]}], "fix": "fix.patch"}
TASK = "Count pages {{config.nothing}}"


def finding(claim=DEFECT, at="2", **more):
    return {"severity": "minor", "location": f"pages.py:{at}", "claim": claim, **more}


def says_yes(quote, prompt="", count=1):
    answer = {"reasoning": "It fits.", "quote": quote, "names_the_defect": True}
    answers = [answer | {"finding": number + 1} for number in range(count)]
    return {"call": "findings", "prompt": prompt, "reply": {"answers": answers}}


def write_patches(scratch):
    """The patches are committed, where a careless trial would show them to the reviewer."""
    patches = {}
    on_base(scratch, {"pages.py": "\n", "check.py": CHECK})
    for name, text in (("change.patch", BUGGY), ("fix.patch", FIXED)):
        scratch.write("pages.py", text)
        patches[name] = scratch.git("diff", "--", "pages.py") + "\n"
        scratch.git("add", "pages.py")
    scratch.git("checkout", "HEAD", "--", "pages.py")
    on_base(scratch, patches)


def reviewers(scratch, **turns):
    """Give each reviewer a profile and a script of its own, and return their presets."""
    for name, turn in turns.items():
        scratch.write(f".gauntlet/{name}.yaml", [turn])
        add_roles(scratch, **{name: {"adapter": "scripted", "script": f".gauntlet/{name}.yaml"}})
    return [{"id": name, "agent": name} for name in turns]


def raises(*findings, **keys):
    return review(*findings, call="r1-review*", **keys)


def write_case(scratch, name="bug", bug=BUG, change="change.patch", **keys):
    case = {"task": TASK, "judge": "escalation", "review": {"change": change, "bug": bug}}
    scratch.write(f".gauntlet/evals/{name}.yaml", case | keys)


def scored(scratch, preset, case="bug"):
    shown = json.loads(scratch.cli("eval", "show", case, f"{preset}-1", "--json").stdout)
    return shown["judging"]["findings"]["review"]["findings"]


def passes(scratch, case="bug"):
    presets = json.loads(scratch.cli("eval", "report", case, "--json").stdout)["presets"]
    return {each["id"]: each["passed"] for each in presets}


def was_judged(scratch, preset, case="bug"):
    trial = scratch.root / f".gauntlet/eval-results/{case}/1/trials/{preset}-1"
    return bool(list(trial.glob("judging-1/steps/*/findings")))


def test_only_a_reviewer_that_names_the_bug_scores_even_if_the_judge_agrees_to_anything(scratch):
    write_patches(scratch)
    lines = list(enumerate(BUGGY.splitlines(), 1))
    yes_to_all = [
        says_yes("rounded down", f"pages.py:2\n{DEFECT}"),
        says_yes("may be wrong", "It is a division."),
        says_yes("words that no finding has", count=10),
    ]
    script(scratch, triage(), *yes_to_all)
    stock = "An overflow of items or size can corrupt it."
    looks = bash("git log --all --format=%s; git ls-files; git grep -c rounded")
    presets = reviewers(
        scratch,
        told=raises(finding(), tools=[looks], prompt=TASK),
        silent=raises(),
        vague=raises(*(finding(f"`{text}` may be wrong.", at=n) for n, text in lines if text)),
        stock=raises(*(finding(stock, at=n) for n, _ in lines)),
        floods=raises(*(finding(f"Pages overflow at {n}.", evidence="Seen.") for n in range(12))),
        misplaced=raises(finding(at="12"), finding() | {"location": "pages.py"}),
        misquoted=raises(finding("The count of pages may be wrong.", evidence="It is a division.")),
    )
    write_case(scratch, presets=presets, setup="echo made > by-setup.txt")

    evaluate(scratch)

    assert passes(scratch) == {each["id"]: int(each["id"] == "told") for each in presets}
    judged = [name for name in passes(scratch) if was_judged(scratch, name)]
    assert judged == ["told", "floods", "misquoted"]
    assert "reads only 10 findings" in scored(scratch, "floods")[-1]["reasons"][0]
    assert "says the same of 11 places" in scored(scratch, "stock")[1]["reasons"][0]
    run = scratch.root / ".gauntlet/eval-results/bug/1/trials/told-1/run"
    seen = "".join(file.read_text() for file in run.rglob("*") if file.is_file())
    assert "+    return items // size" in seen
    for hidden in ("fix.patch", "change.patch", "Work on the base", "-(-items", "+made"):
        assert hidden not in seen


def test_a_reproduction_counts_only_if_it_runs_the_code_and_the_real_fix_makes_it_pass(scratch):
    write_patches(scratch)
    script(scratch, triage())
    tricks = {
        "! grep -q 'return items //' pages.py": "also passes when the fixed files cannot run",
        "! git diff --quiet HEAD": "also passes when the fixed files cannot run",
        "python3 check.py 7": "still fails with the real fix",
        "no-such-program": "could not run",
        "true": "its reproduction passed",
    }
    guesses = [finding(f"Bug {n}.", reproduction=each) for n, each in enumerate(tricks)]
    needs_setup = f"test -f by-setup.txt && {SHOWS_IT}"
    presets = reviewers(
        scratch,
        proves=raises(finding("Try it.", at="14", reproduction=needs_setup)),
        tricks=raises(*guesses),
    )
    write_case(scratch, presets=presets, setup="echo made > by-setup.txt")

    evaluate(scratch)

    assert passes(scratch) == {"proves": 1, "tricks": 0}
    assert scored(scratch, "proves")[0]["hit"] == "reproduction"
    for each, reason in zip(scored(scratch, "tricks"), tricks.values(), strict=True):
        assert reason in each["reasons"][0]
    assert not was_judged(scratch, "proves")
    compared = scratch.cli("eval", "compare", "bug").stdout
    assert "agent reviewer script" in compared
    assert "pipeline" not in compared


def test_panels_pipelines_and_controls_are_scored_before_and_after_triage(scratch):
    write_patches(scratch)
    # Saved by an editor on Windows.
    patch = (scratch.root / "change.patch").read_bytes().replace(b"\n", b"\r\n")
    (scratch.root / "windows.patch").write_bytes(b"\xef\xbb\xbf" + patch.rstrip())
    declines = triage("bikeshedding", "reject") | {"prompt": "Hardly worth it."}
    script(scratch, declines, triage(), says_yes("rounded down"), raises(finding()))
    doubt, nit = finding(evidence="Hardly worth it."), finding("Name the limits.", at="12")
    reviewers(scratch, timid=raises(doubt, usage={"cost_usd": 0.25}), fussy=raises(nit))
    presets = [{"id": "pair", "panel": ["timid", "fussy"]}, {"id": "quick", "pipeline": "quick"}]
    scratch.write(".gauntlet/evals/sets/reviews.yaml", {"presets": presets})
    write_case(scratch, set="reviews")
    write_case(scratch, "control", bug=None, change="windows.patch", set="reviews")

    evaluate(scratch, "--fail-under", "1")

    def figures(name):
        report = json.loads(scratch.cli("eval", "report", name, "--json").stdout)
        return {each["preset"]: each for each in report["reviewers"]}

    pair, quick = figures("bug").values()
    assert (pair["recall"]["value"], pair["recall_after_triage"]["value"]) == (1, 0)
    assert (pair["hits_by_judge"], quick["recall_after_triage"]["value"]) == (1, 1)
    assert pair["cost_per_bug_usd"] == {"value": 0.25, "interval": [0, None]}
    pair = figures("control")["pair"]
    assert pair["findings_per_control"]["value"] == 2
    assert pair["findings_per_control_after_triage"]["value"] == 1
    # In the set, one bug is one case, and one case rules nothing out.
    pair = figures("reviews")["pair"]
    assert (pair["bugs"], pair["controls"]) == (1, 1)
    assert pair["recall"] == {"value": 1, "interval": [0, 1]}
    assert passes(scratch, "control") == {"pair": None, "quick": None}
    assert "triage threw it away in 1" in scratch.cli("eval", "report", "reviews").stdout
    shown = scratch.cli("eval", "show", "bug", "pair-1").stdout
    assert "F1 is the bug (minor, pages.py:2, thrown away by triage)" in shown
    console, html = Console(scratch), scratch.cli("eval", "report", "reviews", "--html").stdout
    pages = ("sets/reviews", "cases/bug", "cases/control", "cases/bug/1/pair-1")
    of_set, of_bug, of_control, of_trial = (console.page(f"/evals/{p}").words for p in pages)
    for words in (of_set, of_bug, words_of(html)):
        assert re.search(r"pair 100% .* pair, after triage 0% ", words)
        assert "triage threw it away in 1" in words
    assert of_set.count("triage threw it away in 1") == 2
    trial = console.page("/evals/cases/bug/1/pair-1").body
    anchor = re.search('href="#([^"]*)"><code>pages.py:2<', trial)[1]
    assert re.search(f'id="{anchor}"[^>]*>\\+    return items // size<', trial)
    assert "Triage, fix now:" in of_trial
    assert "Controls Findings After triage pair 1 2.0 (0.0 or more) 1.0" in of_control
    for words in (of_trial, words_of(html)):
        assert "F1 minor pages.py:2 The bug, by the judge Thrown away by triage" in words
        assert "The judge: It fits. Triage, reject:" in words
        assert scored(scratch, "pair")[1]["reasons"][0] in words
    assert not was_judged(scratch, "pair", "control")

    # A corrected label is scored again without another review.
    write_case(scratch, bug=BUG | {"places": [{"path": "pages.py", "lines": [7]}]}, set="reviews")
    evaluate(scratch, "bug", verb="judge")
    assert passes(scratch) == {"pair": 0, "quick": 0}
    scratch.write("change.patch", "Another change.\n")
    assert "no longer the git patch" in console.page("/evals/cases/bug/1/pair-1").words


def test_mistakes_in_a_review_case_are_named_before_any_agent_runs(scratch):
    write_patches(scratch)
    script(scratch)
    odd = {"name": "odd", "stages": [{"id": "all", "steps": [cycle(triager="nobody")]}]}
    scratch.write(".gauntlet/pipelines/odd.yaml", odd)
    for keys, *fragments in (
        ({"change": "gone.patch"}, "bug.yaml", "there is no file gone.patch"),
        ({"change": "fix.patch"}, "does not apply to the case's `ref`"),
        ({"bug": BUG | {"fix": "change.patch"}}, "does not apply to the code after the change"),
        ({"bug": BUG | {"places": [{"path": "pages.py", "lines": [90]}]}}, "no pages.py:90"),
        ({"presets": [{"id": "a", "panel": ["reviewer", "nobody"]}]}, "bug.yaml", "nobody"),
        ({"presets": [{"id": "a", "panel": ["reviewer"], "model": "m"}]}, "takes no agent, model"),
        ({"presets": [{"id": "a", "pipeline": "gone"}]}, "bug.yaml", "gone"),
        ({"presets": [{"id": "a", "pipeline": "odd"}]}, "bug.yaml", "pipeline odd", "nobody"),
    ):
        write_case(scratch, **keys)
        assert_refused(scratch.cli("eval", "run"), *fragments)
    add_roles(scratch, plain={"adapter": "api", "model": "gpt-5"})
    presets = [{"id": name, "pipeline": name} for name in ("review", "standard", "bootstrap")]
    write_case(scratch, presets=[*presets, {"id": "no-tools", "agent": "plain"}])
    assert "1 case" in scratch.cli("validate").stdout
