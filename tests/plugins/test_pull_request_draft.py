"""`PR.md` and `describe_pull_request`. All agents here are scripted."""

import json
import random
import re
import shutil
from pathlib import Path

import attrs
import pytest
from markdown_it import MarkdownIt

import gauntlet
from gauntlet.gates import ClauseEvidence, write_clauses
from gauntlet.status import describe_pull_request
from helpers import (
    BRANCH,
    DOCUMENTS,
    cycle,
    drive,
    on_base,
    script,
    shell,
    task,
    write,
)
from hollow_work import KITS, PHASE, WITHOUT_PLUGINS, building, set_up_phase
from reviewing import BUILD, confirm, finding, play, review, triage

KIT = KITS["pytest"]
PRD = "# Add a\n\n## Problem\n\nThere is no a.\n\n## Requirements\n\n- FR-1: There is one.\n"
TESTS = shell("tests", "{{config.test_command}}")
CAVEATS, LEADS = "Waived, deferred or not checked", "Where to look first"


def finish(scratch, *steps, prd=PRD):
    scratch.write(f"{DOCUMENTS}/prd.md", prd)
    scratch.pipeline(*(steps or BUILD))
    drive(scratch, "run", to="done")


def body(scratch):
    return describe_pull_request(scratch.run()).body


def summary(scratch):
    return body(scratch).partition("<details>\n<summary>How it was built")[0]


def part(scratch, heading):
    """What stands under a heading, up to the next one of its level."""
    level = heading.partition(" ")[0]
    return summary(scratch).partition(f"{heading}\n")[2].partition(f"\n{level} ")[0].strip()


def by_hand(scratch, *args):
    gauntlet.Git(scratch.run().worktree)(*args)


@pytest.mark.slow
def test_a_phase_is_told_by_its_goal_and_its_clauses_with_the_log_folded(scratch):
    on_base(scratch, KIT.base)
    scratch.configure(test_command=WITHOUT_PLUGINS)
    set_up_phase(scratch, building(KIT.honest, KIT.citations[1]))

    drive(scratch, "run", to="done")

    draft = scratch.run().published("PR.md").read_text()
    assert draft == f"# Double\n\n{body(scratch)}"
    assert body(scratch).startswith("**Scripted agents")
    assert part(scratch, "## What changed").endswith("- **P1** Add: It adds.")
    assert re.search(
        r"\*\*P1-A1\*\* It adds.\n  - Passed: `.*test_doubles`. Shown: its tests fail without",
        part(scratch, "## Evidence"),
    )
    assert part(scratch, f"## {LEADS}").startswith("- **Most changed source:** `calc.py` (+")
    assert draft.count(WITHOUT_PLUGINS[:40]) == 1
    assert len(summary(scratch).splitlines()) < 30


@pytest.mark.slow
def test_hollow_work_that_a_person_approved_is_told_as_it_is(scratch):
    on_base(scratch, KIT.base)
    scratch.configure(test_command=WITHOUT_PLUGINS)
    files = KIT.hollow("deleted")[0] | KIT.hollow("only calls")[0]
    steps = [{key: it for key, it in step.items() if key != "on_fail"} for step in PHASE]
    set_up_phase(scratch, building(files, KIT.citations[1]), steps=steps)
    drive(scratch, "run", to="parked_gate")
    assert "**The run is not finished.** Still to come: `gate[0] P1`" in summary(scratch)

    drive(scratch, "approve", to="done")

    assert "**Not shown:** its tests assert nothing" in part(scratch, "## Evidence")
    assert "P1-A1 is not shown" in part(scratch, f"## {CAVEATS}")
    assert "**Old tests that were weakened:** test_adds" in part(scratch, f"## {LEADS}")
    assert "not finished" not in summary(scratch)


def test_findings_are_told_by_what_became_of_them(scratch):
    findings = [
        finding("F1", claim="It crashes."),
        finding("F2", "minor", "It is slow."),
        finding("F3", "nit", "It has a dull name."),
    ]
    deferred = triage(action="defer", call="*-triage/F2")
    declined = triage("bikeshedding", "reject", call="*-triage/F3")
    play(scratch, review(*findings), deferred, declined, confirm(F1="resolved"))

    drive(scratch, "run", to="done")

    caveats = part(scratch, f"## {CAVEATS}")
    assert "**Deferred** (minor, `a.txt:1`): It is slow. Reason: Because." in caveats
    assert "**Review:** no verifier has exercised the work\n" in caveats
    assert "**A blocker that was fixed** at `a.txt:1`: It crashes." in part(scratch, f"## {LEADS}")
    assert "3 findings: 1 fixed, 1 deferred, 1 declined" in part(scratch, "## Evidence")
    assert "dull name" not in summary(scratch)
    assert "dull name" in body(scratch)


def test_work_that_nothing_checked_says_so(scratch):
    finish(scratch)

    caveats = part(scratch, f"## {CAVEATS}")
    assert all(words in caveats for words in ("Not tested", "Not reviewed", "was not confined"))
    assert re.search(r"\n- \w{7} P1: Add a$", part(scratch, "## What changed"))


def test_a_commit_after_the_checks_is_named(scratch):
    script(scratch, review())
    scratch.configure(test_command="true")
    finish(scratch, BUILD[0], TESTS, BUILD[1], cycle())
    assert " since the " not in summary(scratch)

    (scratch.run().worktree / "a.txt").write_text("later\n")
    by_hand(scratch, "commit", "--all", "--message", "Change a")

    caveats = part(scratch, f"## {CAVEATS}")
    assert "**Changed since the tests last ran:** `a.txt`" in caveats
    assert f"**Committed since the last review:** {scratch.git.resolve(BRANCH)[:7]}" in caveats


@pytest.mark.parametrize("source", ["main", "refs/remotes/origin/main", "both"])
def test_what_was_merged_from_the_base_by_hand_is_not_counted(scratch, source):
    finish(scratch)
    before, start = part(scratch, "## What changed"), scratch.git.head()
    on_base(scratch, {"remote.txt": "theirs\n"})
    if source != "main":
        scratch.git("update-ref", "refs/remotes/origin/main", "main")
        scratch.git("reset", "--hard", start)
        on_base(scratch, {"local.txt": "theirs\n"})

    for name in ["main", "origin/main"] if source == "both" else [source]:
        by_hand(scratch, "merge", "--no-edit", name)

    assert "1 file, +1 \N{MINUS SIGN}0" in before
    assert part(scratch, "## What changed") == before


def test_a_conflict_that_sync_resolved_is_a_place_to_look(scratch):
    script(scratch, {"call": "resolve", "tools": [write("a.txt", "both\n")]}, review())
    scratch.configure(test_command="test -f a.txt")
    finish(scratch, *BUILD, TESTS, cycle())
    on_base(scratch, {"a.txt": "theirs\n", "b.txt": "theirs\n"})

    drive(scratch, "sync", to="done")

    assert "Resolved a conflict in a.txt." in part(scratch, f"## {LEADS}")
    assert "1 file, +1 \N{MINUS SIGN}1" in part(scratch, "## What changed")
    assert " since the " not in summary(scratch)
    assert body(scratch).count("test -f a.txt") == 1


def test_the_text_outlasts_the_worktree_and_the_branch(scratch):
    finish(scratch)
    before = body(scratch)

    assert scratch.cli("finish", "feature").exit_code == 0

    assert body(scratch) == before


def test_a_finished_run_of_the_first_release_is_described(scratch):
    stored = Path(__file__).parents[1] / "gauntlet_core/stored/format-1-finished"
    shutil.copytree(stored, scratch.root / ".gauntlet/runs/split-bill/run-2026-12-26T07-34-48")

    text = describe_pull_request(scratch.run("split-bill"))

    assert "the version that ran it had no sandbox" in text.body
    assert "2 findings: 1 fixed, 1 declined" in text.body


class StepTypes:
    """`publish` keeps the text that it sees, and `verbose` has a great deal to say."""

    def __init__(self, clauses=0):
        self.seen, self.clauses = [], clauses

    @classmethod
    def install(cls, scratch, clauses=0):
        scratch.configure(disabled_plugins=["pull_requests", "sync"])
        plugin = scratch.plugins["steps"] = cls(clauses)
        return plugin

    @gauntlet.hookimpl
    def gauntlet_step_types(self):
        plugin = self

        @attrs.frozen(kw_only=True)
        class Publish(gauntlet.Step):
            def execute(self, ctx):
                plugin.seen.append(describe_pull_request(ctx.run))
                return gauntlet.Done("published")

        @attrs.frozen(kw_only=True)
        class Verbose(gauntlet.Step):
            def execute(self, ctx):
                ids = (f"A{number}" for number in range(plugin.clauses))
                write_clauses(ctx.folder, [ClauseEvidence(id=i, clause="<" * 900) for i in ids])
                return gauntlet.Done("said", [f"@{self.id} " * 100] * 50)

        return {"publish": Publish, "merge_branch": Publish, "verbose": Verbose}


def test_publishing_does_not_change_the_text(scratch):
    plugin = StepTypes.install(scratch)
    finish(scratch, *BUILD, {"id": "publish", "type": "publish"})
    steps = [{"id": "take-in", "type": "merge_branch"}, {"id": "again", "type": "publish"}]
    scratch.configure(sandbox={"mode": "off"})
    project = gauntlet.Project(scratch.root, gauntlet.Plugins(scratch.plugins))

    gauntlet.Driver(project, "feature").extend({"id": "publish-2", "steps": steps})

    assert plugin.seen == [describe_pull_request(scratch.run())] * 3


@pytest.mark.parametrize(("clauses", "lists_are_cut"), [(10, False), (500, True)])
def test_a_long_text_loses_its_log_first(scratch, clauses, lists_are_cut):
    StepTypes.install(scratch, clauses)

    finish(scratch, *BUILD, *({"id": f"say-{n}", "type": "verbose"} for n in range(3)))

    text = body(scratch)
    assert len(text) < 60_000
    assert ("more, which do not fit here" in text) == lists_are_cut
    assert text.count("<details>") == text.count("</details>")
    assert "Most changed source" in text
    assert lists_are_cut or "The rest does not fit here" in text


ISSUE = """\
# Crash in __init__

Issue: https://example.com/7

Resolve this issue.

## The issue

````
### Checks
- [x] I have searched.
### What happened?
<!-- Say it here. -->
It **crashes** for @someone. See [this](https://example.com).
```
trace
```
### Version
1.0
````
"""


@pytest.mark.parametrize(
    ("prd", "title", "why"),
    [
        (PRD, "Add a", "There is no a."),
        ("\ufeff" + PRD.replace("\n", "\r\n"), "Add a", "There is no a."),
        ("---\nby: me\n---\n# PRD: Add `a`\n\nWe need\nit.\n", "Add `a`", "We need it."),
        ("# A\n\nDraft 2\n\n## 1. Motivation\n\n### Users\n\nThey ask.\n", "A", "They ask."),
        ("Add a. It is missing.\n", "Add a", "Add a. It is missing."),
        ("Add a.\n", "Add a", ""),
        pytest.param(f"# A\n\n{'*' * 4000}Now{'*' * 4000}\n", "A", "Now", id="deep emphasis"),
        (
            ISSUE,
            "Crash in __init__",
            "It crashes for @\u200bsomeone. See this.\n\nFrom the issue `https://example.com/7`.",
        ),
    ],
)
def test_the_title_and_the_reason_come_from_the_prd(scratch, prd, title, why):
    finish(scratch, prd=prd)

    assert describe_pull_request(scratch.run()).title == title
    assert part(scratch, "## Why") == why


def test_words_of_people_and_agents_stay_text(scratch):
    pieces = [
        *("@team", "fixes #1", "closes o/r#2", "GH-3", "!4", "https://example.com", "www.a.com"),
        *("me@example.com", "<b>", "</details>", "<!--", "[a](b)", "![a](b)", "[ ]", "# a", "- "),
        *("1. ", "---", "/close", "\\", "``", "~~~", "**", "|", "&lt;", "\n", "\n\n", "\x1b[31m"),
    ]
    generator = random.Random(1)
    words = [f"{first} {' '.join(generator.choices(pieces, k=8))}" for first in pieces]
    findings = [finding(f"F{n}", "minor", claim) for n, claim in enumerate(words)]
    deferred = triage(action="defer", reasoning=words[0])
    script(scratch, {"step": "work", "reply": " ".join(pieces)}, review(*findings), deferred)
    finish(scratch, task(), *BUILD, cycle(), prd="# A\n\n" + "\n\n".join(words))

    html = MarkdownIt().enable(["table", "strikethrough"]).render(body(scratch))

    ours = {"p", "h2", "ul", "li", "strong", "code", "pre", "details", "summary"}
    assert set(re.findall(r"</?([^\s>]+)", html)) <= ours
    assert html.count("<details>") == html.count("</details>") == 2
    prose = re.sub(r"(?s)<code>.*?</code>", "", html)
    assert not re.search(r"@\w|[#!]\d|GH-\d|://|www\.|\x1b|<p>/", prose)


TEMPLATE = """\
<!--
## Why
-->
## :memo: Description

<!-- Say what and why. -->

## Type of change

- [ ] Bug fix

How has this been tested?
-------------------------

## Checklist

- [ ] I have added tests.
"""


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (".github/pull_request_template.md", TEMPLATE),
        ("PULL_REQUEST_TEMPLATE", "\ufeff" + TEMPLATE.replace("\n", "\r\n")),
        ("Docs/Pull_Request_Template.TXT", TEMPLATE),
        (".gitea/PULL_REQUEST_TEMPLATE.md", f"---\nname: Change\nabout: Any\n---\n{TEMPLATE}"),
        (".gitlab/merge_request_templates/Default.md", TEMPLATE),
    ],
)
def test_the_template_is_kept_whole_and_filled_in(scratch, path, content):
    on_base(scratch, {path: content})
    scratch.configure(test_command="true")

    finish(scratch, shell("spoil", f"echo Spoilt > {path}"), *BUILD, TESTS)

    text = summary(scratch)
    assert text.startswith(TEMPLATE[:30])
    remaining = iter(text.splitlines())
    assert all(line in remaining for line in TEMPLATE.splitlines())
    description = part(scratch, "## :memo: Description")
    assert "-->\n\nThere is no a.\n\n### What changed\n\nMerges" in description
    assert "-----\n\n- **Tests:** `true` passed." in text
    assert part(scratch, "## Type of change").startswith("- [ ] Bug fix\n\nHow has")
    assert text.index(f"### {LEADS}") < text.index("## Checklist")


FORM = {
    "body": [
        {"type": "markdown", "attributes": {"value": "Thanks!"}},
        {"type": "textarea", "attributes": {"label": "Motivation"}},
        {"type": "checkboxes", "attributes": {"label": "Terms", "options": [{"label": "Agreed"}]}},
    ]
}


@pytest.mark.parametrize(
    ("name", "content", "in_order"),
    [
        (
            "md",
            "**What this PR does / why we need it**:\n\n**Special notes for your reviewer**:\n",
            ["need it**:\n\nThere is no a.", "**What changed**", "reviewer**:\n\n- **Most changed"],
        ),
        (
            "md",
            "### What changes were proposed?\n### Why are the changes needed?\n",
            ["proposed?\n\nMerges", "needed?\n\nThere is no a."],
        ),
        ("md", "- [ ] I signed.\n", ["## Why", f"## {LEADS}", "\n---\n\n- [ ] I signed."]),
        ("md", "## Summary\n<!-- Never closed", ["closed\n-->\n\nThere is no a."]),
        ("md", "## Notes\n\nFixes #12, cc @team\n/assign me", ["F\u200bixes", "\u200b/assign"]),
        ("yaml", json.dumps(FORM), ["### Motivation\n\nThere is no a.", "Terms\n\n- [ ] Agreed"]),
        ("yaml", "body: [", ["## Why\n\nThere is no a."]),
        ("md", "## Summary\n" + "Words. " * 10_000, ["## Why\n\nThere is no a."]),
    ],
    ids=["bold", "two places", "no place", "open", "commands", "form", "broken form", "huge"],
)
def test_templates_of_other_shapes(scratch, name, content, in_order):
    on_base(scratch, {f".github/pull_request_template.{name}": content})

    finish(scratch)

    places = [summary(scratch).index(words) for words in in_order]
    assert places == sorted(places)
