"""What a worker is sent, and what it sends back."""

import json
from pathlib import Path

import attrs

from gauntlet import structure
from gauntlet.grading import GradedWork, TraceEvent
from gauntlet_evals.files import Files
from gauntlet_evals.results.records import Trial

PIPELINE = ".gauntlet/pipeline.yaml"
ASSETS = ".gauntlet/kit"
RUN_ROOT = ".gauntlet/trial"
SLUG = "task"
REFERENCE = "reference"

# The evidence of a trial. Only the last is exact, with no secret redacted.
DIFF, TRACE, WORK = "diff.patch", "trace.jsonl", "work.patch"


@attrs.frozen(kw_only=True)
class Job:
    """Take `trial` from where it is to a verdict.

    `family` names the case of one repository. `source` is a git bundle. A kit holds the files that
    make a folder a project with one pipeline. `evidence` is that of a trial that has run.
    """

    family: str
    cycle: str
    trial: Trial
    basis: str
    source: bytes = attrs.field(repr=False)
    run_kit: Files = attrs.field(repr=False)
    judging_kit: Files = attrs.field(repr=False)
    evidence: Files = attrs.field(repr=False)


@attrs.frozen
class Outcome:
    trial: Trial
    files: Files = attrs.field(repr=False)


def read_evidence(folder: Path) -> GradedWork:
    if not (folder / DIFF).exists():
        return GradedWork("", [])
    diff = (folder / DIFF).read_bytes().decode(errors="replace")
    with (folder / TRACE).open("rb") as lines:
        return GradedWork(diff, [structure(json.loads(line), TraceEvent) for line in lines])
