from ._fallbacks import fallback_notices as fallback_notices
from ._feedback import (
    Correction as Correction,
    RunFeedback as RunFeedback,
    read_feedback as read_feedback,
    write_feedback as write_feedback,
)
from ._files import (
    LEDGER_FILE as LEDGER_FILE,
    dismiss as dismiss,
    read_ledger as read_ledger,
    read_ledgers as read_ledgers,
    write_ledger as write_ledger,
)
from ._ledger import (
    Confirmation as Confirmation,
    Ledger as Ledger,
    LedgerEntry as LedgerEntry,
    ReproductionResult as ReproductionResult,
    Triage as Triage,
    TriageVerdict as TriageVerdict,
    severity_rank as severity_rank,
)
from ._location import Location as Location
from ._notes import LineComment as LineComment, Notes as Notes
from ._requests import ChangeRequest as ChangeRequest
from ._run_findings import RunFinding as RunFinding, read_findings as read_findings
from ._tracking import LineTracker as LineTracker
