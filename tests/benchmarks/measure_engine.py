"""The engine's speed, growth and memory.

`PEER` may name gauntlet-spec's executable, and `OURS` a `gauntlet` that was installed from a wheel.
"""

import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from helpers import bash, cycle, executable, gate, script, shell, task
from reviewing import confirm, finding, play, review, triage

OURS = os.environ.get("OURS") or str(Path(sys.executable).with_name("gauntlet"))
PEER = os.environ.get("PEER")
PROGRAMS = [OURS, PEER] if PEER else [OURS]
# Reads its prompt, and prints that many megabytes of Codex's events.
FLOOD = """#!{python}
import json, sys
sys.stdin.read()
say = lambda **event: print(json.dumps(event))
say(type="thread.started", thread_id="flood")
for _ in range({megabytes} * 100):
    say(type="item.completed", item=dict(id="x", type="agent_message", text="word " * 2000))
say(type="turn.completed", usage=dict(input_tokens=1, cached_input_tokens=0, output_tokens=1))
"""


def processor_s():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(root, *command):
    """The seconds on the clock, and those that it and its children had a processor."""
    started, used = time.perf_counter(), processor_s()
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return {"clock": time.perf_counter() - started, "processor": processor_s() - used}


def copy_of(scratch, name):
    return shutil.copytree(scratch.root, scratch.root.with_name(name), symlinks=True)


def run_afresh(scratch, *command):
    root = copy_of(scratch, "copy")
    try:
        return measure(root, *command)
    finally:
        shutil.rmtree(root)


def compare(what, timed, times):
    """The programs take turns, so that both meet the same load."""
    rounds = [[timed(program) for program in PROGRAMS] for _ in range(times + 1)][1:]
    for kind in ("clock", "processor"):
        ours, *peers = (
            statistics.median(each[kind] for each in column) for column in zip(*rounds, strict=True)
        )
        against = [
            f"; the peer {peer:.2f} s, which is {peer / ours:.1f} times as long" for peer in peers
        ]
        print(f"\n{what}, {kind} time: {ours:.2f} s{''.join(against)}")


def test_looking(scratch):
    scratch.pipeline(shell("a"), gate(), version=1)
    scratch.commit()
    roots = {program: copy_of(scratch, f"run-{n}") for n, program in enumerate(PROGRAMS)}
    for program, root in roots.items():
        measure(root, program, "run", "feature", "--no-judge")

    for args in (["status", "feature", "--json"], ["--help"]):
        compare(" ".join(args), lambda each, args=args: measure(roots[each], each, *args), 15)


def test_forty_steps_that_do_nothing(scratch):
    scratch.pipeline(*(shell(f"s{n}") for n in range(40)), version=1)
    scratch.commit()

    # The peer would otherwise start its judge, which no step here needs.
    args = ("run", "feature", "--no-judge")
    compare("40 no-op steps", lambda program: run_afresh(scratch, program, *args), 15)


def steps(scratch, count):
    scratch.pipeline(*(shell(f"s{n}") for n in range(count)))


def phases(scratch, count):
    block = [{"id": f"P{n + 1}", "title": "T", "goal": "G"} for n in range(count)]
    scratch.write(
        ".gauntlet/runs/feature/plan.md", f"```gauntlet-phases\n{json.dumps(block)}\n```\n"
    )
    script(scratch, {"tools": [bash("echo x >> a.txt")]})
    loop = [task(), shell("tests"), {"id": "commit", "type": "commit"}]
    scratch.pipeline(stages=[{"id": "phases", "foreach": "plan.phases", "steps": loop}])


def findings(scratch, count):
    raised = (finding(id=f"F{n}", severity="minor", claim=f"a{n} b{n}") for n in range(count))
    script(scratch, review(*raised), triage("bikeshedding", "reject"))
    scratch.pipeline(shell("make", "echo x > a.txt"), cycle())


def events(scratch, count):
    script(scratch, {"tools": [{"tool": "Read", "input": {"file_path": "README.md"}}] * count})
    scratch.pipeline(task())


@pytest.mark.parametrize(
    ("arrange", "count"), [(steps, 100), (phases, 15), (findings, 50), (events, 1000)]
)
def test_ten_times_the_work(scratch, arrange, count):
    times = []
    for size in (count, count * 10):
        arrange(scratch, size)
        times.append(run_afresh(scratch, OURS, "run", "feature")["clock"])
    small, large = times
    print(
        f"\n{count} {arrange.__name__}: {small:.2f} s; ten times as many: {large:.2f} s, "
        f"which is {large / small:.1f} times as long"
    )


@pytest.mark.parametrize("megabytes", [1, 500])
def test_memory_while_an_agent_streams(scratch, tmp_path, megabytes):
    program = executable(
        tmp_path / "codex", FLOOD.format(python=sys.executable, megabytes=megabytes)
    )
    scratch.configure(agents={"builder": {"adapter": "codex", "executable": program}})
    scratch.pipeline(task())

    driver, peak = scratch.spawn("run", "feature", "--no-judge"), 0
    while driver.poll() is None:
        peak = max(peak, psutil.Process(driver.pid).memory_info().rss)
        time.sleep(0.005)

    assert driver.returncode == 0, driver.stdout.read()
    shutil.rmtree(scratch.root)
    print(f"\nthe driver's peak, while an agent streams {megabytes} MB: {peak / 1e6:.0f} MB")


def test_a_repository_of_100000_files(scratch):
    files = (
        f"M 644 inline src/{number // 100}/{number}.txt\ndata <<END\n{number}\nEND\n"
        for number in range(100_000)
    )
    head = "commit refs/heads/main\ncommitter Tester <tester@example.com> 1 +0000\ndata 0\n"
    stream = f"{head}from {scratch.git.head()}\n{''.join(files)}"
    subprocess.run(["git", "fast-import", "--quiet"], cwd=scratch.root, input=stream, text=True)
    scratch.git("reset", "--quiet", "--hard")
    found = review(finding(reproduction="grep -q fix a.txt"))
    play(scratch, found, confirm(F1="resolved"), after=[gate()])

    verbs = ("run", "status", "approve", "finish")
    took = {verb: measure(scratch.root, OURS, verb, "feature")["clock"] for verb in verbs}
    times = [f"{verb} {seconds:.1f} s" for verb, seconds in took.items()]

    print(f"\n100,000 files, one change with a proven finding: {', '.join(times)}")
