"""Eval cases with scripted agents, and what came of them."""

import json

from helpers import script, write

CASE = "greet"
RESULTS = f".gauntlet/eval-results/{CASE}"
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
