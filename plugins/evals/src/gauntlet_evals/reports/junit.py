"""Results as JUnit XML: a suite for each preset, and a test for each trial."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gauntlet import printable
from gauntlet_evals.reports import formatting as fmt
from gauntlet_evals.results.records import Trial
from gauntlet_evals.results.summary import Summary

_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def report(summaries: Sequence[Summary]) -> str:
    root = Element("testsuites")
    for summary in summaries:
        for tally in summary.tallies:
            name = fmt.mark_scripted(f"{summary.name}.{tally.preset}", tally)
            suite = SubElement(root, "testsuite", name=name)
            suite.extend(_test(name, trial) for trial in tally.trials)
    for group in (root, *root):
        for attribute, tag in _COUNTED.items():
            group.set(attribute, str(len(group.findall(f".//{tag}"))))
    indent(root)
    text = tostring(root, "unicode")
    return printable(text).replace("\ufffe", "").replace("\uffff", "")


def _test(suite: str, trial: Trial) -> Element:
    """A pending trial is reported as skipped. So is one that has only a preference."""
    test = Element("testcase", classname=suite, name=trial.id)
    test.set("time", str(trial.execution.spend.seconds))
    message = fmt.outcome_of(trial) or fmt.verdict_of(trial)
    if trial.passed is False:
        unmet = (ruling for ruling in trial.rulings if not ruling.passed)
        reasons = (f"{each.criterion}: {each.reasoning}\n{each.missing or ''}" for each in unmet)
        SubElement(test, "failure", message=message).text = "\n\n".join(reasons)
    elif not trial.passed:
        tag = "skipped" if trial.is_pending or trial.findings else "error"
        SubElement(test, tag, message=message)
    return test
