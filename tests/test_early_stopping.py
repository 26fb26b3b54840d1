"""Early stopping on the whole `paper` suite, through pytest."""

import pytest

from symgate.tasks.catalogue import PROFILES, TASKS
from symgate.tasks.task import PromptStyle, problems, prompt_for
from tests.loopback import Wrong

pytestmark = pytest.mark.slow

PAPER = PROFILES["paper"]


def solving(percents):
    """A hook for a deterministic model that solves so much of each task's levels, scattered."""
    solved = set()
    for task in TASKS.values():
        for level, percent in zip(PAPER.levels(task), percents, strict=True):
            for number, problem in enumerate(problems(task, level, 0, PAPER.samples)):
                if (37 * number + 11 * level) % 100 < percent:
                    prompt = prompt_for(task, problem.question, PromptStyle.PAPER)
                    solved.add((prompt.system, prompt.user))
    return lambda ask: None if (ask.system, ask.user) in solved else Wrong()


def test_a_loss_only_in_cases_that_cannot_fail_by_themselves_is_red(project, server):
    server.hook = solving((100, 100, 95, 70, 12, 8, 4))
    project.pytest("--model", "gpt-4o", "--threshold", "none")
    assert project.symgate("baseline", "accept", "--as", "prod").code == 0

    server.hook = solving((100, 100, 95, 70, 0, 0, 0))
    ran = project.pytest("--model", "gpt-4o", "--baseline", "prod", "--early-stop")
    assert ran.code == 1, ran.output
    assert {case["status"] for case in ran.summary["cases"]} == {"passed", "xfailed"}
    suite = ran.summary["pooled"][-1]
    assert (suite["task"], suite["status"], suite["partial"]) == (None, "failed", False)
    assert (suite["lost"], suite["gained"]) == (120, 0)
    assert "would be caught" not in ran.output
