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
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_TIMES = {"once": "1", "twice": "2", "thrice": "3"}
_CLUES = frozenset(
    (*_VALUES, *_TIMES, "no", "not", "none", "never", "t", "absent", "single", "half")
)

_LETTERS = re.compile("[a-z]+")
_BELOW_100 = rf"(?:{_TENS}|{_SMALL})\b"
_SCALE = rf"(?:hundred|{'|'.join(_SCALES)})\b"
_SPELT = re.compile(
    rf"\b{_BELOW_100}(?:[ -]{_SCALE}(?:,? (?:and )?{_BELOW_100})?|[ -]{_BELOW_100}){{0,30}}"
    rf"(?P<places> point(?: {_BELOW_100})+)?"
)
_AMOUNT_BEFORE = re.compile(
    r"(?:\b(?:is|are|equals|be|get|gives|has|contains|found|only|exactly|total of|negative|minus"
    r"|\w+ or)|[:=]) $"
)
_AMOUNT_AFTER = re.compile(
    r" (?:times?\b(?! \w+ (?:is|equals))|occurrence|instance|match|'\w'|or \w+ times)"
)
_AND_A_HALF = re.compile(r"(?<=\d) and (?:a|one)[ -]half\b")
_SINGLE = re.compile(r"\ba single(?= (?:time|occurrence|instance|match|'\w'))")
_IDIOM_AFTER = re.compile(r"-| (?:of|by|at|more|way|step|thing|method|can|could)\b")
_HOW_OFTEN = re.compile(
    r"(?<!at )(?<!than )\b(once|twice|thrice)(?=$|[.,;:!]| \(| (?:in|within|at|or|here|overall)\b)"
)
_NEVER = re.compile(
    r"(?:(?:does|do|did|is)(?: not|n't)|never) (?:appears?|occurs?|present|found|show up|contain)\b"
    r"(?! (?:again|to|anywhere else|elsewhere|in the rest|any (?:more|other)))"
    r"|\bis (?:absent|not in the string)\b"
    r"|\b(?:are|is|has|contains|found|find) no (?:occurrence|instance|match|'\w'|\w'?s\b|\w+case)"
    r"|^no (?:occurrence|instance)s\b|(?:^|\b(?:are|is|found) |: )none\b(?! of)"
)


def with_digits(text: str) -> str:
    """Turn `appears twice` into `appears 2 times`, but keep `one by one`. Pass lower-case text."""
    if _CLUES.isdisjoint(_LETTERS.findall(text)):
        return text
    text = _HOW_OFTEN.sub(lambda word: f"{_TIMES[word[1]]} times", _SINGLE.sub("1", text))
    text = _SPELT.sub(_amount, _NEVER.sub(" is 0 times ", text))
    return _AND_A_HALF.sub(" 1/2", text).strip()


def _amount(spelt: re.Match[str]) -> str:
    text, (start, end) = spelt.string, spelt.span()
    alone = start == 0 and text[end : end + 2] in ("", ".", "!")
    announced = _AMOUNT_BEFORE.search(text, max(0, start - 20), start)
    if text.startswith(" times as ", end) or not (
        alone or _AMOUNT_AFTER.match(text, end) or (announced and not _IDIOM_AFTER.match(text, end))
    ):
        return spelt[0]
    whole, _, places = spelt[0].partition(" point ")
    total = group = 0
    for word in _LETTERS.findall(whole):
        if word in _SCALES:
            total, group = total + group * _SCALES[word], 0
        else:
            group = group * 100 if word == "hundred" else group + _VALUES.get(word, 0)
    decimals = "".join(str(_VALUES[word]) for word in places.split())
    return f"{total + group}.{decimals}" if decimals else str(total + group)
