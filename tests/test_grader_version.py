"""Baselines keep outcomes and not replies, so a grader that gives other outcomes must say so.

To change an outcome, or to add a reply: raise GRADER_VERSION, give every line of
pinned_outcomes.jsonl an outcome for the new version, and add that version's digest below.
The outcomes and the digest of an earlier version are never edited. They record what that version
did, also where it misread a reply.
"""

import hashlib
import json
from decimal import Decimal
from pathlib import Path

import pytest

from symgate.grading.graders import grade_with
from symgate.grading.outcome import GRADER_VERSION

DIGESTS = {1: "dcb55efb1a580e9b", 2: "bc7a15ace5b0ae9a", 3: "3129387ab1a6321a"}
LINES = Path(__file__).with_name("pinned_outcomes.jsonl").read_text(encoding="utf-8").splitlines()
ROWS = [json.loads(line) for line in LINES]


def digest(version):
    pins = [
        (row["question"], row["answer"], row["reply"], row["outcomes"][str(version)])
        for row in ROWS
        if str(version) in row["outcomes"]
    ]
    return hashlib.sha256(json.dumps(pins).encode()).hexdigest()[:16]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["reply"][:40])
def test_a_reply_has_the_outcome_pinned_for_this_version(row):
    # A line that names a grader is a data set's row. The others are generated problems.
    answer = row["answer"] if "grader" in row else Decimal(row["answer"])
    grade = grade_with(row.get("grader", "number"), row["reply"], row["question"], [answer])
    assert grade.outcome == row["outcomes"].get(str(GRADER_VERSION)), __doc__


def test_the_pins_of_a_version_never_change():
    assert {version: digest(version) for version in range(1, GRADER_VERSION + 1)} == DIGESTS, (
        __doc__
    )
