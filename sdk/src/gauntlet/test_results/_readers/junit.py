"""JUnit XML, in the dialects that test runners write."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from gauntlet import printable
from gauntlet.test_results._report import Outcome, Result

_DID_NOT_RUN = {"skipped", "notrun", "disabled", "suppressed"}
_FAILED = {"failure", "error", "fail", "failed"}
_ESCAPE_REFERENCE = re.compile(r"&#(?:0*27|x0*1b);", re.IGNORECASE)
_CONTROL_REFERENCE = re.compile(
    r"&#(?:0*(?:[0-8]|1[124-9]|2\d|3[01])|x0*(?:[0-8bcef]|1[\da-f]));|[\ufffe\uffff]", re.IGNORECASE
)


def read_junit(text: str) -> list[Result]:
    """Runners copy colour codes into their reports, though XML has no place for them."""
    text = _CONTROL_REFERENCE.sub("", printable(_ESCAPE_REFERENCE.sub("\x1b", text)))
    return list(_tests_under(ElementTree.fromstring(text), []))


def _tests_under(parent: ElementTree.Element, suites: list[str]) -> Iterator[Result]:
    """Runners nest suites, and Node's own puts a test that is in none straight under the root."""
    if parent.tag == "testsuite" and parent.get("name"):
        suites = [*suites, parent.attrib["name"]]
    for element in parent:
        if element.tag == "testcase":
            yield _result(element, suites)
        else:
            yield from _tests_under(element, suites)


def _result(case: ElementTree.Element, suites: list[str]) -> Result:
    full_name, suite = case.get("name", "").strip(), " > ".join(suites)
    # vitest puts the `describe` blocks in the name. In pytest's brackets, an arrow is only text.
    has_parameters = re.fullmatch(r"\w+\[.*\]", full_name, re.DOTALL)
    *groups, name = [full_name] if has_parameters else full_name.split(" > ")
    # Node gives every test the class `test`, and jest-junit repeats the test's name there.
    class_name = case.get("classname", "").strip()
    owners = [class_name, suite] if class_name not in ("test", full_name) else [suite, class_name]
    # jest-junit joins the suite and the test with a space.
    aliases = [name.removeprefix(f"{suite} ")] if name.startswith(f"{suite} ") else []
    owners.append(case.get("file", ""))
    return Result(name, _outcome(case), list(filter(None, owners)), groups, aliases)


def _outcome(case: ElementTree.Element) -> Outcome:
    statuses = (case.get(name, "").lower() for name in ("status", "result"))
    marks = {*statuses, *(child.tag for child in case)}
    if marks & _FAILED:
        return "failed"
    return "skipped" if marks & _DID_NOT_RUN else "passed"
