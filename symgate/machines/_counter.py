"""A counter machine: a register holds the character, and a counter its matches."""

from symgate.machines.steps import Steps

_SYMBOLS_A_LINE = 10


def count(register: str, string: str, steps: Steps) -> str:
    counter = 0
    for start in range(0, len(string), _SYMBOLS_A_LINE):
        symbols = []
        for symbol in string[start : start + _SYMBOLS_A_LINE]:
            if steps.match(symbol == register):
                counter += 1
                symbols.append(f"[{symbol}]")
            else:
                symbols.append(symbol)
        steps.note(f"{' '.join(symbols)} -> {counter}")
    return str(counter)
