"""`pytest -m falsify`: the search on scripted models, and then through pytest."""

import re
import sys
import types

import pytest

from model_fixtures import ErrorKind, ModelError, Reply, Stop
from symgate.probes.falsify import smallest_miss
from symgate.probes.probe import Probe
from symgate.tasks.catalogue import TASKS
from symgate.tasks.posed import pose
from symgate.tasks.task import PromptStyle
from tests.loopback import Status, Wrong, solve

MODEL = ("--model", "openai:gpt-4o", "--model-option", "backoff=0.001")
SEARCH = ("-m", "falsify and sum_of_sequence", "--levels", "12", "--budget", "30")


def terms(question):
    return [int(term) for term in re.findall(r"\d+", question)]


def hunt(misses, *, task="sum_of_sequence", level=12, budget=120, seed=0):
    """`misses(question, repeat)` gives True for a wrong answer, or else what to answer with."""
    asked = []

    def ask_all(prompts, repeat):
        question = prompts[0].user
        asked.append((question, repeat))
        answer = misses(question, repeat)
        return [Reply(str(solve(question) + answer)) if isinstance(answer, bool) else answer]

    probe = Probe(
        TASKS[task],
        [level],
        seed,
        PromptStyle.PAPER,
        ask_all,
        lambda p, reply: pose(TASKS[task], p, PromptStyle.PAPER).grade(reply),
    )
    return smallest_miss(probe, budget), asked


@pytest.mark.parametrize(
    ("misses", "smallest"),
    [
        (lambda q, _: len(terms(q)) >= 5, "10, 10, 10, 10, 10"),
        (lambda q, _: max(terms(q)) >= 90, "10, 90"),
    ],
)
def test_it_shrinks_to_the_smallest_miss_and_confirms_it(misses, smallest):
    found, asked = hunt(misses)
    assert not found.holds
    assert f"\nSequence: {smallest}\n" in found.note
    assert "finds none simpler" in found.note
    assert (f"Sequence: {smallest}", 1) in asked
    assert len(asked) == len(set(asked))
    assert max(len(terms(question)) for question, _ in asked) <= 12


@pytest.mark.parametrize("budget", [2, 7, 12])
def test_the_budget_is_kept(budget):
    clean, asked = hunt(lambda *_: False, budget=budget)
    assert (clean.holds, len(asked)) == (True, budget - 1)
    assert f"no confirmed miss in {budget - 1} problem" in clean.note


def test_a_budget_that_ends_the_shrinking_still_gives_a_confirmed_miss():
    found, asked = hunt(lambda q, _: sum(terms(q)) > 150, budget=12)
    assert len(asked) <= 12
    assert "--budget 12 ran out" in found.note
    assert (re.search("Sequence: .*", found.note)[0], 1) in asked


def test_a_miss_that_does_not_repeat_is_flaky_and_not_red():
    found, _ = hunt(lambda _, repeat: repeat == 0, budget=10)
    assert found.holds
    assert "Flaky: 5 missed once and then solved, such as Sequence: 10, 10" in found.note


def test_an_error_is_no_verdict_unless_a_miss_was_confirmed():
    error = ModelError(ErrorKind.SERVER, "It is down.")
    with pytest.raises(ModelError, match="It is down"):
        hunt(lambda _, repeat: error if repeat else True)
    script = iter([False, True, True, error])
    found, _ = hunt(lambda *_: next(script))
    assert not found.holds
    assert "Shrinking stopped for lack of a reply: It is down." in found.note


def test_a_reply_that_was_cut_off_is_named():
    found, _ = hunt(lambda *_: Reply("So", Stop.TOKEN_LIMIT))
    assert "got a reply that was cut off (try --max-tokens)" in found.note


def test_the_problems_depend_on_the_seed_and_not_on_what_is_imported(tmp_path, monkeypatch):
    def asked(seed):
        return hunt(lambda *_: False, task="multiplication", level=9, budget=60, seed=seed)[1]

    first = asked(0)
    module = types.ModuleType("many_constants")
    module.__file__ = str(tmp_path / "many_constants.py")
    (tmp_path / "many_constants.py").write_text(f"NUMBERS = {list(range(100, 9000, 7))}")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    assert asked(0) == first != asked(1)


def test_a_run_resumes_and_replays_and_its_miss_pastes_as_a_test(project, server):
    server.hook = lambda ask: Status(500)
    down = project.pytest(*MODEL, *SEARCH)
    assert (down.code, down.summary["reason"]) == (75, "outage")

    server.log.clear()
    server.hook = lambda ask: Wrong() if len(terms(ask.user)) >= 4 else None
    resumed = project.pytest("--resume")
    paid = len(server.log)
    replayed = project.pytest("--replay")
    assert (resumed.code, replayed.code, len(server.log)) == (1, 1, paid)
    assert replayed.summary["other_tests"] == resumed.summary["other_tests"]
    assert paid <= 30

    pasted = re.search(r"^from decimal.*?Decimal\(.*?\)$", resumed.output, re.M | re.S)[0]
    project.pytester.makepyfile(test_pasted=pasted)
    assert project.pytest(*MODEL, "test_pasted.py").code == 1
    server.hook = lambda ask: None
    assert project.pytest(*MODEL, "test_pasted.py").code == 0


@pytest.mark.parametrize(
    ("marker", "fixture"),
    [
        ("falsify", "falsification"),
        ("consistency", "asked_again"),
        ("consistency", "in_another_form"),
        ("latency", "latency"),
    ],
)
def test_a_teams_own_opt_in_test_runs_outside_the_suites_folder(project, server, marker, fixture):
    project.pytester.makepyfile(
        test_ours=f"""
        import pytest

        @pytest.mark.{marker}
        def test_ours(task, {fixture}):
            assert {fixture}.holds
        """
    )
    few = ("--samples=5", "--budget=5", "--levels=4")
    ran = project.pytest(*MODEL, "test_ours.py", "-m", f"{marker} and sum_of_sequence", *few)
    assert [test["name"] for test in ran.summary["other_tests"]] == ["test_ours[sum_of_sequence]"]
    assert server.log


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--levels", "9000"), "too large for Hypothesis"),
        (("--levels", "1"), "out of range"),
        (("--budget", "1"), "takes 2 requests"),
        (("--batch",), "without --batch"),
    ],
)
def test_bad_input_is_refused_before_any_request(project, server, flags, cause):
    ran = project.pytest(*MODEL, *SEARCH, "--samples", "1", *flags)
    assert (ran.code, server.log) == (4, [])
    assert cause in ran.output
