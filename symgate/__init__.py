"""A regression gate for language models. The names here are public; the modules below are not."""

from symgate.grading._extract import extract_answer
from symgate.tasks._dice import Dice
from symgate.tasks._task import Problem, Task

__all__ = ["Dice", "Problem", "Task", "extract_answer"]
