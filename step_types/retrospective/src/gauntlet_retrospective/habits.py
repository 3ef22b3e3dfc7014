"""Commands that the judge's model allows again and again, as rules that would spare it the call."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, takewhile

import attrs

from gauntlet import Judge, Project, Run
from gauntlet_judge_service.scoring import Row, row_of
from gauntlet_retrospective.proposal import POLICY, Change
from gauntlet_retrospective.store import Proposal, file_proposal
from gauntlet_runs.audit import decisions_in

_OFTEN = 3
_MOST_TRIED = 10
_PLAIN_WORD = re.compile(r"[a-z][a-z0-9:_-]*")
_PLAIN_COMMAND = re.compile(r"[\w ./=:@,+-]{1,200}")


def propose_rules(project: Project, run: Run) -> Iterator[Proposal]:
    """From the audit logs of all the project's runs. No model is asked."""
    folders = [folder for slug in project.slugs() for folder in project.runs(slug)]
    total, doubted = 0, list[Row]()
    for data in (data for folder in folders for data in decisions_in(folder)):
        total += 1
        # An allow rule can change nothing about a call that the rules have allowed.
        if data["step_id"] and (data["source"], data["decision"]) != ("fast-path", "allow"):
            doubted.append(row_of(data))
    if sum(row.decision == "allow" for row in doubted) < _OFTEN:
        return
    with project.judge() as judge:
        doubted = [row for row in doubted if not _allows(judge, project, row)]
        habits = _habits(judge, project, [row for row in doubted if row.decision == "allow"])
    for habit, rule in habits:
        change = Change(target=POLICY, allow_rule=rule)
        if change.problem(project):
            continue
        with change.as_a_file(project) as policy, project.judge(assets={POLICY: policy}) as judge:
            settled = [row for row in doubted if _allows(judge, project, row)]
        refused = [row for row in settled if row.decision == "deny" and row.source != "fail-closed"]
        spared = sum(row.decision == "allow" for row in settled)
        if spared >= _OFTEN and not refused:
            rationale = (
                f"The judge's model keeps allowing `{habit}`. In a replay of all {total:,} "
                f"recorded calls, this rule allows {spared:,} that went to the model, and none "
                "that it or a rule denied."
            )
            title = f"allow {habit}"
            if filed := file_proposal(
                project, run, change, title=title, author="code", rationale=rationale
            ):
                yield filed


def _allows(judge: Judge, project: Project, row: Row) -> bool:
    decision = judge.by_rules(row.call(project))
    return decision is not None and decision.allow


def _habits(judge: Judge, project: Project, allowed: list[Row]) -> list[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    for row in (row for row in allowed if row.tool_name == "Bash"):
        parts = _simple_commands(str(row.tool_input.get("command")))
        alone = (
            (words, attrs.evolve(row, tool_input={"command": shlex.join(words)})) for words in parts
        )
        rules = {_rule_for(words) for words, each in alone if not _allows(judge, project, each)}
        counts.update(filter(None, rules))
    return [habit for habit, count in counts.most_common(_MOST_TRIED) if count >= _OFTEN]


def _rule_for(words: list[str]) -> tuple[str, str] | None:
    """A program with its subcommand. A program alone would be too wide, so then only this call."""
    stem = " ".join([words[0], *takewhile(_PLAIN_WORD.fullmatch, words[1:3])])
    habit = stem if " " in stem else " ".join(words)
    if not _PLAIN_COMMAND.fullmatch(habit):
        return None
    exactly = "^" + re.escape(habit).replace("\\ ", " ") + "$"
    matcher = {"commands": [habit]} if " " in stem else {"command_patterns": [exactly]}
    return habit, json.dumps({"name": "-".join(re.findall(r"\w+", habit))[:50], **matcher})


def _simple_commands(line: str) -> list[list[str]]:
    """A rough cut will do, as only the replay decides what a rule is worth."""
    lexer = shlex.shlex(line.replace("2>&1", ""), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        pieces = groupby(list(lexer), lambda word: word in ("&&", "||", "|", ";"))
    except ValueError:
        return []
    return [list(words) for is_joint, words in pieces if not is_joint]
