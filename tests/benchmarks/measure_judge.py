"""What the judge costs. It prints figures and judges none of them; `make benchmark` runs it."""

import json
import os
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path
from statistics import median, quantiles

import attrs

import gauntlet
from gauntlet.testing import Call, Say
from helpers import drive, task
from real_agents import Claude

ROWS = Path(__file__).parents[1] / "judges" / "policy"
CALLS = 60


def milliseconds(action):
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def test_a_decision(scratch):
    guard = map(json.loads, (ROWS / "guard.jsonl").read_text().splitlines())
    inputs = [(row["tool_name"], row["tool_input"]) for row in guard]
    commands = (ROWS / "commands.txt").read_text().replace("⏎", "\0").splitlines()
    inputs += [("Bash", {"command": c.replace("\0", "\n")}) for c in commands if c[:1] not in "#["]
    project = gauntlet.Project(scratch.root)
    scope = attrs.evolve(project.scope(), step="implement")
    calls = [gauntlet.ToolCall(tool=t, input=i, cwd=scope.root, scope=scope) for t, i in inputs]

    with project.judge(audit=scratch.root / "audit.jsonl") as judge:
        for name, decide in (
            ("rules alone", judge.by_rules),
            ("with log and deadline", judge.decide),
        ):
            times = [milliseconds(lambda: decide(call)) for call in calls * 5]  # noqa: B023
            slowest = quantiles(times, n=100)[-1]
            print(
                f"\ndecision, {name}: median {median(times):.2f} ms, p99 {slowest:.2f} ms", end=""
            )
    print(f" ({len(calls)} calls, 5 times)")


def test_a_call_through_claudes_http_hooks(scratch, model_server, find_cli):
    """The time between two requests to the model holds one tool call, with its hooks or without."""
    scratch.pipeline(task())

    def gaps(*flags):
        arrivals = []

        def answer(request):
            arrivals.append(time.perf_counter() * 1000)
            if len(arrivals) > CALLS:
                return Say("Done.")
            return Call("Bash", {"command": f"echo {len(arrivals)} && ls | wc -l"})

        profile = Claude.profile(find_cli("claude"), model_server(answer)) | {"sandbox": "off"}
        scratch.configure(agents={"builder": profile})
        drive(scratch, "run", *flags, to="done")
        scratch.cli("clean", "feature", "--force")
        return [later - earlier for earlier, later in pairwise(arrivals[5:])]

    judged, unjudged = [], []
    for _ in range(3):
        judged += gaps()
        unjudged += gaps("--no-judge")
    with_judge, without = median(judged), median(unjudged)
    print(f"\na Bash call in claude: {with_judge:.1f} ms judged, {without:.1f} ms not, ", end="")
    print(f"so the judge adds {with_judge - without:.1f} ms (medians of {len(judged)})")


def test_the_command_hook(scratch):
    os.environ |= {"GAUNTLET_JUDGE_TOKEN": "a-token-for-tests", "GAUNTLET_RUN_ID": "run"}
    greeting = scratch.spawn("judge", "serve", "--port", "0").stdout.readline()
    os.environ["GAUNTLET_JUDGE_URL"] = greeting.split()[4].rstrip(";")
    call = json.dumps({"tool_name": "Bash", "tool_input": {"command": "git status | head"}})

    def run(*command):
        return milliseconds(
            lambda: subprocess.run(command, input=call.encode(), capture_output=True, check=True)
        )

    hook = Path(sys.executable).with_name("gauntlet-judge-hook")
    pairs = [(run(hook), run(sys.executable, "-c", "pass")) for _ in range(100)]
    hooked, bare = map(median, zip(*pairs, strict=True))
    print(f"\ngauntlet-judge-hook: {hooked:.1f} ms, python -c pass: {bare:.1f} ms, ", end="")
    print(f"ratio {hooked / bare:.2f} (medians of {len(pairs)})")
