"""Searches on the slipping machine, and its true breaking point, for a test and the benchmark."""

import zlib
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from itertools import islice
from math import log

from model_fixtures.messages import Prompt
from symgate.frontier._rounds import next_round
from symgate.frontier._task_search import TaskSearch
from symgate.gate.crossing import crossing
from symgate.machines.automaton import Automaton
from symgate.tasks.dice import seeded_dice
from symgate.tasks.task import distinct_problems

BUDGET = 150


def solves(machine, problem):
    text = machine.ask(Prompt(problem.question)).text
    return Decimal(text.rpartition(" ")[2].removesuffix(".")) == problem.answer


def measured_crossing(task, slip, samples):
    """From counted replies alone, sharing no curve with the estimate that it judges."""

    @cache
    def rate(level, count):
        dice = seeded_dice("truth", slip, level)
        return (
            sum(solves(Automaton(slip, seed), task.generate(dice, level)) for seed in range(count))
            / count
        )

    low = high = task.min_level
    while rate(high, samples // 10) >= 0.5:
        low, high = high, 2 * high
    while high > max(low + 1, 1.3 * low):
        middle = (low + high) // 2
        low, high = (middle, high) if rate(middle, samples // 10) >= 0.5 else (low, middle)
    width = high - low
    while rate(low, samples) < 0.5:
        low, high = low - width, low
    while rate(high, samples) >= 0.5:
        low, high = high, high + width
    upper, lower = rate(low, samples), rate(high, samples)
    return low + (high - low) * log(upper / 0.5) / log(upper / lower)


@dataclass(frozen=True)
class Trial:
    slip: float
    points: list
    rounds: int

    @property
    def requests(self):
        return sum(asked for _, _, asked in self.points)

    @property
    def mean_level(self):
        return sum(level * asked for level, _, asked in self.points) / self.requests

    def is_near(self, truth):
        level = crossing(self.points).level
        return level is not None and abs(level - truth) <= 0.25 * truth

    def covers(self, truth):
        found = crossing(self.points)
        return (found.low or 0) <= truth <= (found.high or float("inf"))


def search(task, slip, seed):
    machine = Automaton(slip, zlib.crc32(str(seed).encode()))
    streams, points, rounds, left = {}, [], 0, BUDGET
    supply = TaskSearch(task).problems
    while requests := next_round(task, points, left, supply):
        for level, count in requests:
            dice = seeded_dice(seed, task.name, level)
            stream = streams.setdefault(level, distinct_problems(task, level, dice))
            solved = [solves(machine, problem) for problem in islice(stream, count)]
            points.append((level, sum(solved), len(solved)))
            left -= count
        rounds += 1
    return Trial(slip, points, rounds)
