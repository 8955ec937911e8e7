"""JUnit XML, for a CI server: a test case for each subject and check."""

from collections.abc import Sequence
from xml.etree import ElementTree

from ucbench.decide.reasons import GO, NO_GO, UNCHECKED, UNKNOWN
from ucbench.render import words
from ucbench.render.report import Report
from ucbench.terminal import printable

SUFFIX, MARK, IS_WHOLE, DRAWS = ".xml", rb'<\?xml.{,60}<testsuites name="ucodebench"', True, False

_TAGS = {NO_GO: "failure", UNKNOWN: "error", UNCHECKED: "skipped", GO: "system-out"}
_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def _add_case(suite: ElementTree.Element, name: str, answer: str, texts: Sequence[str]) -> None:
    case = ElementTree.SubElement(suite, "testcase", classname=suite.attrib["name"], name=name)
    keys = {} if answer == GO else {"message": printable(texts[0])}
    ElementTree.SubElement(case, _TAGS[answer], keys).text = "\n".join(map(printable, texts))


def render(report: Report) -> str:
    root = ElementTree.Element("testsuites", name="ucodebench")
    for name, decision in report.decisions:
        title = printable(f"{name} {words.jump(decision.subject)}")
        suite = ElementTree.SubElement(root, "testsuite", name=title)
        for check, reasons in decision.checks.items():
            _add_case(suite, check, reasons[0].answer, [words.message(one) for one in reasons])
    # A problem may have no subject, and must still fail the build.
    if (problems := report.verdict.problems) or not report.decisions:
        _add_case(ElementTree.SubElement(root, "testsuite", name="logs"), "problems",
                  UNKNOWN if problems else GO, [words.problem(one) for one in problems])
    for element in (root, *root):
        element.attrib |= {key: str(len(list(element.iter(tag)))) for key, tag in _COUNTS.items()}
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
