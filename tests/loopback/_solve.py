"""The tasks' answers, worked out from the question and without symgate's code."""

import re
from decimal import Context, Decimal

_EXACT = Context(prec=5000)
_OPERATIONS = {"+": _EXACT.add, "-": _EXACT.subtract, "*": _EXACT.multiply}


def solve(prompt):
    """The answer as a Decimal, or a str for reversed letters. None if there is no question."""
    if terms := terms_of(prompt):
        return Decimal(sum(terms))
    if found := re.search(r"^Key: (\w+)$", prompt, re.M):
        row = re.search(rf"^{found[1]} = (\d+)$", prompt, re.M)
        return row and Decimal(row[1])
    if found := re.search(r"^Symbols: (\w(?: \w)*)$", prompt, re.M):
        return found[1][::-1]
    if found := re.search(r"^Character: (\w)\nString: (\w+)$", prompt, re.M):
        return Decimal(found[2].count(found[1]))
    if found := re.search(r"^Expression: (\([-+*()\d ]+\)) mod 10$", prompt, re.M):
        return Decimal(_residue(found[1]))
    if found := re.search(r"^Expression: ([\d.]+(?: [-+*] [\d.]+){1,2})$", prompt, re.M):
        terms = found[1].split()
        while len(terms) > 1:
            at = terms.index("*") if "*" in terms else 1
            left, symbol, right = terms[at - 1 : at + 2]
            terms[at - 1 : at + 2] = [_OPERATIONS[symbol](Decimal(left), Decimal(right))]
        return terms[0]
    return None


def terms_of(prompt):
    found = re.search(r"^Sequence: (\d+(?:, \d+)*)$", prompt, re.M)
    return [int(term) for term in found[1].split(", ")] if found else []


def off_by_one(answer):
    if isinstance(answer, str):
        return answer[:-1] + ("b" if answer[-1] == "a" else "a")
    return _EXACT.add(answer, 1)


def _residue(expression):
    stack = []
    for token in re.findall(r"\d+|[-+*)]", expression):
        if token == ")":
            right, symbol, left = int(stack.pop()), stack.pop(), int(stack.pop())
            token = {"+": left + right, "-": left - right, "*": left * right}[symbol] % 10
        stack.append(token)
    return stack.pop()
