"""English words for numbers, turned into digits where they state an amount."""

import re

_SMALL = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen"
    "|sixteen|seventeen|eighteen|nineteen"
)
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_VALUES = {word: value for value, word in enumerate(_SMALL.split("|"))} | {
    word: 10 * value for value, word in enumerate(_TENS.split("|"), start=2)
}
_TIMES = {"once": 1, "a single": 1, "twice": 2, "thrice": 3}

_COUNTED = r" (?:times?\b(?! \w+ (?:is|equals))|occurrence|instance|match|'\w'|or \w+ times)"
_SPELT = re.compile(
    r"(?P<link>(?:\b(?:is|are|equals|be|get|gives|has|contains|found|only|exactly|total of|negative"
    r"|minus|or)|[:=]) |^(?=[a-z-]+(?: hundred[a-z -]*)?[.!]?$))?"
    rf"\b(?P<words>(?:{_TENS}|{_SMALL})\b(?: hundred(?: and)?)?+"
    rf"(?:[ -](?:{_TENS}|{_SMALL})\b){{0,2}}+)"
    r"(?!-| (?:of|by|at|more|way|step|thing|method|can|could|times as|point)\b"
    rf"| (?:thousand|\w+illion),? (?:and )?(?:{_TENS}|{_SMALL}))"
    rf"(?(link)|(?={_COUNTED}))"
)
_HOW_OFTEN = re.compile(
    r"(?<!at )(?<!than )\b(once|twice|thrice)(?=$|[.,;:!]| \(| (?:in|within|at|or|here|overall)\b)"
    rf"|\b(a single)(?={_COUNTED})"
    r"|(?:(?:does|do|did|is)(?: not|n't)|never) (?:appears?|occurs?|present|found|show up|contain)"
    r"\b(?! (?:again|to|anywhere else|elsewhere|in the rest|any (?:more|other)))"
    r"|\bis (?:absent|not in the string)\b|(?:^|\b(?:are|is|found) |: )none\b(?! of)"
    r"|(?:^|\b(?:are|is|has|contains|found|find) )no (?:occurrence|instance|match|'\w'|\w'?s\b"
    r"|\w+case)"
)


def with_digits(text: str) -> str:
    """Turn `appears twice` into `appears 2 times`, but keep `one by one`. Pass lower-case text."""
    text = _SPELT.sub(_amount, _HOW_OFTEN.sub(_count, text))
    return text.replace(" and a half", " 1/2").strip()


def _count(words: re.Match[str]) -> str:
    times = _TIMES.get(words[1] or words[2])
    return f"{times} times" if times else " is 0 times "


def _amount(spelt: re.Match[str]) -> str:
    total = 0
    for word in spelt["words"].replace("-", " ").split():
        total = total * 100 if word == "hundred" else total + _VALUES.get(word, 0)
    return f"{spelt['link'] or ''}{total}"
