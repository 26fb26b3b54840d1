"""The places where a base model, having answered, may make up another problem."""

import re
from itertools import islice

from model_fixtures.markers import Heading, headings
from symgate.grading._visible import WINDOW

_MOST = 8
_SPACE_BEFORE_LABEL = re.compile(r" (?<=[\d.!)*。A-Z] )(?=\**\w{1,20}(?: \d+)?\** ?[:\uff1a])")
_UNLABELLED = re.compile(
    r"\n\n(.{1,200}[?\uff1f]|\w{1,20} ?[:\uff1a][\d ()+*/.-]{5,200})(?=\n)"
    r"|\n(.{1,1000}[^\s.:!])(?=\n+(?:Options:\n)?\(?A[).].*\n\(?B[).])"
)


def posed_problems(text: str, question: str) -> list[tuple[Heading, bool]]:
    """Return the first few places in their order, and for each whether it has a known label."""
    lines = _SPACE_BEFORE_LABEL.sub("\n", text[:WINDOW])
    found = [(heading, True) for heading in islice(headings(lines, question), _MOST)]
    for posed in islice(_UNLABELLED.finditer(text, 0, WINDOW), _MOST):
        found.append((Heading(posed.start(), posed[1] or posed[2], posed.end()), False))
    return sorted(found)
