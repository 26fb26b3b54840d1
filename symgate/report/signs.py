"""The signs of change in words: what moved, from what to what, and what usually causes that."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from symgate.gate.assessment import Assessment
from symgate.gate.sign_verdicts import SignVerdict
from symgate.gate.signs import LEAST_PROBABILITY_CHANGE, Gap, Shift, Sign, pairs_in
from symgate.gate.verdict import Status
from symgate.store.run import StoredRun
from symgate.store.summary import Beside, SignResult, Summary
from symgate.text import counted, dollars, duration, one_line, percent

NAMES = {
    Sign.REPLY_LENGTH: "reply length",
    Sign.PROMPT_TOKENS: "prompt tokens",
    Sign.STRAY_SCRIPT: "stray scripts",
    Sign.SERVED_MODEL: "served model",
    Sign.TOKEN_PROBABILITIES: "token probabilities",
    Sign.REPLY_WORDING: "reply wording",
}
_CAUSES = {
    Sign.REPLY_LENGTH: "a reasoning effort that is ignored or has changed, or replies that loop",
    Sign.PROMPT_TOKENS: (
        "another chat template or tokeniser, a hidden prompt, or a server that cuts prompts short"
    ),
    Sign.STRAY_SCRIPT: "a faulty kernel or a corrupt cache in the server",
    Sign.SERVED_MODEL: "a gateway's routing or fallback, or an alias that has moved",
    Sign.TOKEN_PROBABILITIES: "other weights, a quantisation or other kernels",
    Sign.REPLY_WORDING: "other weights, another chat template, or a sampling setting in the server",
}
_LACKING = {
    Sign.REPLY_LENGTH: "no counts of output tokens",
    Sign.PROMPT_TOKENS: "no counts of prompt tokens",
    Sign.SERVED_MODEL: "no model name",
    Sign.TOKEN_PROBABILITIES: "no token probabilities",
    Sign.REPLY_WORDING: "no second replies, which `symgate baseline record` asks for",
}
_HOW_TO_GET_PROBABILITIES = (
    " Local models give them, as do some servers with --model-option logprobs=true."
)
_FOR_SCALE = (
    f"Clearly over {LEAST_PROBABILITY_CHANGE} counts as a change, for better or worse. For scale, "
    "SmolLM2-360M moves by 0.005 at 8 bits, and by about 0.07 at 4 or 5 bits."
)


def sign_result(verdict: SignVerdict) -> SignResult:
    sign, found = verdict.sign, verdict.found
    if isinstance(found, Gap):
        brief = _why_not(sign, found)
        note = f"The {NAMES[sign]} cannot be compared: {brief}."
        if sign is Sign.TOKEN_PROBABILITIES and found is not Gap.TOO_FEW:
            note += _HOW_TO_GET_PROBABILITIES
    else:
        brief, figures = _described(sign, found)
        if verdict.moved_in:
            first, *others = verdict.moved_in
            brief += f" in {first}"
            figures += f" It has also moved in {', '.join(others)}." if others else ""
        note = f"{brief[0].upper()}{brief[1:]}: {figures}"
        if verdict.is_change:
            note += f" The usual cause is {_CAUSES[sign]}."
        elif found.moved:
            note += " That is no fault, since another model or setting was asked for."
    if verdict.status is Status.ERROR:
        missing = counted(verdict.missing, "problem")
        note = f"The {NAMES[sign]} cannot be judged: {missing} got no usable reply."
    shift = None if isinstance(found, Gap) else found
    return SignResult(
        sign=sign,
        status=verdict.status,
        moved=bool(shift and shift.moved),
        brief=brief,
        note=note,
        before=shift and _rounded(shift.before),
        after=shift and _rounded(shift.after),
    )


def _rounded(value: float | str) -> float | str:
    return value if isinstance(value, str) else round(value, 5)


def _why_not(sign: Sign, gap: Gap) -> str:
    if gap is Gap.TOO_FEW:
        return "the selection has too few replies to tell a change from chance"
    side = "the baseline has" if gap is Gap.NOT_RECORDED else "this run's replies came with"
    return f"{side} {_LACKING[sign]}"


def _described(sign: Sign, shift: Shift) -> tuple[str, str]:
    """Say what it found in a few words, and then the figures."""
    replies, some = counted(shift.replies, "reply", "replies"), f"{shift.affected:,}"
    if sign is Sign.SERVED_MODEL:
        was, now = (one_line(str(name), 200) for name in (shift.before, shift.after))
        if not shift.moved:
            return "the server names the same model", f"{now}."
        return f"the server names it {now}", f"it was {was}, and {some} of {replies} differ."
    before, after = float(shift.before), float(shift.after)
    if sign is Sign.REPLY_LENGTH:
        way = f"{percent(abs(after / before - 1))} {'shorter' if after < before else 'longer'}"
        way = f"{after / before:,.0f} times as long" if after >= 3 * before else way
        return (
            f"replies are {way}" if shift.moved else "reply length shows no clear change",
            f"a typical one went from {_count(before)} to {_count(after)} tokens, over {replies}.",
        )
    if sign is Sign.PROMPT_TOKENS:
        way, size = "fewer" if after < before else "more", _count(abs(after - before))
        means = f"the mean went from {_count(before)} to {_count(after)}"
        if not shift.moved:
            return "prompts count as many tokens", f"{means}, over {replies}."
        brief = f"prompts count {size} {way} {'token' if size == '1' else 'tokens'}"
        return brief, f"{some} of {shift.replies:,} count {way}, and for those {means}."
    if sign is Sign.STRAY_SCRIPT:
        way = ("more" if after > before else "fewer") if shift.moved else "about as many"
        return (
            f"{way} replies have letters of a script that the prompt lacks",
            f"it went from {percent(before, 1)} to {percent(after, 1)} ({some} of {replies}).",
        )
    if sign is Sign.REPLY_WORDING:
        return (
            "replies are worded differently" if shift.moved else "wording shows no clear change",
            f"a reply shares {percent(after)} of its opening words with the baseline's, where a "
            f"rerun of the baseline shared {percent(before)}, over {replies}.",
        )
    if shift.affected:
        return "token probabilities are broken", f"{some} of {replies} have one that is NaN."
    return (
        f"token probabilities {'have moved' if shift.moved else 'show no clear change'}",
        f"they differ from the baseline's by {after:.3f} on average, over {replies}. {_FOR_SCALE}",
    )


def _count(tokens: float) -> str:
    return f"{tokens:,.1f}".removesuffix(".0") if tokens < 1000 else f"{tokens:,.0f}"


def beside_baseline(run: StoredRun, assessment: Assessment) -> Iterator[Beside]:
    """Each reply is set against the mean of its case, so that the mix of cases does not count."""
    baseline = run.plan.baseline
    both = pairs_in(assessment.readings_in(assessment.rules.sizes).values())
    assert baseline is not None
    seconds = [(old.seconds, new.seconds) for old, new in both if old.seconds and new.seconds]
    costs = [(old.cost_usd, new.cost_usd) for old, new in both if old.cost_usd and new.cost_usd]
    for name, pairs in (("seconds", seconds), ("cost_usd", costs)):
        if pairs:
            before, after = (float(f"{fmean(side):.3g}") for side in zip(*pairs, strict=True))
            yield Beside.model_validate({"name": name, "before": before, "after": after})
    names = baseline.fingerprints, run.store.fingerprints()
    if any(names):
        was, now = (one_line(", ".join(side), 200) or "none" for side in names)
        yield Beside(name="fingerprint", before=was, after=now)


def changes_in_brief(summary: Summary) -> str:
    changed = {change.sign for change in summary.changes}
    return "; ".join(sign.brief for sign in summary.signs if sign.sign in changed)


def sign_lines(summary: Summary) -> Iterator[str]:
    """Give a line for each change, and one for the rest, unless the signs are all there is."""
    judged = [sign for sign in summary.signs if sign.status is not Status.ERROR]
    in_full = [sign for sign in judged if sign.moved or not summary.cases]
    if summary.changes or not summary.cases:
        yield from (sign.note for sign in in_full)
        judged = [sign for sign in judged if sign not in in_full]
    if summary.cases and {case.task for case in summary.cases} <= {
        d.name for d in summary.datasets
    }:
        judged = [sign for sign in judged if sign.after is not None]  # Nobody asked for the rest.
    if line := signs_in_brief(judged):
        yield line
    yield from asides(summary)


def signs_in_brief(signs: Sequence[SignResult]) -> str:
    rest = [sign for sign in signs if not sign.moved]
    steady = ", ".join(NAMES[sign.sign] for sign in rest if sign.after is not None)
    unmeasured = ", ".join(NAMES[sign.sign] for sign in rest if sign.after is None)
    parts = {
        "Unlike in the baseline,": "; ".join(sign.brief for sign in signs if sign.moved),
        "As in the baseline:": steady,
        "Not measured:": unmeasured,
    }
    return " ".join(f"{title} {names}." for title, names in parts.items() if names)


def asides(summary: Summary) -> Iterator[str]:
    if summary.signs_note:
        yield summary.signs_note
    if figures := "; ".join(map(_beside, summary.beside_baseline)):
        yield f"For information: {figures}."


def _beside(figure: Beside) -> str:
    if figure.name == "fingerprint":
        was = "as before" if figure.before == figure.after else f"was {figure.before}"
        return f"server fingerprint {figure.after} ({was})"
    spell, each = (duration, "reply") if figure.name == "seconds" else (dollars, "problem")
    return f"{spell(float(figure.after))} a {each} (was {spell(float(figure.before))})"
