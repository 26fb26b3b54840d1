"""A run's observations as a baseline."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from model_fixtures.errors import SetupError
from symgate.gate.baseline import BASELINE_FORMAT, Baseline, BaselineCase, RecordedSuite
from symgate.gate.kept import KeptReply, version_of
from symgate.gate.observations import Observation
from symgate.gate.problem_sets import first, problems_in
from symgate.gate.readings import reading_of, shared_opening
from symgate.gate.sign_sample import closest_of_each_part
from symgate.grading.outcome import Outcome
from symgate.plan.plan import Imported, Plan
from symgate.store.database import reply_key
from symgate.store.run import Recording, StoredRun
from symgate.tasks.item import items_text
from symgate.tasks.task import Case
from symgate.text import counted, one_line


def baseline_from(run: StoredRun) -> Baseline:
    plan, observations, run_id = run.plan, run.assessment.observations, run.record.id
    if not plan.scopes or plan.is_search:
        raise SetupError(
            f"Run {run_id} did not ask the gate's cases, so it cannot be a baseline. "
            "Name a run of `pytest --model MODEL`, or use `symgate baseline record`."
        )
    sizes = {case: size for case, size in run.rules.sizes.items() if size}
    if not sizes:
        raise SetupError(
            f"Run {run_id} could ask none of its tasks, so it cannot be a baseline. "
            f"{one_line(' '.join(run.left_out.values()), 600)}"
        )
    if plan.imported:
        return _of_imported(run, plan.imported)
    errors = observations.count(Outcome.ERROR, sizes)
    unasked = observations.count_unasked(problems_in(sizes))
    if errors or unasked:
        raise SetupError(
            f"Run {run_id} has {counted(errors, 'error')} and "
            f"{counted(unasked, 'unasked problem')}, and a baseline needs an outcome for every "
            f"problem. Complete it with: {run.resume_command(in_full=True)}"
        )
    kept = closest_of_each_part(run.rules.items, plan.datasets)
    whole = outline(plan, run.record.recording, run.record.refused, f"Run {run_id} asked")
    cases = (
        BaselineCase.of(e.case, _problems(run, e.case, kept.get(e.case, 0)), e.rows)
        for e in whole.cases
    )
    served, fingerprints = run.store.served_models(), run.store.fingerprints()
    whole = whole.replace(
        served_models=served, runs=[run_id], fingerprints=fingerprints, cases=[*cases]
    )
    keeping = [name for name, task in plan.selected.items() if task.keeps_replies]
    replies = {name: list(_kept_replies(run, whole, name)) for name in keeping}
    return whole.replace(replies=replies, kept={n: version_of(own) for n, own in replies.items()})


def _of_imported(run: StoredRun, source: Imported) -> Baseline:
    """What failed cannot be asked again, so it is left out, and is compared with nothing."""
    if source.unfinished:
        raise SetupError(
            f"{source.source} cannot set the bar. {source.unfinished} Name a run that finished."
        )
    cases = []
    for case, found in run.assessment.observations.items():
        rows: defaultdict[int, list[Observation]] = defaultdict(list)
        for number, each in found.among(found.replied & first(run.rules.sizes[case])).items():
            rows[number % len(found.items)].append(each)
        if replied := [rows[row] for row in sorted(rows)]:
            cases.append(BaselineCase.of(case, replied, items_text(own[0].item for own in replied)))
    if not cases:
        raise SetupError(
            f"{source.source} cannot set the bar: all its requests failed. Run it again."
        )
    return outline(run.plan, None, {}, "").replace(runs=[run.record.id], cases=in_order(cases))


def _kept_replies(run: StoredRun, baseline: Baseline, name: str) -> Iterator[KeptReply]:
    for entry in (entry for entry in baseline.cases if entry.task == name):
        rows = {item.key: row for row, item in enumerate(run.rules.items[entry.case])}
        for found in entry.observations():
            (asked,) = run.asked(entry.case, [rows[found.item.key] + found.repeat * len(rows)])
            assert asked.reply is not None
            yield KeptReply(
                dataset=name,
                key=found.item.key,
                repeat=found.repeat,
                question=asked.prompt.user,
                extract=run.plan.tasks[name].extract,
                text=asked.reply.text,
                stop=asked.reply.stop,
                tool_calls=asked.reply.tool_calls,
            )


def outline(
    plan: Plan, recording: Recording | None, refused: Mapping[str, str], whose: str
) -> Baseline:
    """Make the baseline that a plan will give, with every problem missed, to find any conflict."""
    reasons = (plan.baseline.left_out if plan.baseline else dict(refused)) | plan.unsendable
    left_out = {task: why for task, why in reasons.items() if task in plan.selected}
    items = {case: own for case, own in plan.items.items() if case.task not in left_out}
    for name, groups in plan.datasets.items():
        if 0 < sum(case.task == name for case in items) < len(groups):
            raise SetupError(
                f"{whose} only some groups of {name}, and a baseline takes a data set as a whole. "
                f"Run it with -m {name}, and no -k."
            )
    cases = (
        BaselineCase.of(
            case, [[Observation(case, item, Outcome.WRONG)] for item in own], _rows(plan, case)
        )
        for case, own in items.items()
    )
    return Baseline(
        format=BASELINE_FORMAT,
        model=plan.model,
        client_code=plan.client_code,
        served_models=[],
        runs=[],
        profile=plan.profile,
        seed=plan.seed,
        suite=recording and RecordedSuite(samples=plan.settings.samples, fitted=recording.fitted),
        grader_version=plan.grader_version,
        system_prompts=dict(sorted(plan.system_prompts.items())),
        graders=dict(sorted(plan.graders.items())),
        versions=plan.versions,
        left_out=left_out,
        cases=in_order(cases),
    )


def in_order(cases: Iterable[BaselineCase]) -> list[BaselineCase]:
    return sorted(cases, key=lambda entry: entry.case)


def _rows(plan: Plan, case: Case) -> str | None:
    return (plan.tasks[case.task].rows or {}).get(str(case.level))


def _problems(run: StoredRun, case: Case, closest: int) -> list[list[Observation]]:
    """Give each row its repeats in order. Only the closest keep probabilities and wording.

    Replies that were asked for because a row had missed, or that came from a cache, are left out.
    """
    shared = dict(_shared_with_reruns(run, case, closest))
    found, rows = run.assessment.observations[case], len(run.rules.items[case])
    problems, cached = [], found.cached_rows
    for row in range(rows):
        own, *others = (found.by_number[n] for n in range(row, run.rules.sizes[case], rows))
        if reading := own.reading:
            probabilities = reading.probabilities if row < closest else ()
            reading = reading._replace(probabilities=probabilities, rerun_shared=shared.get(row))
        problems.append([own._replace(reading=reading), *([] if row in cached else others)])
    return problems


def _shared_with_reruns(run: StoredRun, case: Case, count: int) -> Iterator[tuple[int, float]]:
    """A reply under the first one's id came from a cache, and says nothing of a real rerun."""
    for asked in run.store.rows(case, range(count)):
        reply, second = asked.reply, run.store.reply(reply_key(asked.prompt, 1))
        if reply and second and not (reply.response_id and reply.response_id == second.response_id):
            openings = (reading_of(asked.prompt, each).opening for each in (reply, second))
            yield asked.number, shared_opening(*openings)
