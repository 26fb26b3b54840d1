"""A run from start to finish: its folder, store, client and engine."""

import asyncio
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from math import ceil
from pathlib import Path

from model_fixtures import Prompt
from model_fixtures._client import Client
from model_fixtures._connect import check_ready, connect, supports_batch
from model_fixtures._errors import SetupError
from model_fixtures._pacing import Pacer
from model_fixtures._prices import Price, price_of
from model_fixtures._spec import ModelSpec, Provider
from symgate.finetune._record import read_record
from symgate.runs._asker import Asker, Demand
from symgate.runs._batch_asker import BatchAsker
from symgate.runs._budget import Budget, most_output_tokens
from symgate.runs._engine import STOPPED, Engine
from symgate.runs._estimate import Estimator
from symgate.runs._folders import cannot_write, claim, list_runs
from symgate.runs._info import RunInfo, Training
from symgate.runs._store import Store
from symgate.runs._summarise import Ending, summarise
from symgate.runs._summary import Halt, Reason, Summary, recorded_halt, write_summary
from symgate.settings._setup import Setup
from symgate.tasks._task import Case

CONCURRENCY_A_WORKER = 16
_UNFINISHED = Halt(Reason.CRASH, "The run has not finished: it is still going, or was killed.")


def checked_price(setup: Setup) -> Price | None:
    """The model's price; a SetupError if the flags need what the model lacks."""
    settings, spec = setup.settings, setup.spec
    if spec is None:
        return None
    if settings.batch and not supports_batch(spec):
        raise SetupError(
            f"--batch needs OpenAI's or Anthropic's batch API, which {spec.name} lacks. "
            "Leave the flag out."
        )
    price = price_of(spec, settings.batch)
    if price is None and settings.max_cost is not None:
        raise SetupError(
            f"--max-cost needs a price, and none is known for {spec.name}. Add --model-option "
            "input_price=USD and output_price=USD (a million tokens), or use --max-requests."
        )
    return price


class Run:
    def __init__(
        self, setup: Setup, info: RunInfo, *, workers: int = 1, looks_ahead: bool = True
    ) -> None:
        """Checks all that can be checked, and asks nothing until `engine.start`."""
        self.setup, self.info, self._workers = setup, info, workers
        tests = info.tests()
        replayed = setup.source if setup.spec is None else None
        self._halt_on_record = recorded_halt(replayed) if replayed else None
        self._price = checked_price(setup)
        self._budget: Budget | None = None
        max_tokens = setup.spec.max_tokens if setup.spec else 0
        self.estimator = Estimator(setup.suite, setup.baseline, max_tokens, self._price)
        with ExitStack() as cleanup:
            if setup.spec is not None:
                check_ready(setup.spec)
            self._client = connect(setup.spec) if setup.spec else None
            lock = claim(setup.root, setup.folder, None if setup.in_place else info.id)
            cleanup.callback(lock.release)
            try:
                self.store = cleanup.enter_context(self._open_store())
                self._note_facts(asked=False)
                self.store.commit()
                unfinished = Ending(broken=_UNFINISHED, finished=False)
                write_summary(setup.folder, summarise(self.info, self.store, unfinished))
                typical = self.estimator.typical(info.sizes)
                self.engine = Engine(
                    info,
                    setup.suite,
                    self.store,
                    self._asker if self._client else None,
                    looks_ahead=looks_ahead or setup.settings.batch,
                    typical_cost=(typical.cost_usd or 0) / (typical.requests or 1),
                )
                cleanup.callback(self.engine.close)
                self.engine.add(tests)
            except (sqlite3.Error, OSError) as error:
                raise cannot_write(setup.folder, error) from None
            self._cleanup = cleanup.pop_all()

    def finish(self, ending: Ending) -> Summary:
        """Stop asking, and write the summary."""
        halt = self.engine.halt or self._halt_on_record
        if halt in (None, STOPPED):
            halt = ending.halt or halt
        warnings = [*ending.warnings, *self.engine.progress().warnings]
        self.engine.close()
        with self._cleanup:
            try:
                self._note_facts(asked=self.engine.replied)
                self.store.commit()
            except sqlite3.Error:
                self.store.sql.rollback()
            warnings += self._cache_warning()
            ending = replace(ending, halt=halt, warnings=warnings)
            summary = summarise(self.info, self.store, ending)
            try:
                write_summary(self.setup.folder, summary)
            except SetupError as error:
                ending = replace(
                    ending, broken=ending.broken or halt or Halt(Reason.CRASH, str(error))
                )
                summary = summarise(self.info, self.store, ending)
        return summary

    def caps_to_finish(self, summary: Summary) -> dict[str, float]:
        """By flag, higher caps that are likely to be enough, with half again for what is left."""
        settings, used = self.setup.settings, summary.usage
        missing = {
            Case(test.task, test.level): test.problems - test.asked + test.errors
            for test in summary.cases
            if test.task and test.level is not None
        }
        # What other tests will ask is unknown: as much again, say.
        left = sum(missing.values()) or max(used.requests, CONCURRENCY_A_WORKER)
        caps: dict[str, float] = {}
        if settings.max_requests is not None:
            caps["--max-requests"] = max(settings.max_requests, used.requests + ceil(1.5 * left))
        if settings.max_cost is not None and self._budget is not None:
            spent = (used.cost_usd or 0) + used.unconfirmed_usd
            typical = self.estimator.typical(missing).cost_usd or 0
            likely = max(typical, spent / max(1, used.requests) * left)
            enough = spent + 1.5 * likely + 2 * self._budget.worst_case(Prompt(""))
            caps["--max-cost"] = max(settings.max_cost, ceil(enough * 100) / 100)
        return caps

    def _open_store(self) -> Store:
        if self.setup.in_place:
            return Store.open(self.setup.folder, writes=True, thorough=False)
        store = Store.create(self.setup.folder, self.info)
        if self.setup.source is not None:
            with Store.open(self.setup.source, thorough=False) as source:
                store.absorb(source)
        return store

    def _asker(self, demand: Demand, loop: asyncio.AbstractEventLoop) -> Asker:
        client, spec, settings = self._client, self.setup.spec, self.setup.settings
        assert client is not None
        assert spec is not None
        batches = client.facts.wants_at_once
        pacer = Pacer(
            settings.concurrency or batches or CONCURRENCY_A_WORKER * self._workers,
            gentle=batches is None,
            per_minute=spec.options.requests_per_minute or settings.requests_per_minute,
        )
        budget = Budget(
            self.store.usage(),
            self._price,
            most_output_tokens(spec.max_tokens, client.facts.sent),
            settings.max_cost,
            settings.max_requests,
        )
        if settings.max_cost is not None:
            for bill in self.store.bills():
                budget.learn(*bill)
        self._budget = budget
        kind = BatchAsker if settings.batch else Asker
        return kind(client, spec, self.store, budget, pacer, demand, loop)

    def _note_facts(self, *, asked: bool) -> None:
        # A resume's client knows nothing of what the server refused, until it has asked.
        if self._client and self.setup.spec and (asked or not self.info.sent):
            self.info = _with_facts(self.info, self._client, self.setup.spec)
        self.store.save_info(self.info)

    def _cache_warning(self) -> Iterator[str]:
        ours = self.store.response_ids()
        if not ours or self.info.copied_from:
            return
        for run_id, folder in reversed(list_runs(self.setup.root).items()):
            with suppress(SetupError, sqlite3.Error), Store.open(folder, thorough=False) as other:
                if run_id >= self.info.id or other.info().model.id != self.info.model.id:
                    continue
                theirs = other.response_ids()
                if not (shared := dict(ours).keys() & dict(theirs).keys()):
                    continue
                # Some servers draw ids from so few that one in a thousand repeats by chance.
                if (repeated := len(ours & theirs)) > len(shared) / 100:
                    yield (
                        f"{repeated} of {len(ours)} response ids repeat those of run {run_id}. "
                        "A gateway may be answering from its cache, which would hide drift: "
                        "turn its cache off for symgate."
                    )
                return


def _with_facts(info: RunInfo, client: Client, spec: ModelSpec) -> RunInfo:
    facts = client.facts
    return info.model_copy(
        update={
            "sent": dict(facts.sent),
            "parameters": spec.options.parameters or facts.parameters or info.parameters,
            "retires": facts.retires or info.retires,
            "training": _training(spec),
        }
    )


def _training(spec: ModelSpec) -> Training | None:
    # It only annotates reports, so a record that cannot be read is no reason to stop a run.
    with suppress(SetupError):
        if spec.provider is Provider.HF and (record := read_record(Path(spec.id))):
            return Training(base=record.base, trained=record.trained)
    return None
