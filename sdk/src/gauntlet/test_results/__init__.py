"""Running a project's tests from a step, and reading their results: JUnit XML, Jest, Go, Cargo."""

from gauntlet.test_results._diagnosis import Cause, failed_to_connect, has_no_tests, likely_cause
from gauntlet.test_results._guessing import with_test_command
from gauntlet.test_results._report import Report, Result
from gauntlet.test_results._running import NO_REPORT_REMEDY, SuiteRun, run_tests
from gauntlet.test_results._store import ResultStore, StoredRun

__all__ = [
    "NO_REPORT_REMEDY",
    "Cause",
    "Report",
    "Result",
    "ResultStore",
    "StoredRun",
    "SuiteRun",
    "failed_to_connect",
    "has_no_tests",
    "likely_cause",
    "run_tests",
    "with_test_command",
]
