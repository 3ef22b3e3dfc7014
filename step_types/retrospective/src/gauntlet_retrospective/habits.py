"""Commands that the judge's model allows again and again, as rules that would spare it the call."""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

import attrs

from gauntlet import Judge, Project, Run
from gauntlet.audit import AuditEntry, read_audit
from gauntlet_retrospective.proposal import POLICY, Change
from gauntlet_retrospective.store import Proposal, file_proposal

_OFTEN = 3
_MOST_TRIED = 10
_NAME = re.compile(r"\w[\w./-]*")
_PLAIN_COMMAND = re.compile(r"[\w ./=:@,+-]{1,200}")


def propose_rules(project: Project, run: Run) -> Iterator[Proposal]:
    """From the audit logs of all the project's runs. No model is asked."""
    folders = [folder for slug in project.slugs() for folder in project.run_folders(slug)]
    total, doubted = 0, list[AuditEntry]()
    for entry in (entry for folder in folders for entry in read_audit(folder)):
        total += 1
        # An allow rule can change nothing about a call that the rules have allowed.
        if entry.step_id and (entry.source, entry.decision) != ("fast-path", "allow"):
            doubted.append(entry)
    if sum(row.decision == "allow" for row in doubted) < _OFTEN:
        return
    with project.judge() as judge:
        doubted = [row for row in doubted if not _allows(judge, project, row)]
        habits = _habits(judge, project, [row for row in doubted if row.decision == "allow"])
    for habit in habits:
        change = Change(target=POLICY, allow_rule=habit.rule)
        if change.problem(project):
            continue
        with change.as_a_file(project) as policy, project.judge(assets={POLICY: policy}) as judge:
            settled = [row for row in doubted if _allows(judge, project, row)]
        refused = [row for row in settled if row.decision == "deny" and row.source != "fail-closed"]
        spared = sum(row.decision == "allow" for row in settled)
        if spared >= _OFTEN and not refused:
            rationale = (
                f"The judge's model keeps allowing {habit.in_words}. In a replay of all "
                f"{total:,} recorded calls, this rule allows {spared:,} that went to the model, "
                "and none that it or a rule denied."
            )
            title = f"allow {habit.stem}"
            if filed := file_proposal(
                project, run, change, title=title, author="code", rationale=rationale
            ):
                yield filed


def _allows(judge: Judge, project: Project, row: AuditEntry) -> bool:
    decision = judge.by_rules(row.tool_call(project))
    return decision is not None and decision.allow


@attrs.frozen
class _Habit:
    """Commands that differ in at most their last word. A rule covers no more than that."""

    stem: str
    seen: list[str]

    @property
    def in_words(self) -> str:
        if len(self.seen) == 1:
            return f"`{self.seen[0]}`"
        samples = ", ".join(f"`{command}`" for command in self.seen[:_OFTEN])
        return f"{samples}. The rule takes any one path or name after `{self.stem}`"

    @property
    def rule(self) -> str:
        fixed, varying = (self.stem, f" {_NAME.pattern}") if self.seen[1:] else (self.seen[0], "")
        pattern = "^" + re.escape(fixed).replace("\\ ", " ") + varying + "$"
        name = "-".join(re.findall(r"\w+", fixed))[:50]
        return json.dumps({"name": name, "command_patterns": [pattern]})


def _habits(judge: Judge, project: Project, allowed: list[AuditEntry]) -> list[_Habit]:
    by_stem: defaultdict[str, list[str]] = defaultdict(list)
    for row in (row for row in allowed if row.tool_name == "Bash"):
        for words in _simple_commands(str(row.tool_input.get("command"))):
            command = shlex.join(words)
            alone = attrs.evolve(row, tool_input={"command": command})
            if _PLAIN_COMMAND.fullmatch(command) and not _allows(judge, project, alone):
                # A program alone, with any word after it, would be too wide.
                may_vary = len(words) > 2 and _NAME.fullmatch(words[-1])
                by_stem[" ".join(words[:-1]) if may_vary else command].append(command)
    often = sorted(by_stem.items(), key=lambda pair: -len(pair[1]))[:_MOST_TRIED]
    return [_Habit(stem, sorted(set(seen))) for stem, seen in often if len(seen) >= _OFTEN]


def _simple_commands(line: str) -> list[list[str]]:
    """A rough cut will do, as only the replay decides what a rule is worth."""
    lexer = shlex.shlex(line.replace("2>&1", ""), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        pieces = groupby(list(lexer), lambda word: word in ("&&", "||", "|", ";"))
    except ValueError:
        return []
    return [list(words) for is_joint, words in pieces if not is_joint]
