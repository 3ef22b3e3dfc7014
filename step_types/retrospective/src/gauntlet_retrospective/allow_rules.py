"""Proposing allow rules for commands that the judge's model has often allowed."""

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
from gauntlet_retrospective.store import Proposal, save_proposal

_MIN_OCCURRENCES = 3
_MAX_PATTERNS = 10
_NAME = re.compile(r"\w[\w./-]*")
_PLAIN_COMMAND = re.compile(r"[\w ./=:@,+-]{1,200}")


def propose_rules(project: Project, run: Run) -> Iterator[Proposal]:
    """Propose rules from the audit logs of all the project's runs. No model is called."""
    folders = [folder for slug in project.slugs() for folder in project.run_folders(slug)]
    total, undecided = 0, list[AuditEntry]()
    for entry in (entry for folder in folders for entry in read_audit(folder)):
        total += 1
        # An allow rule can change nothing about a call that the rules have allowed.
        if entry.step_id and (entry.source, entry.decision) != ("fast-path", "allow"):
            undecided.append(entry)
    if sum(row.decision == "allow" for row in undecided) < _MIN_OCCURRENCES:
        return
    with project.judge() as judge:
        undecided = [row for row in undecided if not _allows(judge, project, row)]
        patterns = _frequent_commands(
            judge, project, [row for row in undecided if row.decision == "allow"]
        )
    for pattern in patterns:
        change = Change(target=POLICY, allow_rule=pattern.rule)
        if change.problem(project):
            continue
        with (
            change.as_temporary_file(project) as policy,
            project.judge(assets={POLICY: policy}) as judge,
        ):
            now_allowed = [row for row in undecided if _allows(judge, project, row)]
        refused = [
            row for row in now_allowed if row.decision == "deny" and row.source != "fail-closed"
        ]
        saved_calls = sum(row.decision == "allow" for row in now_allowed)
        if saved_calls >= _MIN_OCCURRENCES and not refused:
            rationale = (
                f"The judge's model keeps allowing {pattern.description}. In a replay of all "
                f"{total:,} recorded calls, this rule allows {saved_calls:,} that went to the "
                "model, and none that it or a rule denied."
            )
            title = f"allow {pattern.prefix}"
            if saved := save_proposal(
                project, run, change, title=title, author="code", rationale=rationale
            ):
                yield saved


def _allows(judge: Judge, project: Project, row: AuditEntry) -> bool:
    decision = judge.by_rules(row.tool_call(project))
    return decision is not None and decision.allow


@attrs.frozen
class _CommandPattern:
    """Commands that differ in at most their last word. A rule covers no more than that."""

    prefix: str
    seen: list[str]

    @property
    def description(self) -> str:
        if len(self.seen) == 1:
            return f"`{self.seen[0]}`"
        samples = ", ".join(f"`{command}`" for command in self.seen[:_MIN_OCCURRENCES])
        return f"{samples}. The rule takes any one path or name after `{self.prefix}`"

    @property
    def rule(self) -> str:
        fixed, varying = (self.prefix, f" {_NAME.pattern}") if self.seen[1:] else (self.seen[0], "")
        pattern = "^" + re.escape(fixed).replace("\\ ", " ") + varying + "$"
        name = "-".join(re.findall(r"\w+", fixed))[:50]
        return json.dumps({"name": name, "command_patterns": [pattern]})


def _frequent_commands(
    judge: Judge, project: Project, allowed: list[AuditEntry]
) -> list[_CommandPattern]:
    by_prefix: defaultdict[str, list[str]] = defaultdict(list)
    for row in (row for row in allowed if row.tool_name == "Bash"):
        for words in _simple_commands(str(row.tool_input.get("command"))):
            command = shlex.join(words)
            alone = attrs.evolve(row, tool_input={"command": command})
            if _PLAIN_COMMAND.fullmatch(command) and not _allows(judge, project, alone):
                # A program alone, with any word after it, would be too wide.
                may_vary = len(words) > 2 and _NAME.fullmatch(words[-1])
                by_prefix[" ".join(words[:-1]) if may_vary else command].append(command)
    most_frequent = sorted(by_prefix.items(), key=lambda pair: -len(pair[1]))[:_MAX_PATTERNS]
    return [
        _CommandPattern(prefix, sorted(set(seen)))
        for prefix, seen in most_frequent
        if len(seen) >= _MIN_OCCURRENCES
    ]


def _simple_commands(line: str) -> list[list[str]]:
    """Split a command line roughly. That is enough, because each rule is checked by a replay."""
    lexer = shlex.shlex(line.replace("2>&1", ""), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        pieces = groupby(list(lexer), lambda word: word in ("&&", "||", "|", ";"))
    except ValueError:
        return []
    return [list(words) for is_operator, words in pieces if not is_operator]
