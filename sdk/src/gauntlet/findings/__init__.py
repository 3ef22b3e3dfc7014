"""Review findings: the ledger that a review step keeps, and the owner's feedback on it."""

from gauntlet.findings._feedback import Correction, RunFeedback, read_feedback, write_feedback
from gauntlet.findings._files import (
    LEDGER_FILE,
    RunFinding,
    read_findings,
    read_ledger,
    read_ledgers,
    write_ledger,
)
from gauntlet.findings._ledger import (
    Confirmation,
    Ledger,
    LedgerEntry,
    ReproductionResult,
    Triage,
    TriageVerdict,
    severity_rank,
)
from gauntlet.findings._location import Location

__all__ = [
    "LEDGER_FILE",
    "Confirmation",
    "Correction",
    "Ledger",
    "LedgerEntry",
    "Location",
    "ReproductionResult",
    "RunFeedback",
    "RunFinding",
    "Triage",
    "TriageVerdict",
    "read_feedback",
    "read_findings",
    "read_ledger",
    "read_ledgers",
    "severity_rank",
    "write_feedback",
    "write_ledger",
]
