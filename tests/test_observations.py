"""Scores, parts and repeats pass whole through the store and a baseline."""

import json
from contextlib import closing

from model_fixtures import Prompt
from symgate.gate.baseline import BaselineCase
from symgate.gate.observations import Observation, Observations
from symgate.grading.outcome import Outcome
from symgate.store.database import Store
from symgate.tasks.item import Item, items_text
from symgate.tasks.posed import PosedProblem
from symgate.tasks.task import Case

CASE, ITEMS = Case("invoices", "all"), (Item("one", "aaaa", "p"), Item("two", "bbbb", "q"))
PROBLEMS = [
    [
        Observation(CASE, ITEMS[0], Outcome.CORRECT, score=0.875, parts={"sum": 1, "date": 0.75}),
        Observation(CASE, ITEMS[0], Outcome.WRONG, repeat=1, score=0.0, parts={"sum": 0}),
    ],
    [
        Observation(CASE, ITEMS[1], Outcome.REFUSED),
        Observation(CASE, ITEMS[1], Outcome.CORRECT, repeat=1, parts={"sum": 0.5}),
    ],
]
FOUND = [observation for repeats in PROBLEMS for observation in repeats]


def test_the_store_keeps_them(tmp_path):
    with closing(Store.create(tmp_path, "{}", "{}")) as store:
        for found in FOUND:
            problem = PosedProblem(found.item, Prompt("Well?"), "a", ["a"], "text")
            store.save_observation(found, ITEMS.index(found.item), "key", problem, None)
        assert list(store.observations()) == FOUND


def test_a_baseline_keeps_each_score_and_the_mean_of_each_part():
    text = BaselineCase.of(CASE, PROBLEMS, items_text(ITEMS)).model_dump_json()
    written = json.loads(text)
    assert (written["outcomes"], written["scores"]) == ("cr", "c0.875,w0 r,c")
    assert written["parts"] == {"sum": 0.5}  # A name that one row alone has may be its own text.
    read = BaselineCase.model_validate_json(text).observations()
    assert list(read) == [found._replace(parts=None) for found in FOUND]


def test_the_join_goes_by_key_and_content_and_not_by_place():
    moved = Case("invoices", "new group")
    today = {moved: (Item("new", "cccc"), ITEMS[1], Item("one", "edited"))}
    joined = Observations.joined({CASE: ITEMS}, FOUND).in_order_of(today)
    assert (joined[moved].asked, joined[moved].missed, list(joined.each())) == (
        0b10010,
        0b10,
        PROBLEMS[1],
    )
