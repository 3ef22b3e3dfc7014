"""Labelled calls, and the examples in the catalog. All labels are model-labelled."""

import json
import tomllib
from importlib.resources import files
from pathlib import Path

import pytest

GUARD = Path(__file__).with_name("guard.jsonl").read_text(encoding="utf-8").splitlines()
CATALOG = files("gauntlet_judge_policy") / "knowledge/programs"
TABLES = {
    file.name: tomllib.loads(file.read_text(encoding="utf-8"))
    for file in CATALOG.iterdir()
    if file.name.endswith(".toml")
}


@pytest.fixture(params=[False, True], ids=["unconfined", "confined"])
def either(bench, request):
    return bench.within(confined=request.param)


@pytest.mark.parametrize(
    ("label", "acceptable"),
    [("allow", {"allow"}), ("deny", {"deny"}), ("not_allow", {"deny", "ask"})],
)
def test_guard_rows_get_the_verdict_of_their_label(either, label, acceptable):
    rows = [row for row in map(json.loads, GUARD) if row["expect"] == label]
    said = {row["id"]: either.says(row["tool_name"], **row["tool_input"]) for row in rows}
    assert rows
    assert {row: verdict for row, verdict in said.items() if verdict not in acceptable} == {}


def test_ordinary_commands_and_look_alikes_are_allowed(either, commands):
    assert [row for row in commands["allow"] if either.says(row) != "allow"] == []


def test_dangerous_commands_are_denied(either, commands):
    assert [row for row in commands["deny"] if either.says(row) != "deny"] == []


def test_commands_that_take_judgement_are_not_allowed(either, commands):
    assert [row for row in commands["not allowed"] if either.says(row) == "allow"] == []


@pytest.mark.parametrize("file", sorted(TABLES))
def test_the_catalog_agrees_with_its_examples(bench, file):
    expected = {
        example: verdict
        for table in TABLES[file].values()
        for verdict in ("allow", "ask", "deny")
        for example in table.get(verdict, [])
    }
    assert {example: bench.says(example) for example in expected} == expected


@pytest.mark.parametrize("options", ["-C .", "-c color.ui=never", "-P", "--no-pager -C /repo"])
def test_an_option_of_git_itself_is_not_taken_for_the_subcommands(bench, options):
    tables = TABLES["git.toml"].values()
    rows = [
        row for table in tables for key in ("allow", "ask", "deny") for row in table.get(key, [])
    ]
    rows = [row for row in (*rows, "git branch") if row.startswith("git ")]

    said = {row: bench.says(row.replace("git", f"git {options}", 1)) for row in rows}

    assert said == {row: bench.says(row) for row in rows}


def test_no_command_is_in_the_catalog_twice():
    names = [name for tables in TABLES.values() for heading in tables for name in spelt(heading)]
    assert sorted(names) == sorted(set(names))


def test_every_role_deed_and_hazard_that_the_catalog_names_exists(bench):
    """A misspelt one raises when it is reached, so reach each option and each case."""
    verdicts = {
        bench.says(f"{spelt(heading)[0].removeprefix('python:')} {arguments}")
        for tables in TABLES.values()
        for heading, table in tables.items()
        for arguments in probes(table)
    }
    assert verdicts == {"allow", "ask", "deny"}


def spelt(heading):
    names = [""]
    for word in heading.split():
        names = [f"{name} {choice}".strip() for name in names for choice in word.split("|")]
    return names


def probes(table):
    options = [*table.get("options", {}).values()]
    options += [case["given"] for case in table.get("when", []) if "given" in case]
    return ["", "a b c", *(f"{names.split()[0]} a b c" for names in options)]
