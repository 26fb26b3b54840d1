"""JUnit XML for a verdict that pytest did not give, such as a merge's."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from symgate.store.summary import Summary
from symgate.text import printable

_TAGS = {"failed": "failure", "error": "error", "xfailed": "skipped", "skipped": "skipped"}


def junit_xml(summary: Summary) -> str:
    tests = [(t.scope.test_name, str(t.status), t.note) for t in summary.tests]
    tests += [(sign.sign.test_name, str(sign.status), sign.note) for sign in summary.signs]
    tests += [(test.name, test.status, test.note) for test in summary.other_tests]
    if summary.message and all(status != "error" for _, status, _ in tests):
        tests.append(("run", "error", summary.message))
    suites = Element("testsuites")
    suite = SubElement(suites, "testsuite", name=printable(summary.title), tests=str(len(tests)))
    for name, status, note in tests:
        case = SubElement(suite, "testcase", classname="tests_symbolic", name=printable(name))
        if status in _TAGS:
            message = printable(note.partition("\n")[0])
            SubElement(case, _TAGS[status], message=message).text = printable(note)
    for count, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(count, str(len(suite.findall(f"testcase/{tag}"))))
    indent(suites)
    return tostring(suites, encoding="unicode") + "\n"
