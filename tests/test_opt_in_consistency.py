"""`pytest -m consistency`: agreement on scripted models, and then through pytest."""

from dataclasses import replace

import pytest

from model_fixtures import ErrorKind, ModelError, Reply, Stop
from model_fixtures.errors import SetupError
from symgate.probes.consistency import asked_again, in_another_form, other_forms
from symgate.probes.probe import Probe
from symgate.tasks.catalogue import TASKS
from symgate.tasks.posed import pose
from symgate.tasks.task import PromptStyle
from tests.loopback import Wrong, solve

PRODUCTS = TASKS["multiplication"]
MODEL = ("--model", "openai:gpt-4o", "-m", "consistency and multiplication")
ERROR = ModelError(ErrorKind.SERVER, "It is down.")


def probe(answer=None, task=PRODUCTS, level=4):
    """`answer(place, repeat)` gives the reply, or its text."""

    def ask_all(prompts, repeat):
        answers = (answer(place, repeat) for place in range(len(prompts)))
        return [Reply(found) if isinstance(found, str) else found for found in answers]

    return Probe(
        task,
        [level],
        0,
        PromptStyle.PAPER,
        ask_all,
        lambda p, reply: pose(task, p, PromptStyle.PAPER).grade(reply),
    )


@pytest.mark.parametrize(
    ("changed", "threshold", "status"),
    [(2, 0.8, "passed"), (3, 0.8, "failed"), (1, 1.0, "failed"), (9, "none", "xfailed")],
)
def test_the_threshold_is_literal(changed, threshold, status):
    found = asked_again(probe(lambda n, again: str(int(again and n < changed))), 10, threshold)
    assert found.status == status
    assert f"{10 - changed} of 10 answers agree" in found.note
    assert f"{10 - changed} of them on a wrong answer" in found.note


@pytest.mark.parametrize("reply", ["Hmm.", Reply("7", Stop.TOKEN_LIMIT), Reply("", Stop.REFUSED)])
def test_two_replies_with_no_answer_do_not_agree(reply):
    found = asked_again(probe(lambda *_: reply), 5, 0.8)
    assert found.status == "failed"
    assert "0 of 5 answers agree" in found.note


def test_errors_leave_no_verdict_unless_it_fails_without_them():
    with pytest.raises(ModelError):
        asked_again(probe(lambda n, again: ERROR if n > 1 else str(again)), 10, 0.8)
    found = asked_again(probe(lambda n, again: ERROR if n > 2 else str(again)), 10, 0.8)
    assert found.status == "failed"


@pytest.mark.parametrize(("identify", "status"), [(str, "xfailed"), (lambda n: "same", "passed")])
def test_a_gateways_cache_is_no_agreement(identify, status):
    found = asked_again(probe(lambda n, _: Reply("7", response_id=identify(n))), 5, 0.8)
    assert found.status == status


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_other_forms_differ_keep_the_answer_and_are_asked_once(task):
    pairs = other_forms(probe(task=task, level=task.min_level), 30)
    assert len({problem.question for pair in pairs for problem in pair}) == 60
    assert all(solve(other.question) == problem.answer for problem, other in pairs)


@pytest.mark.parametrize("equivalent", [None, lambda dice, question: question])
def test_a_task_with_no_other_form_cannot_pass(equivalent):
    found = in_another_form(probe(task=replace(PRODUCTS, equivalent=equivalent)), 5, 0.8)
    assert found.status == "xfailed"


@pytest.mark.parametrize("equivalent", [lambda dice, question: None, lambda question: question])
def test_a_broken_equivalent_is_named(equivalent):
    with pytest.raises(SetupError, match=r"Task multiplication: equivalent\(dice, 'Expression"):
        other_forms(probe(task=replace(PRODUCTS, equivalent=equivalent)), 5)


def statuses(ran):
    return {test["name"].split("[")[0]: test["status"] for test in ran.summary["other_tests"]}


def test_a_model_that_minds_the_order_fails_only_in_another_form(project, server):
    def minds_the_order(ask):
        _, left, _, right = ask.user.split()
        return Wrong() if int(left) < int(right) else None

    server.hook = minds_the_order
    ran = project.pytest(*MODEL, "--samples", "4", "--levels", "6")
    assert statuses(ran) == {"test_asked_again": "passed", "test_in_another_form": "failed"}
    assert (ran.code, len(server.log)) == (1, 12)
    assert "multiplication[6]: 0 of 4 answers agree in another form" in ran.output


def test_a_capped_run_resumes_at_the_same_cheap_size(project, server):
    capped = project.pytest(*MODEL, "--max-requests", "25")
    assert (capped.code, capped.summary["reason"]) == (75, "cap")
    for flags in (("--resume", "--max-requests", "999"), ("--resume=latest",), ("--replay",)):
        ran = project.pytest(*flags)
        assert (ran.code, len(server.log)) == (0, 60)
        assert "multiplication[4]: 20 of 20 answers agree when asked again" in ran.output
