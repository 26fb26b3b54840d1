"""JUnit XML, in which each test is a row."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, iterparse

from model_fixtures.errors import SetupError
from symgate.files import short
from symgate.logs.log import UNNAMED_SET, Entry, Log


def read(path: Path) -> Log:
    unfinished = None
    if not all(entry.row for entry in _entries(path)):
        unfinished = "It has a test with no name, which pytest writes when it is interrupted."
    return Log(lambda: (entry for entry in _entries(path) if entry.row), unfinished)


def _entries(path: Path) -> Iterator[Entry]:
    try:
        with path.open("rb") as stream:
            for _, element in iterparse(stream):
                if element.tag == "testcase":
                    if element.find("skipped") is None or _said(element, "failure", "error"):
                        yield _entry(element)
                    element.clear()
    except (ParseError, LookupError, ValueError) as error:
        raise SetupError(
            f"{short(path)} is not well-formed XML ({error}). Have the tests write it again."
        ) from None


def _entry(test: Element) -> Entry:
    """An error is a fault around the test, such as in a fixture, and so is no miss."""
    name = "::".join(filter(None, [test.get("classname"), test.get("name")]))
    failure = _said(test, "failure")
    error = None if failure else _said(test, "error")
    return Entry("", UNNAMED_SET, name, {"passed": not failure}, error, reply=failure or "")


def _said(test: Element, *tags: str) -> str | None:
    found = (child for child in test if child.tag in tags)
    return next((child.get("message") or child.text or child.tag for child in found), None)
