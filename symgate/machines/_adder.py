"""A pushdown transducer for sums: a two-state adder, and a stack that holds the partial sum."""

from collections.abc import Sequence

from symgate.machines._digits import add, read, written
from symgate.machines.steps import Steps


def sum_terms(terms: Sequence[str], steps: Steps) -> str:
    stack = [read(terms[0])]
    for term in terms[1:]:
        partial = stack.pop()
        stack.append(add(partial, read(term), steps))
        if steps.tracing:
            steps.note(f"{written(partial)} + {term} = {written(stack[-1])}")
    return written(stack.pop())
