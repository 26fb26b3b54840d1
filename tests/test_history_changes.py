"""What the history makes of made-up series of nights, in words and on its page."""

import random
import re
from datetime import UTC, datetime, timedelta

import pytest

from symgate.gate.history import Series
from symgate.gate.night import Answered, Night, SignFigure, packed
from symgate.gate.sign_figures import sign_figures
from symgate.gate.signs import Sign
from symgate.report.history_page import history_page
from symgate.report.history_words import history_findings, history_headline
from symgate.tasks.task import Case
from tests.incident_scenarios import WIDEST, Incident, SimulatedModel
from tests.reports import HOSTILE, chromium, scrolls_sideways, visit

CASES = [Case(task, level) for task in ("adding", "copying") for level in (2, 4, 8)]
SLIPS = {".": 0.05, "x": 0.25, "X": 0.6}


def night(day, slips=0.05, only=None, **fields):
    """All cases slip on 5% of 100 problems, and `only`, or else each, at the rate given."""
    rng, answers = random.Random(day), {}
    for case in CASES:
        rate = slips if only in (None, case) else 0.05
        missed = sum((rng.random() < rate) << n for n in range(100))
        answers[case] = Answered(100, (1 << 100) - 1, missed)
    drop = sum(own.missed.bit_count() for own in answers.values()) / 600 - 0.05
    started = datetime(2026, 3, 1, 3, 17, tzinfo=UTC) + timedelta(days=day)
    usual = {
        "format": 1,
        "run": f"run-{day}",
        "started": started,
        "summarised": started,
        "model": "m",
        "model_id": "own:m",
        "label": None,
        "simulated": True,
        "copied_from": [],
        "baseline": "prod",
        "baseline_hash": "",
        "settings_hash": "",
        "selection_hash": "",
        "problems": 600,
        "replies": 600,
        "incomplete": None,
        "outcomes": packed(answers),
        "drop": drop,
        "drop_interval": (drop - 0.03, drop + 0.03),
        "regressed": slips > 0.05,
    }
    return Night(**usual | fields, verdict="fail" if slips > 0.05 else "pass")


def series(pattern, only=None):
    return Series([night(day, SLIPS[letter], only) for day, letter in enumerate(pattern)])


def days(change):
    return int(change.nights[0].run[4:]), change.after and int(change.after.run[4:])


@pytest.mark.parametrize(
    ("pattern", "drops", "began"),
    [
        ("..........", [], None),
        (".....xxxxx", [(5, None)], 5),
        (".xxx", [(1, None)], 1),
        ("xxxxxxxxxx", [], None),
        ("....X.....", [], None),
        ("X.........", [], None),
        (".........X", [], None),
        ("........X.", [], None),
        ("..x.x..x..", [], None),
        ("...xxx....", [(3, 6)], None),
        ("...xxx.xxx", [(3, None)], 3),
        ("..X...xxxx", [(6, None)], 6),
        ("....Xxxxxx", [(4, None)], 4),
        (".......xX", [(7, None)], 7),
        ("...xxxXXXX", [(3, None), (6, None)], 3),
        ("..xx...xxx", [(2, 4), (7, None)], 7),
        ("xxxxXXXXXX", [(4, None)], 4),
    ],
)
def test_which_drops_last(pattern, drops, began):
    found = series(pattern)
    assert [days(change) for change in found.changes if not change.is_rise] == drops
    assert (found.began and days(found.began)[0]) == began
    assert pattern.count("X") != 1 or "x" in pattern or not found.changes


@pytest.mark.parametrize(
    ("pattern", "said"),
    [
        ("xxxxx", "the baseline, first on 2026-03-01. On 5 of the 5 complete nights"),
        (
            "xxx...",
            "was there from the start. On 2026-03-04 (run run-3), the pass rate rose",
        ),
        ("....x", "on 1 night outside any drop that could be dated: 2026-03-05. It is too early"),
        ("..xxx..", "That lasted 3 complete nights, and was over on 2026-03-06."),
        ("..xxx..", "What had changed was as before on 2026-03-06."),
        ("..", "too few complete nights"),
    ],
)
def test_what_is_said_where_no_drop_is_dated(pattern, said):
    found = series(pattern)
    assert said in " ".join([history_headline(found), *history_findings(found)])


def test_nights_that_failed_and_met_a_cap_are_no_all_clear():
    capped = [night(day, 0.6, incomplete="cap", outcomes="") for day in (3, 4)]
    found = Series([*series("...").nights, *capped])
    assert history_headline(found) == "No lasting change was found up to 2026-03-03."
    assert "Even so, a test failed on 2 such nights." in " ".join(history_findings(found))


def test_a_drop_in_one_case_is_named():
    found = series(".....XXXXX", only=CASES[1])
    (change,), misses = (
        found.changes,
        [n.answers[CASES[1]].missed.bit_count() for n in found.nights],
    )
    assert (days(change), str(change.scope)) == ((5, None), "adding[4]")
    assert change.size == pytest.approx((sum(misses[5:]) - sum(misses[:5])) / 500)


def test_one_problem_that_is_answered_otherwise_is_no_drop():
    def steady(day):
        return night(day, outcomes=packed({CASES[0]: Answered(100, 2**100 - 1, int(day > 40))}))

    assert Series([*map(steady, range(80))]).changes == []


def lengths(*values):
    """As a run's own test would, it calls those clear that are over 10% and outside the noise."""
    figures = (
        SignFigure(value=v, interval=(v - 0.06, v + 0.06), moved=abs(v) > 0.1) for v in values
    )
    return Series([night(day, signs={Sign.REPLY_LENGTH: f}) for day, f in enumerate(figures)])


@pytest.mark.parametrize(
    ("values", "moves", "began"),
    [
        ((0, 0.02, -0.3, -0.3, -0.3), [(2, None)], 2),
        ((0, 0, -0.3, 0, 0), [], None),
        ((0, -0.3, -0.3, 0, 0), [(1, 3)], None),
        ((0, 0, -0.09, -0.12, -0.08, -0.13), [(2, None)], 2),
        ((-0.055, -0.09, -0.11, -0.08, -0.11), [(0, None)], None),
        ((0.3, 0.3, -0.3, -0.3), [(0, 2), (2, None)], 2),
    ],
)
def test_which_signs_last(values, moves, began):
    found = lengths(*values)
    assert [*map(days, found.changes)] == moves
    assert (found.began and days(found.began)[0]) == began


def test_a_signs_figure_is_that_of_its_test():
    model = SimulatedModel(WIDEST, (0,))
    changed = Incident(
        length=0.7, stray=0.03, prompt_tokens=lambda n: n + 2, renamed=0.5, probabilities=0.04
    )
    assessment = model.assess(model.night(changed))
    figures = sign_figures(assessment)
    for figure, truth in zip(figures.values(), (-0.3, 2, 0.03, 0.5, 0.04), strict=True):
        assert figure.interval[0] <= figure.value <= figure.interval[1]
        assert (figure.moved, figure.value) == (True, pytest.approx(truth, rel=0.25))
    judged = next(s.found for s in assessment.signs if s.sign is Sign.TOKEN_PROBABILITIES)
    assert figures[Sign.TOKEN_PROBABILITIES].value == pytest.approx(judged.after, abs=1e-5)


def test_the_time_axis_is_real():
    page = history_page([Series([night(day) for day in (0, 1, 2, 20)])], [])
    places = [float(x) for x in re.findall(r'<circle class="dot" cx="([\d.]+)%"', page)]
    assert [round((x - places[0]) / (places[1] - places[0])) for x in places] == [0, 1, 2, 20]
    assert re.findall(r">(\d+ Mar)<", page) == ["2 Mar", "9 Mar", "16 Mar"]


def hostile_page():
    moved = SignFigure(value=1, interval=(0.9, 1), moved=True, names=HOSTILE)
    fields = {"model": HOSTILE, "baseline": HOSTILE, "signs": {Sign.SERVED_MODEL: moved}}
    found = Series([night(day, 0.05 if day < 9 else 0.3, **fields) for day in range(30)])
    return history_page([found, lengths(0, 0.5, 0.5)], [HOSTILE])


def test_names_stay_text():
    assert not re.search("<script|<img|\x1b", hostile_page())


@pytest.mark.pages
@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_loads_nothing_and_fits(tmp_path, width):
    (file := tmp_path / "history.html").write_text(hostile_page(), encoding="utf-8")
    with chromium() as browser, visit(browser, file, width) as tab:
        assert not scrolls_sideways(tab)
