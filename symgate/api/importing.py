"""Turns other tools' results into ordinary stored runs."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Self

from model_fixtures import Prompt, Reply
from symgate.files import short
from symgate.gate.baseline import Baseline, ModelInfo
from symgate.gate.observations import Observation
from symgate.grading.outcome import Outcome
from symgate.logs.formats import files_in, logs_in
from symgate.logs.log import Log
from symgate.logs.survey import Rows, Scored, Survey, System
from symgate.plan.checks import checked
from symgate.plan.config import find_root, read_settings
from symgate.plan.imported import imported_model, imported_plan, metric_in
from symgate.plan.plan import Imported
from symgate.plan.rules import against
from symgate.plan.settings import Flags
from symgate.report.summarise import summarise
from symgate.store.database import Store
from symgate.store.folders import claim, runs_folder
from symgate.store.run import RunRecord, StoredRun
from symgate.store.summary import write_summary
from symgate.tasks.item import digest
from symgate.tasks.posed import PosedProblem
from symgate.text import clipped, counted, one_line, storable

_LONGEST_TEXT = 100_000

NamedBaseline = tuple[str | None, Baseline | None]


@dataclass(frozen=True)
class Results:
    name: str
    logs: Sequence[Log]
    started: datetime

    @classmethod
    def at(cls, path: Path) -> Self:
        logs = logs_in(path)
        saved = datetime.fromtimestamp(max(file.stat().st_mtime for file in files_in(path)), UTC)
        started = (log.started.astimezone(UTC) for log in logs if log.started)
        return cls(short(path.absolute()), logs, min(started, default=saved))


def import_results(
    results: Results,
    metrics: Sequence[str],
    flags: Flags,
    bar_for: Callable[[ModelInfo], NamedBaseline],
) -> list[Path]:
    """Make a run for each model or prompt. Bad input is found before any is made."""

    @cache
    def model_and_bar(system: System) -> tuple[ModelInfo, NamedBaseline]:
        model = imported_model(system, Path(results.name).stem)
        return model, bar_for(model)

    def wanted(system: System, dataset: str) -> Sequence[str]:
        _, (_, baseline) = model_and_bar(system)
        return metrics or metric_in(baseline, dataset)

    root = find_root(Path.cwd())
    settings = read_settings(flags, Path.cwd()).replace(early_stop=False, batch=False)
    survey = Survey(results.name, results.logs, wanted)
    unfinished = next((log.unfinished for log in results.logs if log.unfinished), None)
    source, plans = Imported(source=results.name, unfinished=unfinished), {}
    for system, sets in survey.systems.items():
        model, bar = model_and_bar(system)
        plan = imported_plan(model, sets, survey.metrics, source, settings)
        plans[system] = checked(against(plan, *bar)[0])
    with ExitStack() as cleanup:
        runs = {}
        for system, plan in plans.items():
            record = RunRecord(
                started=results.started,
                # The history counts a log once, however often it is imported.
                copied_from=[f"log {digest([results.name, str(results.started), system], 10)}"],
                warnings=[*_warnings(survey.systems[system], plan.repeats)],
            )
            folder = runs_folder(root) / record.id
            cleanup.enter_context(claim(root, folder, record.id))
            runs[system] = cleanup.enter_context(StoredRun.create(folder, plan, record))
        for found in survey.scored():
            _save(runs[found.system].store, found)
        for run in runs.values():
            run.store.commit()
            write_summary(run.folder, summarise(run, run.ending))
    return [run.folder for run in runs.values()]


def _warnings(sets: Mapping[str, Rows], repeats: Mapping[str, int]) -> Iterator[str]:
    for name, rows in sets.items():
        if (most := max(rows.replies.values())) > (used := repeats.get(name, 1)):
            yield (
                f"Some rows of {name} have {most} results, but at least half have no more than "
                f"{used}. Only the first {used} of each count."
            )
        if rows.cached:
            yield (
                f"{counted(rows.cached, 'reply', 'replies')} of {name} came from the tool's cache, "
                "and so cannot show a change in the model. Turn that cache off."
            )


def _save(store: Store, found: Scored) -> None:
    entry, score = found.entry, found.score
    # Keys that rise with the rows keep a large store's index from being written all over.
    key = json.dumps([*found.case, f"{found.row:06}", found.repeat])
    question, answer, text = (
        storable(clipped(own, _LONGEST_TEXT)) for own in (entry.question, entry.answer, entry.reply)
    )
    row = one_line(entry.name or entry.row, 200)
    problem = PosedProblem(found.item, Prompt(question), answer, (), "", row)
    observation = Observation(found.case, found.item, Outcome.ERROR, repeat=found.repeat)
    if score is None:
        observation = observation._replace(error=one_line(entry.error or "It has no score.", 700))
    else:
        outcome = Outcome.CORRECT if score == 1 else Outcome.WRONG
        observation = observation._replace(outcome=outcome, score=score if 0 < score < 1 else None)
        reply = Reply(text, input_tokens=entry.input_tokens, output_tokens=entry.output_tokens)
        store.save_reply(key, problem.prompt, found.repeat, reply, None)
    store.save_observation(observation, found.row, key, problem, one_line(text, 2000) or None)
