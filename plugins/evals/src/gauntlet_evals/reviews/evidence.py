"""Takes a review's findings from its trial to the run that scores them."""

import json
from pathlib import Path

from gauntlet import Run, unstructure
from gauntlet.findings import read_ledgers
from gauntlet_evals.files import Files, text_file, write_files
from gauntlet_evals.trial.job import CONFIG, LEDGER, REPLAY_CONFIG, Job
from gauntlet_evals.trial.workspace import make_repository


def ledger_of(run: Run) -> Files:
    """The findings of all the run's review cycles, as one file."""
    entries = [entry for each in read_ledgers(run).values() for entry in each.entries.values()]
    return {LEDGER: text_file(json.dumps(unstructure(entries), indent=1))}


def prepare_scoring(job: Job, evidence: Files, root: Path) -> None:
    """Make a project with the reviewed code. The set-up is run only if a reproduction needs it."""
    files = job.judging_kit | evidence
    entries = json.loads(files[LEDGER].content) if LEDGER in files else []
    if REPLAY_CONFIG in files and any(entry.get("before") for entry in entries):
        files[CONFIG] = files[REPLAY_CONFIG]
    make_repository(root, job.source)
    write_files(root, files)
