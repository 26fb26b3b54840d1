"""What a summary warns of."""

from collections import Counter
from collections.abc import Iterator

from model_fixtures.windows import RAISE_THE_WINDOW, is_window
from symgate.plan.checks import how_to_record
from symgate.plan.plan import Plan
from symgate.plan.served import served_warnings
from symgate.report.saturation import run_saturation
from symgate.store.run import StoredRun
from symgate.store.summary import Result
from symgate.text import counted, in_points, one_line, percent

_IDS_EQUAL_BY_CHANCE = 0.01
_FEWEST_RETRIES = 5
_MANY_RETRIES = 0.05
"""This share is of one task's problems, so that a large suite does not drown it."""


def run_warnings(run: StoredRun, served: list[str], cases: list[Result]) -> Iterator[str]:
    plan, old = run.plan, run.plan.baseline
    yield from served_warnings(plan, served)
    if plan.cases:
        yield from run.record.setup_warnings
    yield from unmatched_datasets(plan)
    yield from _unsent_prompts(plan)
    yield from _cached_repeats(run)
    yield from _regrading(run)
    yield from _dropped(run)
    for task, why in run.left_out.items():
        yield f"{task} was left out. {one_line(why, 600)}"
    yield from _limits(run)
    yield from _retries(run)
    if run.record.retires:
        yield f"The provider retires {plan.model.name} on {one_line(run.record.retires)}."
    if old and not plan.cases:
        yield (
            f"Nothing was compared with baseline {plan.baseline_name}: it holds the outcomes of "
            "the tasks' cases, and none of those was selected."
        )
    elif old and old.grader_version != plan.grader_version:
        yield (
            f"Baseline {plan.baseline_name} was graded by version {old.grader_version} of the "
            f"grader and this run by version {plan.grader_version}, so a few replies may have been "
            "read differently. It gates as usual; to remove the difference, record it again."
        )
    yield from run.assessment.ending.warnings
    if not plan.is_search:  # A search says this in its own way.
        yield from _cut_short(cases)
    if not run.record.recording and (saturation := run.assessment.saturation):
        yield run_saturation(plan, saturation)  # A recording speaks of the baseline that it makes.


def unmatched_datasets(plan: Plan) -> Iterator[str]:
    """Warn of those that only the baseline has, and of those that it lacks in whole or in part."""
    if plan.baseline is None:
        return
    recorded = plan.baseline.cases if plan.scopes else []
    for name in dict.fromkeys(e.task for e in recorded if e.rows and e.task not in plan.tasks):
        if plan.imported:
            yield f"{plan.imported.source} lacks {name}, so that is not tested."
            continue
        yield (
            f"Baseline {plan.baseline_name} has the data set {name}, which the settings lack, so "
            f"that is not tested. If it was renamed, call it [datasets.{name}] again. To give it "
            "up, record the baseline again with --replace."
        )
    which = ": the first, and in a folder those of the last file by name" if plan.imported else ""
    for found in plan.row_counts:
        if not found.in_baseline:
            yield (
                f"Baseline {plan.baseline_name} lacks the data set {found.name}, so that is not "
                f"compared. {how_to_record(plan, found.name)}"
            )
        elif (
            had := max(e.repeats for e in plan.baseline.cases if e.task == found.name)
        ) < plan.repeats.get(found.name, 1):
            yield (
                f"Baseline {plan.baseline_name} has {counted(had, 'reply', 'replies')} for each "
                f"row of {found.name}, and so no more than that are compared{which}. "
                f"{how_to_record(plan, found.name)}"
            )


def _unsent_prompts(plan: Plan) -> Iterator[str]:
    """An edit to such a prompt would be shown as the change under test, and could not fail."""
    for name, task in plan.selected.items():
        prompts = {
            "system": task.system_prompt and "system prompt",
            "question": "template" in task.versions and "template",
        }
        for parameter, prompt in prompts.items():
            if prompt and plan.function_takes is not None and parameter not in plan.function_takes:
                yield (
                    f"The function never gets the {prompt} of {name}, so no change to that is "
                    f"tested. To pass it on, give the function a parameter named `{parameter}`."
                )


def _regrading(run: StoredRun) -> Iterator[str]:
    plan, old = run.plan, run.plan.baseline
    if old is None or not plan.scopes:
        return
    for name, task in plan.selected.items():
        if task.keeps_replies and name in old.task_names and name not in plan.regraded:
            yield (
                f"Baseline {plan.baseline_name} has only its scores for {name}, and no replies to "
                "grade anew. So a grader that has changed would look like a change in the model."
            )
    for name, shift in run.grader_shifts.items():
        yield (
            f"The grader of {name} has changed: it now scores the baseline's own replies "
            f"{in_points(abs(shift))} {'higher' if shift > 0 else 'lower'}. It has graded both "
            "sides, so the comparison is fair, but a threshold is now another bar."
        )


def _cached_repeats(run: StoredRun) -> Iterator[str]:
    for name in run.plan.repeats.keys() & run.plan.selected.keys():
        cases = [own for case, own in run.assessment.observations.items() if case.task == name]
        cached = sum(len(own.cached_rows) for own in cases)
        if cached > _IDS_EQUAL_BY_CHANCE * sum(len(own.items) for own in cases):
            yield (
                f"The repeats of {counted(cached, 'row')} of {name} share a response id, so a "
                "cache gave them, and they count as one reply. No such row can be found broken: "
                "turn the gateway's cache off for symgate."
            )


def _cut_short(cases: list[Result]) -> Iterator[str]:
    cut, misses = Counter[str](), Counter[str]()
    for found in cases:
        cut[found.scope.case.task] += found.truncated
        misses[found.scope.case.task] += found.replied - found.correct
    if tasks := [task for task in cut if 2 * cut[task] > misses[task]]:
        yield (
            f"Most misses of {', '.join(tasks)} were cut off, so the pass rates there show a "
            "limit on tokens more than the model."
        )


def _dropped(run: StoredRun) -> Iterator[str]:
    dropped = [scope for scope in run.record.dropped if run.plan.baseline or not scope.pooled]
    cases, pools = sum(not s.pooled for s in dropped), [str(s) for s in dropped if s.pooled]
    if dropped:
        tests = ", ".join([counted(cases, "case"), *pools] if cases else pools)
        thin = "A loss that is spread thinly shows only in a pooled test. " if pools else ""
        yield (
            f"A pytest plugin or flag left out selected tests, so these were not judged: {tests}. "
            f"{thin}If other runs have the rest, `symgate merge` joins them. To judge them here: "
            + run.resume_command()
        )


def _retries(run: StoredRun) -> Iterator[str]:
    """Lists of wordings go stale, and then an error that a reply caused is asked again."""
    if not run.store.has_replies():  # The reason for having no verdict says it all.
        return
    by_task, by_wording, messages = Counter[str](), Counter[str](), {}
    for task, wording, message, attempts in run.store.retries():
        by_task[task] += attempts
        by_wording[wording] += attempts
        messages[wording] = message
    sizes = Counter[str]()
    for case, size in run.plan.sizes.items():
        sizes[case.task] += size
    if any(n >= max(_FEWEST_RETRIES, _MANY_RETRIES * sizes[task]) for task, n in by_task.items()):
        retried, requests = by_task.total(), run.store.usage().requests
        ((wording, times),) = by_wording.most_common(1)
        yield (
            f"{retried:,} of {requests:,} attempts ({percent(retried / requests)}) failed and were "
            "retried. If the model's own replies caused that, the pass rates are too high. The "
            f"commonest message, {counted(times, 'time')}: {one_line(messages[wording], 400)}"
        )


def _limits(run: StoredRun) -> Iterator[str]:
    """A limit on tokens, and not the model, may be behind the misses."""
    too_long, detail = run.store.over_the_window()
    if too_long:
        yield (
            f"{counted(too_long, 'problem')} did not fit the context window, and counted as "
            f"truncated. {one_line(detail or '', 400)}"
        ).rstrip()
    # A client judges each count as it comes, and may then have had nothing to set it against.
    if alike := {case: n for case, n, most in run.store.misses_of_one_size() if is_window(n, most)}:
        yield (
            f"Every prompt of {one_line(', '.join(map(str, alike)), 300)} was counted as "
            f"{' or '.join(f'{n:,}' for n in sorted({*alike.values()}))} tokens, a usual size of "
            "context window, and most answers are wrong. If the server cuts prompts there, those "
            f"misses are not the model's. {RAISE_THE_WINDOW}"
        )
    chosen, sent = run.plan.model.settings.get("max_tokens"), run.record.token_limit
    if isinstance(chosen, int) and sent and sent > chosen:
        yield (
            f"The token limit was {sent:,} and not {chosen:,}, as for a model that reasons. "
            f"To save the requests that it takes to find that out, add --max-tokens={sent}."
        )
