"""Asking an agent what should change, from a run's record and its owner's feedback."""

import json
from collections.abc import Iterator, Sequence

import attrs

from gauntlet import Project, Run, events, fenced, one_line, unstructure
from gauntlet.audit import read_audit
from gauntlet.findings import RunFinding, read_feedback, read_findings
from gauntlet_retrospective.proposal import POLICY, Change, Draft
from gauntlet_retrospective.store import Proposal, load_proposals, save_proposal

SYNTHESIS_PROMPT = "prompts/proposal-synthesis.md"

_MAX_LINES = 200
_MAX_PROPOSALS = 3


@attrs.frozen(kw_only=True)
class Drafts:
    proposals: list[Draft]


def history_sections(run: Run) -> list[str]:
    """Return prompt sections on the run's findings, failures and feedback, if it has any."""
    feedback = read_feedback(run)
    findings = map(_describe_finding, read_findings(run))
    text = json.dumps(unstructure(feedback), indent=2, ensure_ascii=False)
    sections = [
        _list_section("The findings of its reviews", list(findings)),
        _list_section("What failed, and what people decided", list(_setbacks(run))),
        _list_section("The tool calls that the judge denied", list(dict.fromkeys(_denials(run)))),
        fenced("The owner's feedback", text) if feedback.has_comments else "",
    ]
    return list(filter(None, sections))


def synthesis_prompt(project: Project, run: Run, instructions: str, record: Sequence[str]) -> str:
    """Show the current assets, and not those of the run, because edits must apply to them."""
    assets = project.assets
    used = project.pipeline(run.folder / "pipeline.yaml").requirements.assets
    names = [
        name for name in sorted(used) if name.endswith(".md") and assets.read(name) != instructions
    ]
    pipeline = f"pipelines/{run.state.start.pipeline}.yaml"
    if pipeline in assets.names("pipelines"):
        names.append(pipeline)
    if POLICY in assets.built_in() and any(_denials(run)):
        names.append(POLICY)
    earlier = [f"{p.change.target} ({p.status}): {p.rationale}" for p in load_proposals(project)]
    sections = [
        instructions.strip(),
        *(fenced(name, assets.read(name)) for name in names),
        _list_section("Proposed before, and not to be repeated", earlier),
        *record,
    ]
    return "\n\n".join(filter(None, sections))


def check_drafts(project: Project, drafts: Drafts) -> None:
    for draft in drafts.proposals[:_MAX_PROPOSALS]:
        if problem := _change(project, draft).problem(project):
            raise ValueError(f"the proposal {draft.slug!r} cannot be used: {problem}")


def save_drafts(project: Project, run: Run, drafts: Drafts, profile: str) -> Iterator[Proposal]:
    author = f"{profile} (scripted)" if project.config.profile(profile).scripted else profile
    for draft in drafts.proposals[:_MAX_PROPOSALS]:
        change = _change(project, draft)
        if saved := save_proposal(
            project, run, change, title=draft.slug, author=author, rationale=draft.rationale
        ):
            yield saved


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


def _setbacks(run: Run) -> Iterator[str]:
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


def _list_section(title: str, lines: Sequence[str]) -> str:
    if len(lines) > _MAX_LINES:
        title += f" (the last {_MAX_LINES} of {len(lines)})"
    shown = "\n".join(one_line(line, 1000) for line in lines[-_MAX_LINES:])
    return fenced(title, shown) if lines else ""
