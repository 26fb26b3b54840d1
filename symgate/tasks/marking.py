"""From a reply to its outcome, by how it ended and by the grader of its task or data set."""

from model_fixtures import Reply, Stop
from symgate.grading.graders import OwnGrader, grade_with
from symgate.grading.outcome import Grade, Outcome
from symgate.tasks.dataset import DataSet, Row
from symgate.tasks.task import Problem, ServingTask, Task


def own_grader(task: Task | DataSet, reply: Reply) -> bool:
    """Whether the team's own function or pattern grades the reply. Either may hang or fail."""
    is_whole = reply.stop in (Stop.DONE, Stop.PROMPT_CUT)
    return is_whole and (isinstance(task.grader, OwnGrader) or task.grader == "regex")


def grade(
    task: Task | DataSet, problem: Problem, reply: Reply, found: Grade | None = None
) -> Grade:
    """`found` is what the team's function made of the reply."""
    if reply.stop not in (Stop.DONE, Stop.PROMPT_CUT):
        return Grade(Outcome.REFUSED if reply.stop is Stop.REFUSED else Outcome.TRUNCATED)
    found = found or _read(task, problem, reply)
    was_cut = reply.stop is Stop.PROMPT_CUT and found.outcome is not Outcome.CORRECT
    return Grade(Outcome.TRUNCATED) if was_cut else found


def _read(task: Task | DataSet, problem: Problem, reply: Reply) -> Grade:
    if isinstance(task, ServingTask):
        return task.grade(reply, problem)
    question = problem.question
    if task.grader == "choice":  # The options may stand in a system prompt or an earlier turn.
        earlier = [task.system or ""]
        if isinstance(problem, Row):
            earlier += [problem.system, *(text for _, text in problem.history)]
        question = "\n".join([*earlier, question])
    return grade_with(str(task.grader), reply.text, question, problem.accepted)
