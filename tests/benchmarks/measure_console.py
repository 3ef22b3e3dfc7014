"""How the console copes with many runs, a huge log, a long diff and many tabs."""

import json
import shutil
import time
import zlib
from statistics import median

from consoles import TOKEN, Console
from gauntlet_demo.sample import SLUG
from helpers import commit, drive, gate, script, shell, task


def report(what, action, times=10):
    def milliseconds():
        started = time.perf_counter()
        action()
        return 1000 * (time.perf_counter() - started)

    first, *later = (milliseconds() for _ in range(times))
    print(
        f"\n{what}: {first:.0f} ms" + (f" at first, then {median(later):.0f} ms" if later else "")
    )


def fetch(console, path):
    assert console.page(path).status == 200


def copy_run(source, slug, root):
    target = root / ".gauntlet/runs" / slug / source.name
    target.mkdir(parents=True)
    first, *rest = (source / "journal.jsonl").read_bytes().splitlines(keepends=True)
    body = first.rpartition(b',"crc"')[0].replace(SLUG.encode(), slug.encode())
    first = b'%s,"crc":"%08x"}\n' % (body, zlib.crc32(body + b"}"))
    (target / "journal.jsonl").write_bytes(b"".join([first, *rest]))


def test_500_runs_and_30_tabs(scratch, tmp_path, page):
    scratch.cli("demo", str(tmp_path / "demo"))
    (source,) = (tmp_path / "demo/.gauntlet/runs" / SLUG).glob("run-*")
    shutil.rmtree(scratch.root / ".gauntlet/runs")
    for number in range(500):
        copy_run(source, f"job-{number}", scratch.root)
    started = time.perf_counter()
    console = Console(scratch)
    print(f"\nstarting with 500 whole demo runs: {time.perf_counter() - started:.1f} s")
    report("the list of 500 runs", lambda: fetch(console, "/"))
    assert console.page("/").body.count('class="run"') == 500
    page.goto(f"{console.url}/?p={TOKEN}")
    for number in range(29):
        page.context.new_page().goto(f"{console.url}/runs/job-{number}")
    page.wait_for_timeout(3000)
    report("the same with 30 tabs open", lambda: fetch(console, "/"))


def test_a_step_with_50_mb_of_events(scratch):
    script(scratch, {})
    scratch.pipeline(task())
    drive(scratch, "run", to="done")
    at = {"at": "2026-01-01T00:00:00+00:00"}
    turn = (
        at | {"kind": "Message", "text": "Now for `the next` **file**:\n\n- one\n- two\n" * 3},
        at | {"kind": "ToolUse", "tool": "Bash", "input": {"command": "cat a.py"}},
        at | {"kind": "ToolResult", "output": "x = 1\n" * 150, "failed": False},
    )
    lines = "".join(json.dumps(event) + "\n" for event in turn)
    events = scratch.run().step_folder("work") / "events.jsonl"
    events.write_text(lines * (50_000_000 // len(lines) + 1))
    console = Console(scratch)
    report("a step with 50 MB of events", lambda: fetch(console, "/runs/feature/steps/work"))


def test_a_diff_of_20000_lines(scratch, page):
    make = "for n in $(seq 20); do seq -f 'value = call(%g, \"text\")  # why' 1000 > f$n.py; done"
    scratch.pipeline(shell("make", make), commit(), gate())
    drive(scratch, "run", to="parked_gate")
    console = Console(scratch)
    page.goto(f"{console.url}/?p={TOKEN}")

    def comment_on_the_last_line():
        page.keyboard.press("End")
        page.locator('[data-path="f9.py"]').get_by_label("Comment on added line 1000").click()
        page.keyboard.type("Fine.")
        page.get_by_text("1 line comment").wait_for()

    report("opening a 20,000-line diff", lambda: page.goto(f"{console.url}/runs/feature/gate"), 4)
    report("going to its last line and commenting", comment_on_the_last_line, 1)
