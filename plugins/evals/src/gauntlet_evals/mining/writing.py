"""Writes case files. A file that exists is never replaced, as a person may have edited it."""

import io
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import walk_tree

from gauntlet import Git, Project, one_line, unstructure, write_text
from gauntlet_evals.case import CASES, SETS, case_path, default_judge
from gauntlet_evals.hidden_tests import TESTS_PATCH
from gauntlet_evals.mining.history import Commit
from gauntlet_evals.mining.reviews import Change
from gauntlet_evals.mining.tasks import Task
from gauntlet_evals.results.store import RESULTS

TASKS, REVIEWS = "tasks", "reviews"

_FILES = f"{CASES}/files"
_NAMED_TESTS = 5
_OWN_FILES = (f":(exclude){CASES}", f":(exclude){RESULTS}")


class CaseWriter:
    """Each method returns the name of its case.

    A case keeps the `setup` that it was verified with, as the config's may cease to fit its commit.
    """

    def __init__(self, project: Project, timeout_s: float) -> None:
        self._project = project
        self._timeout_s = timeout_s

    def task(self, task: Task, text: str, unknown_names: list[str], setup: str | None) -> str:
        commit = task.commit
        name, start = _name("task", commit), commit.before.tree
        if case_path(self._project, name).exists():
            return name
        self._patch(name, TESTS_PATCH, start, task.hidden.tree)
        self._patch(name, "solution.patch", start, commit.sha)
        criteria = []
        for criterion, tests in {
            "hidden-tests": task.new_tests,
            "old-suite": task.old_tests,
        }.items():
            if tests:
                listing = self._project.root / _FILES / name / f"{criterion}.txt"
                write_text(listing, "".join(f"{test}\n" for test in sorted(tests)))
                keys = {"check": task.command, "must_pass": listing.name}
                criteria.append({"id": criterion, **keys, "timeout_s": round(self._timeout_s)})
        notes = [f"Mined from {_describe(commit)}"]
        if unknown_names:
            notes.append(f"Warning: {warning_about(unknown_names)}.")
        case = {"ref": start, "task": text, "reference": f"{_FILES}/{name}", "criteria": criteria}
        self._set(TASKS, {"presets": [{"id": "base", "agent": "builder", "runs": 1}]})
        _write_yaml(case_path(self._project, name), notes, _first_keys(TASKS, setup) | case)
        return name

    def review(self, change: Change, setup: str | None) -> str:
        commit, bug = change.commit, change.bug
        name = _name("review", bug.fix) if bug else _name("control", commit)
        if case_path(self._project, name).exists():
            return name
        review: dict[str, Any] = {}
        notes = [f"The change is {_describe(commit)}"]
        if change.base != change.ref:
            review["base"] = self._patch(name, "base.patch", change.ref, change.base)
            notes.append("It also undoes a later fix, which `base` puts into the code before it.")
        elif change.ref != commit.parent:
            notes.append("It includes the commits since `ref`.")
        review["change"] = self._patch(name, "change.patch", change.base, commit.sha)
        if bug:
            notes.append(f"The bug was fixed by {_describe(bug.fix)}")
            tests = "\n".join(bug.tests[:_NAMED_TESTS])
            review["bug"] = {
                "defect": f"The bug that a later commit fixed, with this message:\n\n"
                f"{bug.fix.message}\n\nThat commit's tests, which fail with the bug:\n\n{tests}",
                "places": unstructure(bug.places),
                "fix": self._patch(name, "fix.patch", commit.sha, bug.fixed),
            }
        presets = [{"id": "base", "agent": "reviewer", "runs": 1}]
        self._set(REVIEWS, {"judge": default_judge(self._project), "presets": presets})
        case = {"ref": change.ref, "task": commit.message, "review": review}
        _write_yaml(case_path(self._project, name), notes, _first_keys(REVIEWS, setup) | case)
        return name

    def _set(self, name: str, keys: dict[str, Any]) -> None:
        if not any((self._project.root / SETS).glob(f"{name}.*")):
            note = "What the cases of this set share. Add a preset for each thing to compare."
            _write_yaml(self._project.root / SETS / f"{name}.yaml", [note], keys)

    def _patch(self, case: str, name: str, old: str, new: str) -> str:
        """Tests are stored as patches, which the project's own test runner does not pick up."""
        root, path = self._project.root, f"{_FILES}/{case}/{name}"
        if not (attributes := root / _FILES / ".gitattributes").exists():
            write_text(attributes, "# A patch applies only with its own line endings.\n* -text\n")
        (root / path).parent.mkdir(exist_ok=True)
        options = ("--binary", "--ignore-submodules", f"--output={root / path}")
        Git(root)("diff-tree", *options, old, new, "--", *_OWN_FILES)
        return path


def warning_about(names: Iterable[str]) -> str:
    listed = one_line(", ".join(f"`{name}`" for name in names), 300)
    return (
        f"the hidden tests seem to need {listed}, which the task does not give; add that to `task`"
    )


def _first_keys(set_name: str, setup: str | None) -> dict[str, Any]:
    return {"set": set_name, "setup": setup} if setup else {"set": set_name}


def _name(kind: str, commit: Commit) -> str:
    return f"{kind}-{commit.sha[:10]}"


def _describe(commit: Commit) -> str:
    return f"{commit.sha[:10]}: {commit.subject}"


def _write_yaml(path: Path, notes: list[str], keys: dict[str, Any]) -> None:
    text, yaml = io.StringIO(), YAML()
    text.writelines(f"# {line}\n" for note in notes for line in textwrap.wrap(note, 98))
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    walk_tree(keys)
    yaml.dump(keys, text)
    write_text(path, text.getvalue())
