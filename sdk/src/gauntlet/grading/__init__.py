"""Grading work against criteria, as the `rubric` step and evals do.

The `rubric` plugin must be installed: it provides the prompts, and the `rubric` config key.
"""

from gauntlet.grading._criteria import Criterion, CriterionResult, validate_id, validate_unique_ids
from gauntlet.grading._grade import grade_by_check, grade_by_rubric
from gauntlet.grading._grader import Grader
from gauntlet.grading._work import Citation, GradedWork, TraceEvent, read_trace

__all__ = [
    "Citation",
    "Criterion",
    "CriterionResult",
    "GradedWork",
    "Grader",
    "TraceEvent",
    "grade_by_check",
    "grade_by_rubric",
    "read_trace",
    "validate_id",
    "validate_unique_ids",
]
