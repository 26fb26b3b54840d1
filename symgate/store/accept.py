"""Turns a run into a baseline, and says what that changes."""

from collections.abc import Iterable, Iterator
from statistics import fmean

from model_fixtures.errors import SetupError
from symgate.gate.baseline import BASELINE_FORMAT, LETTERS, Baseline, BaselineCase, RecordedSuite
from symgate.gate.readings import RecordedReadings, reading_of
from symgate.gate.watch import with_probabilities
from symgate.grading.outcome import Outcome
from symgate.plan.compare import Aspect, differences
from symgate.plan.plan import Plan
from symgate.store.run import Recording, StoredRun
from symgate.text import counted, one_line, percent

_MOSTLY_WHOLE = 0.1


def baseline_from(run: StoredRun) -> Baseline:
    plan, outcomes, run_id = run.plan, run.outcomes, run.record.id
    if not plan.scopes or plan.is_search:
        raise SetupError(
            f"Run {run_id} did not ask the gate's cases, so it cannot be a baseline. "
            "Name a run of `pytest --model MODEL`, or use `symgate baseline record`."
        )
    sizes = {case: size for case, size in plan.sizes.items() if size}
    if not sizes:
        raise SetupError(
            f"Run {run_id} could ask none of its tasks, so it cannot be a baseline. "
            f"{one_line(' '.join(plan.left_out.values()), 600)}"
        )
    errors = outcomes.count(Outcome.ERROR, plan.sizes)
    unasked = sum(outcomes[case].unasked(size).bit_count() for case, size in plan.sizes.items())
    if errors or unasked:
        raise SetupError(
            f"Run {run_id} has {counted(errors, 'error')} and "
            f"{counted(unasked, 'unasked problem')}, and a baseline needs an outcome for every "
            f"problem. Complete it with: {run.resume_command(in_full=True)}"
        )
    kept = with_probabilities(sizes)
    for name in {case.task for case in sizes} & plan.datasets.keys():
        kept |= with_probabilities([case for case in sizes if case.task == name])
    whole = outline(plan, run.record.recording, f"Run {run_id} asked")
    return whole.replace(
        served_models=run.store.served_models(),
        runs=[run_id],
        fingerprints=run.store.fingerprints(),
        cases=[_measured(entry, run, kept.get(entry.case, 0)) for entry in whole.cases],
    )


def outline(plan: Plan, recording: Recording | None, whose: str = "The selection has") -> Baseline:
    """The baseline that a plan will give, with every problem missed: enough to find a conflict."""
    sizes = {case: size for case, size in plan.sizes.items() if size}
    for name, groups in plan.datasets.items():
        if 0 < sum(case.task == name for case in sizes) < len(groups):
            raise SetupError(
                f"{whose} only some groups of {name}, and a baseline takes a data set as a whole. "
                f"Run it with -m {name}, and no -k."
            )
    cases = (
        BaselineCase(
            task=entry.task,
            level=entry.level,
            correct=0,
            outcomes=LETTERS[Outcome.WRONG] * sizes[entry.case],
            fingerprint=entry.fingerprint,
            rows=plan.datasets.get(entry.task, {}).get(str(entry.level)),
            input_tokens=None,
            output_tokens=None,
        )
        for entry in plan.cases
        if entry.case in sizes
    )
    return Baseline(
        format=BASELINE_FORMAT,
        model=plan.model,
        served_models=[],
        runs=[],
        profile=plan.profile,
        seed=plan.seed,
        suite=recording and RecordedSuite(samples=plan.settings.samples, fitted=recording.fitted),
        grader_version=plan.grader_version,
        system_prompts=dict(sorted(plan.system_prompts.items())),
        graders=dict(sorted(plan.graders.items())),
        left_out={t: why for t, why in _reasons(plan).items() if t in plan.left_out},
        cases=_in_order(cases),
    )


def conflicts(old: Baseline, new: Baseline) -> list[str]:
    """Why their cases cannot stand in one baseline. A task that is replaced whole may differ."""
    kept = {entry.task for entry in only_in(old, new)}
    prompts = {task: text for task, text in old.system_prompts.items() if task in kept}
    # One of an older grader gates as usual, so its cases may stand beside newer ones.
    return what_differs(old.replace(system_prompts=prompts, grader_version=new.grader_version), new)


def what_differs(old: Baseline, new: Baseline) -> list[str]:
    return differences(old, new, Aspect.MODEL | Aspect.SEED | Aspect.GRADER | Aspect.OWN_GRADERS)


def only_in(old: Baseline, new: Baseline) -> list[BaselineCase]:
    """The cases that only the old one has. A data set is replaced whole, whatever its groups."""
    fresh, is_set = new.by_case, {entry.task: bool(entry.rows) for entry in new.cases}
    return [
        entry
        for entry in old.cases
        if entry.case not in fresh
        and not (entry.task in is_set and (entry.rows or is_set[entry.task]))
    ]


def merged(old: Baseline, new: Baseline) -> Baseline:
    if not (kept := only_in(old, new)):
        return new
    asked = {entry.task for entry in new.cases}
    return new.replace(
        grader_version=min(old.grader_version, new.grader_version),
        left_out={t: why for t, why in old.left_out.items() if t not in asked} | new.left_out,
        fingerprints=sorted({*old.fingerprints, *new.fingerprints}),
        served_models=sorted({*old.served_models, *new.served_models}),
        runs=list(dict.fromkeys([*old.runs, *new.runs])),
        system_prompts=dict(sorted((old.system_prompts | new.system_prompts).items())),
        graders={t: name for t, name in old.graders.items() if t not in asked} | new.graders,
        cases=_in_order([*kept, *new.cases]),
    )


def changes(old: Baseline | None, new: Baseline) -> Iterator[str]:
    """A line for each case that is new, differs or goes, and one for all the others."""
    before, same = old.by_case if old else {}, 0
    for entry in new.cases:
        if (previous := before.get(entry.case)) is None:
            yield f"{entry.case}: {_score(entry)}, new"
        elif previous.outcomes != entry.outcomes:
            lower = _rate(entry) < _rate(previous)
            yield f"{entry.case}: {_score(previous)} -> {_score(entry)}{', a lower bar' * lower}"
        else:
            same += 1
    yield from (f"{case}: removed" for case in sorted(before.keys() - new.by_case.keys()))
    if same:
        yield f"{counted(same, 'case')} unchanged"


def doubts(baseline: Baseline) -> Iterator[str]:
    """Signs that it measures something other than one model's ability."""
    letters = "".join(entry.outcomes for entry in baseline.cases)
    cut, unread = (letters.count(LETTERS[kind]) for kind in (Outcome.TRUNCATED, Outcome.NO_ANSWER))
    if cut > _MOSTLY_WHOLE * len(letters):
        yield (
            f"{cut} of {len(letters)} replies ({percent(cut / len(letters))}) were cut off, so "
            "this baseline partly measures the token limit. Consider a higher --max-tokens."
        )
    if 2 * unread > len(letters):
        yield f"{unread} of {len(letters)} replies state no answer. Read some: symgate report"
    for task, why in baseline.left_out.items():
        yield f"{task} is left out, so runs against this baseline will not test it. {why}"
    if len(baseline.served_models) > 1:
        yield f"More than one model answered: {', '.join(baseline.served_models)}."


def _rate(entry: BaselineCase) -> float:
    return entry.correct / len(entry.outcomes)


def _score(entry: BaselineCase) -> str:
    return f"{percent(_rate(entry))} of {len(entry.outcomes)}"


def _in_order(cases: Iterable[BaselineCase]) -> list[BaselineCase]:
    return sorted(cases, key=lambda entry: entry.case)


def _reasons(plan: Plan) -> dict[str, str]:
    return (plan.baseline.left_out if plan.baseline else plan.refused) | plan.unsendable


def _measured(entry: BaselineCase, run: StoredRun, kept: int) -> BaselineCase:
    """The first `kept` problems keep their probabilities."""
    letters, readings, seconds, costs = "", [], [], []
    for row, reply in run.store.replied({entry.case: run.plan.sizes[entry.case]}):
        letters += LETTERS[row.outcome]
        reading = reading_of(row.prompt, reply)
        readings.append(reading if row.number < kept else reading._replace(probabilities=()))
        seconds.append(reply.seconds)
        costs += [] if row.cost_usd is None else [row.cost_usd]
    billed = [reading for reading in readings if reading.input_tokens]
    return entry.replace(
        correct=letters.count(LETTERS[Outcome.CORRECT]),
        outcomes=letters,
        input_tokens=round(fmean(r.input_tokens for r in billed)) if billed else None,
        output_tokens=round(fmean(r.output_tokens for r in billed)) if billed else None,
        readings=RecordedReadings.of(readings, fmean(seconds), fmean(costs) if costs else None),
    )
