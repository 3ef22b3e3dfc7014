"""Asking an agent what should change, from a run's record and its owner's feedback."""

import json
from collections.abc import Iterator, Sequence

import attrs

from gauntlet import Project, Run, events, fenced, one_line, unstructure
from gauntlet.audit import read_audit
from gauntlet.findings import RunFinding, read_feedback, read_findings
from gauntlet_retrospective.proposal import POLICY, Change, Draft
from gauntlet_retrospective.store import Proposal, file_proposal, stored

SYNTHESIS_PROMPT = "prompts/proposal-synthesis.md"

_MOST_LINES = 200
_MOST_PROPOSALS = 3


@attrs.frozen(kw_only=True)
class Drafts:
    proposals: list[Draft]


def record_of(run: Run) -> list[str]:
    """Prompt sections on what there is to learn from. A run with no friction has none."""
    feedback = read_feedback(run)
    findings = map(_describe_finding, read_findings(run))
    said = json.dumps(unstructure(feedback), indent=2, ensure_ascii=False)
    sections = [
        _listed("The findings of its reviews", list(findings)),
        _listed("What failed, and what people decided", list(_friction(run))),
        _listed("The tool calls that the judge denied", list(dict.fromkeys(_denials(run)))),
        fenced("The owner's feedback", said) if feedback.has_comments else "",
    ]
    return list(filter(None, sections))


def synthesis_prompt(project: Project, run: Run, instructions: str, record: Sequence[str]) -> str:
    """The files are as they are today, since that is what an edit has to fit."""
    assets = project.assets
    used = project.pipeline(run.folder / "pipeline.yaml").requirements.assets
    names = [
        name for name in sorted(used) if name.endswith(".md") and assets.read(name) != instructions
    ]
    pipeline = f"pipelines/{run.state.start.pipeline}.yaml"
    names += [pipeline] * (pipeline in assets.names("pipelines"))
    names += [POLICY] * (POLICY in assets.built_in() and any(_denials(run)))
    earlier = [f"{p.change.target} ({p.status}): {p.rationale}" for p in stored(project)]
    sections = [
        instructions.strip(),
        *(fenced(name, assets.read(name)) for name in names),
        _listed("Proposed before, and not to be repeated", earlier),
        *record,
    ]
    return "\n\n".join(filter(None, sections))


def check_drafts(project: Project, drafts: Drafts) -> None:
    for draft in drafts.proposals[:_MOST_PROPOSALS]:
        if problem := _change(project, draft).problem(project):
            raise ValueError(f"the proposal {draft.slug!r} cannot be used: {problem}")


def file_drafts(project: Project, run: Run, drafts: Drafts, profile: str) -> Iterator[Proposal]:
    author = profile + " (scripted)" * project.config.profile(profile).scripted
    for draft in drafts.proposals[:_MOST_PROPOSALS]:
        change = _change(project, draft)
        if filed := file_proposal(
            project, run, change, title=draft.slug, author=author, rationale=draft.rationale
        ):
            yield filed


def _change(project: Project, draft: Draft) -> Change:
    target = draft.target_path.removeprefix(f"{project.config.core.asset_root}/")
    return Change(target=target, edits=draft.edits)


def _describe_finding(finding: RunFinding) -> str:
    entry = finding.entry
    verdict, reasoning = (
        (entry.triage.verdict, entry.triage.reasoning) if entry.triage else (None, "")
    )
    fixes = len(entry.fixed_in) if entry.confirmation else 0
    return (
        f"{finding.name} ({entry.finding.severity}, by {', '.join(entry.sources)}) "
        f"{entry.finding.claim} Triage, {verdict}: {reasoning} Now {entry.status}; fixes: {fixes}."
    )


def _friction(run: Run) -> Iterator[str]:
    for event in run.history():
        match event:
            case events.Routed() | events.Stopped(status="failed" | "halted"):
                yield f"{event.step}: {event.message} {' | '.join(event.details[-8:])}"
            case events.Decided(kind="reject" | "respond" | "accept_artifacts"):
                yield f"{event.step}: {event.asked}. A person's {event.kind}: {event.text}"
            case events.DocumentSynced(source="hand_edit"):
                yield f"A person edited {event.name} by hand."


def _denials(run: Run) -> Iterator[str]:
    for row in read_audit(run.folder):
        if row.step_id and row.decision == "deny" and row.source != "fail-closed":
            yield f"{row.step_id}: {row.summary[:300]} ({row.rationale})"


def _listed(title: str, lines: Sequence[str]) -> str:
    title += f" (the last {_MOST_LINES} of {len(lines)})" * (len(lines) > _MOST_LINES)
    shown = "\n".join(one_line(line, 1000) for line in lines[-_MOST_LINES:])
    return fenced(title, shown) if lines else ""
