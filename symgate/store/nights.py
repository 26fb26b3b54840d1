"""From stored runs to the nights of a history."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from model_fixtures.errors import SetupError
from symgate.gate.baseline import Baseline
from symgate.gate.evidence import Cause
from symgate.gate.night import NIGHT_FORMAT, Night, answers_of, packed
from symgate.gate.observations import Observations
from symgate.gate.sign_figures import sign_figures
from symgate.plan.plan import Plan
from symgate.store.run import RunRecord, StoredRun, read_summary
from symgate.store.summary import Summary


def stored_nights(
    folders: Iterable[Path], known: Mapping[str, Night]
) -> tuple[list[Night], list[str]]:
    """Return those that are not known as they now stand, and why any cannot be read."""
    nights: list[Night] = []
    warnings = []
    for folder in folders:
        try:
            summary = read_summary(folder)
            old = known.get(summary.run)
            if summary.baseline and not (old and old.summarised == summary.finished):
                with StoredRun.open(folder, thorough=False) as run:
                    nights += filter(None, [night_of(run)])
        except SetupError as error:
            warnings.append(f"A run was left out. {error}")
    return nights, warnings


def night_of(run: StoredRun) -> Night | None:
    """A run is no night if it compared nothing with a baseline, or only that one's own replies."""
    plan, record, summary = run.plan, run.record, run.summary
    if not (plan.baseline and plan.baseline_name and plan.cases) or plan.is_search:
        return None
    if {record.id, *record.copied_from} & {*plan.baseline.runs}:
        return None
    model, rates = plan.model, summary.overall
    night = Night(
        format=NIGHT_FORMAT,
        run=record.id,
        started=_asked_at(record),
        summarised=summary.finished,
        copied_from=record.copied_from,
        model=model.name,
        model_id=model.id,
        label=model.label,
        simulated=model.simulated,
        baseline=plan.baseline_name,
        **_hashes(plan, plan.baseline),
        problems=sum(plan.sizes.values()),
        replies=run.assessment.observations.replies(plan.sizes),
        signs_only=plan.signs_only,
        edited_rows=sum(counts.edited + counts.removed for counts in plan.row_counts),
        verdict=summary.verdict,
        incomplete=_why_incomplete(summary),
    )
    if night.incomplete:
        return night
    # Dating sets one night against another, and a judge need not be the same on both.
    answers = answers_of(run.assessment, plan.recorded or Observations())
    return Night(
        **night.model_dump(exclude_unset=True),
        regressed=any(test.cause not in (None, Cause.THRESHOLD) for test in summary.tests),
        scored=rates.is_scored,
        drop=rates.drop and round(rates.drop, 5),
        drop_interval=rates.drop_interval and tuple(round(end, 5) for end in rates.drop_interval),
        signs=sign_figures(run.assessment),
        outcomes=packed(
            {case: own for case, own in answers.items() if case.task not in plan.regraded}
        ),
    )


def _why_incomplete(summary: Summary) -> str | None:
    if summary.finished is None:
        return "unfinished"
    return None if summary.message is None else str(summary.reason or "stopped")


def _asked_at(record: RunRecord) -> datetime:
    """A replay starts later than its replies were given. The id of their run says when that was."""
    with suppress(ValueError):
        given = datetime.strptime(min(record.copied_from)[:19], "%Y%m%d-%H%M%S-%f")
        return given.replace(tzinfo=UTC)
    return record.started


def _hashes(plan: Plan, baseline: Baseline) -> dict[str, str]:
    """Hash named fields only, so that a field which a later release adds starts no new series."""
    model, selected = plan.model, plan.selected.keys()
    generated = sorted(
        (*case, n) for case, n in plan.sizes.items() if case.task in plan.task_levels
    )
    # Rows and groups come and go. Only a choice among a data set's groups is another selection.
    unselected = sorted(
        (name, group)
        for name, groups in plan.datasets.items()
        for group in groups
        if name in selected and (name, group) not in plan.sizes
    )
    compared = sorted(selected & {entry.task for entry in baseline.cases})
    graders = {task: (plan.system_prompts[task], plan.tasks[task].grader) for task in compared}
    # Only where they are set, so that nights from before there were these stay in their series.
    marks = {
        n: (t.repeats, t.pass_at)
        for n, t in plan.selected.items()
        if (t.repeats, t.pass_at) != (1, 1)
    }
    parts = {
        "baseline_hash": [baseline.runs, [(*e.case, e.outcomes) for e in baseline.cases]],
        "settings_hash": [
            model.id,
            model.label,
            model.settings,
            plan.grader_version,
            graders,
            *filter(None, [marks, plan.versions]),
        ],
        "selection_hash": [compared, generated, unselected, plan.most_rows, plan.signs_only],
    }
    return {
        name: hashlib.sha256(json.dumps(part, sort_keys=True).encode()).hexdigest()[:10]
        for name, part in parts.items()
    }
