"""`make pictures`: the manual's pictures, as vectors, from the demo in a real browser."""

import shutil
import sys
from importlib.resources import files
from pathlib import Path
from unittest.mock import patch

from consoles import TOKEN, Console
from gauntlet_demo.sample import SLUG, make_sample

IMAGES = Path(__file__).parents[2] / "docs" / "images"
ICON = files("gauntlet_console") / "static" / "icon.svg"
WIDTH = 1280
# The demo's two phases are independent. A third one gives the plan's graph its edges.
LAST_PHASE = """\
    - id: P3
      title: Add a command
      goal: A bill can be split from a terminal.
      frs: [FR-3]
      depends_on: [P1, P2]
      acceptance:
        - {id: P3-A1, clause: The command prints the receipt.}
"""


def become_a_sample(scratch, **kind):
    shutil.rmtree(scratch.root)
    # A picture is to show no path of the machine that drew it.
    with patch("sys.executable", "python3"):
        make_sample(scratch.root, None, **kind)


def draw(page, name, height, scheme="light"):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": WIDTH, "height": height})
    tracer = Path(__file__).with_name("trace_page.js").read_text()
    picture = page.evaluate(tracer, ICON.read_text())
    assert not any(str(path) in picture for path in (Path.home().parent, Path(sys.prefix)))
    (IMAGES / f"{name}.svg").write_text(picture)


def test_a_run(scratch, page):
    become_a_sample(scratch, watched=True)
    script, fence = scratch.root / ".gauntlet/script.yaml", "    ```"
    text = script.read_text().replace(f"{fence}\n", f"{LAST_PHASE}{fence}\n")
    section = "    ## P3: Add a command\n\n    Add `main` to `receipt.py`.\n\n"
    script.write_text(text.replace(f"{fence}gauntlet", f"{section}{fence}gauntlet"))
    scratch.git("commit", "--all", "--message", "Plan a third phase")
    for verb in ("run", "approve", "approve"):
        assert scratch.cli(verb, SLUG).exit_code == 0
    run = f"{Console(scratch).url}/runs/{SLUG}"

    page.goto(f"{run}?p={TOKEN}")
    draw(page, "run", 842)
    page.get_by_role("link", name="Review and decide").click()
    page.locator('[data-path="bill.py"]').get_by_label("Comment on added line 6").click()
    page.keyboard.type("Name the number of people in this error.")
    page.locator(".finding", has_text="Proven").evaluate("finding => finding.open = true")
    draw(page, "gate", 1480)
    page.goto(f"{run}/steps/implement.0")
    draw(page, "step", 770, "dark")


def test_an_eval(scratch, page):
    become_a_sample(scratch, evals=True)
    assert scratch.cli("eval", "run", SLUG).exit_code == 0

    page.goto(f"{Console(scratch).url}/evals/cases/{SLUG}?p={TOKEN}")
    draw(page, "evals", 856)
