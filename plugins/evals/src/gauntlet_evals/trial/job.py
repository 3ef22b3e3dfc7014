"""The job that a worker receives, and the outcome that it returns."""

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

# A trial's evidence files. Secrets are redacted in DIFF and TRACE, but not in WORK.
DIFF, TRACE, WORK = "diff.patch", "trace.jsonl", "work.patch"
# A review trial's findings, and the real fix that they are scored against.
LEDGER, FIX = "ledger.json", ".gauntlet/fix.patch"
# The config for scoring a review that has reproductions to run. It adds the set-up.
REPLAY_CONFIG = ".gauntlet/replay.yaml"
CONFIG = ".gauntlet/config.yaml"


@attrs.frozen(kw_only=True)
class Job:
    """Everything that is needed to take `trial` from its current state to a verdict.

    `case_id` identifies the case and its repository. `source` is a git bundle. Each kit has the
    files of a project with one pipeline. `evidence` is empty unless the trial has already run.
    """

    case_id: str
    cycle: str
    trial: Trial
    basis: str
    is_review: bool = False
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
