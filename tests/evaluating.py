"""Eval cases with scripted agents, and what came of them."""

import json
from pathlib import Path

from helpers import script, write

CASE = "greet"
RESULTS = f".gauntlet/eval-results/{CASE}"
SET = "tasks"
SET_FILE = f".gauntlet/evals/sets/{SET}.yaml"
STORED = Path(__file__).parent / "evals/stored/format-1"
HAS_FILE = {"id": "file", "check": "test -f hello.txt"}
POLITE = {"id": "polite", "rubric": "The greeting is polite."}


def work(*tools, **keys):
    return {"step": "work", "tools": list(tools or [write("hello.txt", "Good day\n")]), **keys}


def cite(ref="hello.txt", quote="Good day", kind="diff"):
    return {"kind": kind, "ref": ref, "quote": quote}


def ruling(*citations, passed=True, call="rubric-*", run="*", prompt="", **more):
    reply = {"passed": passed, "reasoning": "It is so.", "citations": list(citations), **more}
    return {"call": call, "run": run, "prompt": prompt, "reply": reply}


def write_case(scratch, *criteria, name=CASE, runs=1, **keys):
    case = {
        "task": "Write a greeting.",
        "judge": "triage",
        "criteria": list(criteria),
        "presets": [{"id": "base", "runs": runs}],
    }
    scratch.write(f".gauntlet/evals/{name}.yaml", case | keys)


def simple_case(scratch, *turns, **keys):
    script(scratch, *turns, work())
    write_case(scratch, HAS_FILE, **keys)


def evaluate(scratch, *flags, verb="run", exit_code=0):
    result = scratch.cli("eval", verb, *flags)
    assert result.exit_code == exit_code, result.stdout + result.stderr
    return result


def report(scratch, *flags):
    return json.loads(scratch.cli("eval", "report", CASE, "--json", *flags).stdout)


def counts(scratch, *flags):
    """For each preset, the trials that ran, that were judged and that passed."""
    presets = report(scratch, *flags)["presets"]
    return {each["id"]: (each["runs"], each["judged"], each["passed"]) for each in presets}


def trial(scratch, name="base-1"):
    return json.loads(scratch.cli("eval", "show", CASE, name, "--json").stdout)


def kept(scratch, path, name="base-1"):
    return (scratch.root / RESULTS / "1/trials" / name / path).read_text()


def stored_ids(scratch):
    log = scratch.root / RESULTS / "1/trials.jsonl"
    rows = map(json.loads, log.read_text().splitlines()) if log.exists() else []
    return sorted(f"{row['preset']}-{row['number']}" for row in rows)


def multiply(scratch, **presets):
    """Copy the stored trials until each preset has its given passes and fails."""
    folder = scratch.root / RESULTS / "1"
    rows = map(json.loads, (folder / "trials.jsonl").read_text().splitlines())
    passed, failed, *_ = sorted(rows, key=lambda row: (row["preset"], row["number"]))
    head = json.loads((folder / "cycle.json").read_text())
    with (folder / "trials.jsonl").open("w") as log:
        for preset in head["case"]["presets"]:
            passes, fails = presets[preset["id"]]
            preset["runs"] = passes + fails
            for number, row in enumerate([passed] * passes + [failed] * fails, 1):
                print(json.dumps(row | {"preset": preset["id"], "number": number}), file=log)
    (folder / "cycle.json").write_text(json.dumps(head))


def add_cycle(scratch, *, presets=("base", "other"), criteria=("file", "polite")):
    """Store cycle 2: the same work as in cycle 1, of these presets and by these criteria."""
    first, second = (scratch.root / RESULTS / name for name in "12")
    head = json.loads((first / "cycle.json").read_text())
    head["conditions"] = {name: head["conditions"][name] for name in presets}
    head["case"]["criteria"] = [each for each in head["case"]["criteria"] if each["id"] in criteria]
    rows = list(map(json.loads, (first / "trials.jsonl").read_text().splitlines()))
    for findings in (row["judging"]["findings"] for row in rows if row["judging"]):
        findings["rulings"] = [r for r in findings["rulings"] if r["criterion"] in criteria]
    second.mkdir()
    (second / "cycle.json").write_text(json.dumps(head))
    lines = (json.dumps(row) + "\n" for row in rows if row["preset"] in presets)
    (second / "trials.jsonl").write_text("".join(lines))


def write_member(scratch, name, **keys):
    case = {"task": f"Do {name}.", "set": SET, "criteria": [HAS_FILE]}
    scratch.write(f".gauntlet/evals/{name}.yaml", case | keys)


def store(scratch, costs=None, cycle=1, **presets):
    """Store results. A preset has a word for each case: + passes, - fails, ! is an error."""
    head = json.loads((STORED / "cycle.json").read_text())
    rows = [json.loads(line) for line in (STORED / "trials.jsonl").read_text().splitlines()]
    by_number = {row["number"]: row for row in rows if row["preset"] == "base"}
    kinds = {"+": by_number[1], "-": by_number[2], "!": by_number[4]}
    preset, conditions = head["case"]["presets"][0], head["conditions"]["base"]
    scratch.write(SET_FILE, "")
    for number, words in enumerate(zip(*map(str.split, presets.values()), strict=True)):
        trials, lines = dict(zip(presets, words, strict=True)), []
        head["case"]["presets"] = [preset | {"id": p, "runs": len(w)} for p, w in trials.items()]
        head["conditions"] = dict.fromkeys(trials, conditions)
        for name, word in trials.items():
            for index, sign in enumerate(word, 1):
                spend = {"cost_usd": 0 if sign == "!" else (costs or {}).get(name, 1)}
                execution = kinds[sign]["execution"] | {"spend": spend}
                lines.append(
                    kinds[sign] | {"preset": name, "number": index, "execution": execution}
                )
        folder = f".gauntlet/eval-results/c{number}/{cycle}"
        write_member(scratch, f"c{number}")
        scratch.write(f"{folder}/cycle.json", json.dumps(head))
        scratch.write(f"{folder}/trials.jsonl", "".join(json.dumps(row) + "\n" for row in lines))
