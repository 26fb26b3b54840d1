"""The one engine of a run. It owns the folder, the store and the client, and runs the scheduler in
a thread of its own."""

import asyncio
import threading
from collections.abc import Coroutine, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar, cast

from model_fixtures import Prompt
from model_fixtures.client import BatchClient, Client, ModelFacts
from model_fixtures.connect import connect
from model_fixtures.errors import SetupError
from model_fixtures.function import parameters_of
from model_fixtures.pacing import Pacer
from model_fixtures.prices import price_of
from model_fixtures.spec import ModelSpec, Provider
from symgate.engine._batch import BatchTransport
from symgate.engine._budget import Budget, most_output_tokens
from symgate.engine._live import LiveTransport
from symgate.engine._uncounted import UncountedReplies
from symgate.engine.launch import Launch
from symgate.engine.progress import say_if_loading
from symgate.engine.scheduler import Scheduler
from symgate.engine.transport import Halted, ReplayTransport, Scrubber, Transport
from symgate.gate.assessment import Assessment, assess
from symgate.gate.ending import INTERRUPTED
from symgate.gate.kept import KeptReply
from symgate.gate.problem_sets import members
from symgate.gate.tests import GateTest
from symgate.grading.judge import of_a_judge
from symgate.grading.outcome import Outcome
from symgate.plan.estimate import Estimator
from symgate.plan.own_data import judges_model, run_redactor
from symgate.plan.settings import Settings
from symgate.store.batches import BatchStore
from symgate.store.database import Usage
from symgate.store.folders import claim, writing_run
from symgate.store.run import StoredRun
from symgate.store.training import Training, read_record
from symgate.tasks.suite import Suite
from symgate.tasks.task import Case, prompt_for

T = TypeVar("T")

CONCURRENCY_A_WORKER = 16
_CLOSE_SECONDS = 5
_REFUSALS = 3


class Engine:
    def __init__(self, launch: Launch, cleanup: ExitStack, workers: int = 1) -> None:
        """Nothing is asked until its scheduler starts. `cleanup` unlocks and closes the run."""
        plan, spec, self._spec = launch.plan, launch.spec, launch.spec
        self.estimator = Estimator.of(plan, launch.suite, spec)
        if spec:
            say_if_loading(spec)
        self._client = connect(spec) if spec else None
        judges = {judges_model(own): own for own in self.estimator.judges.values() if spec}
        self._judges = {name: (own, _connected(own)) for name, own in judges.items()}
        if self._client:
            _check_sendable(launch, self._client.facts)
            unsendable = _unsendable(launch.suite, self._client.facts)
            launch = replace(launch, plan=plan.replace(unsendable=unsendable))
        new_id = None if launch.in_place else launch.record.id
        cleanup.enter_context(claim(launch.root, launch.folder, new_id))
        with writing_run(launch.folder):
            self.run = _open_run(launch, cleanup)
            self.save_facts(asked=False)
        self.scheduler = self._scheduler(launch, workers)
        self.scheduler.leave_out, self.scheduler.retest = self._leave_out, self._retest
        self.scheduler.first_test_leads = bool(spec and not spec.hosted)
        if self.assess().may_need_full_sample:
            self.scheduler.agenda.needs_full_sample = lambda: self.assess().needs_full_sample
        self._loop, self._lock, self._closed = asyncio.new_event_loop(), threading.Lock(), False
        self._loop.set_exception_handler(lambda *_: None)  # For a client's stray tasks.
        self._thread = threading.Thread(target=self._loop.run_forever, name="symgate", daemon=True)
        self._thread.start()
        cleanup.callback(self.close)

    def assess(self) -> Assessment:
        """Assess the replies so far. Once the run has started, only `call` may do this."""
        baseline = self.run.baseline_as_graded()
        return assess(self.run.rules, baseline, self.scheduler.agenda.observations)

    async def load(self) -> None:
        """Take on the run's tests, with all that can be graded without a request."""
        run, gradebook = self.run, self.scheduler.gradebook
        if run.plan.regraded:
            run.store.forget_new_grades()
            gradebook.kept = dict(_ungraded(run))
            await gradebook.grade_kept()
            self._retest()
        await self.scheduler.add(run.assessment.planned_tests)

    def _retest(self) -> list[GateTest]:
        self.run.assessment = self.run.assess()
        return self.run.assessment.planned_tests

    def call(self, work: Coroutine[None, None, T]) -> T:
        """From any other thread, wait for work that uses the scheduler or the store."""

        async def guarded() -> T:
            try:
                return await work
            except Exception as error:
                raise Halted(self.scheduler.crash(error)) from error

        with self._lock:
            if self._closed:
                work.close()
                raise Halted(INTERRUPTED)
            done = asyncio.run_coroutine_threadsafe(guarded(), self._loop)
        return done.result()

    def close(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._closed = True
        # A client that fails to close must not cost the run its summary.
        for step in (self.scheduler.close, self._loop.shutdown_default_executor):
            with suppress(Exception):
                asyncio.run_coroutine_threadsafe(step(), self._loop).result(_CLOSE_SECONDS)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def save_facts(self, *, asked: bool) -> None:
        """Store what the client has learnt. On a resume that is nothing, until it has asked."""
        record = self.run.record
        if self._client and self._spec and (asked or not record.sent):
            facts = self._client.facts
            self.run.record = record.replace(
                sent=dict(facts.sent),
                parameters=self._spec.options.parameters or facts.parameters or record.parameters,
                retires=facts.retires or record.retires,
                training=_training(self._spec),
            )
        self.run.save()

    def _leave_out(self, refused: Case, why: str) -> list[GateTest]:
        """Leave a task out once the server has refused a few of its problems, and taken none."""
        run, task, observations = self.run, refused.task, self.scheduler.agenda.observations
        own = {case: size for case, size in run.plan.sizes.items() if case.task == task}
        refusals = observations.count(Outcome.ERROR, {refused: own[refused]})
        is_certain = refusals >= min(_REFUSALS, own[refused]) and not observations.replies(own)
        if task in run.left_out or not is_certain or not run.plan.may_leave_out(task):
            return []
        run.record = run.record.replace(refused=run.record.refused | {task: why})
        run.save()
        return [test for test in self.assess().planned_tests if test.scope.task == task]

    def _scheduler(self, launch: Launch, workers: int) -> Scheduler:
        spec, client = launch.spec, self._client
        store, settings = self.run.store, launch.plan.settings
        usage = store.usage() if launch.spent is None else replace(launch.spent)
        store.save_usage(usage)
        if spec is None or client is None:
            budget = Budget(usage, settings, None, 0, 0)
            return Scheduler(launch.suite, store, ReplayTransport(), budget, Scrubber())
        typical = self.estimator.typical(launch.plan.sizes)
        scrub = Scrubber(run_redactor(settings, spec))
        most_output = most_output_tokens(spec.max_tokens, client.facts.sent)
        typical_usd = (typical.cost_usd or 0) / (typical.requests or 1)
        budget = Budget(usage, settings, self.estimator.price, most_output, typical_usd)
        if typical.cost_usd is not None:
            estimate = (typical.cost_usd, budget.worst_case(Prompt("")))
            self.run.record = self.run.record.replace(estimate_usd=estimate)
        for bill in store.bills() if settings.max_cost is not None else ():
            budget.learn(*bill)
        transport: Transport
        if settings.batch:
            transport = BatchTransport(cast(BatchClient, client), spec, BatchStore(store), scrub)
        else:
            transport = _live(client, spec, settings, workers)
        objection, uncounted = self.run.rules.objection, _uncounted(spec, self.run)
        scheduler = Scheduler(launch.suite, store, transport, budget, scrub, objection, uncounted)
        for name in self._judges:
            scheduler.employ(self._judges_scheduler(name, launch, usage, scrub))
        return scheduler

    def _judges_scheduler(
        self, name: str, launch: Launch, usage: Usage, scrub: Scrubber
    ) -> Scheduler:
        """The run's flags are for the model under test, so a judge is never asked in a batch."""
        (spec, client), store = self._judges[name], self.run.store.for_judge(name)
        most_output = most_output_tokens(spec.max_tokens, client.facts.sent)
        budget = Budget(usage, launch.plan.settings, price_of(spec), most_output, 0)
        return Scheduler(launch.suite, store, _live(client, spec, Settings()), budget, scrub)


def _connected(judge: ModelSpec) -> Client:
    say_if_loading(judge)
    try:
        if lacking := {*(parameters_of(judge, only_required=True) or ())} - {"question", "system"}:
            raise SetupError(
                f"It wants {min(lacking)!r}, and a judge gets only question and system."
            )
        return connect(judge)
    except SetupError as error:
        raise SetupError(of_a_judge(f"The judge {judge.name} cannot be asked. {error}")) from None


def _live(client: Client, spec: ModelSpec, settings: Settings, workers: int = 1) -> LiveTransport:
    batches = client.facts.preferred_concurrency
    pacer = Pacer(
        settings.concurrency or batches or CONCURRENCY_A_WORKER * workers,
        gentle=batches is None,
        per_minute=spec.options.requests_per_minute or settings.requests_per_minute,
    )
    return LiveTransport(client, spec, pacer)


def _ungraded(run: StoredRun) -> Iterator[tuple[tuple[Case, int], KeptReply]]:
    """Yield the replies that the baseline kept to the rows which the run is compared on."""
    for case, found in (run.assess().baseline or {}).items():
        for number in members(found.having[Outcome.ERROR]):
            repeat, row = divmod(number, len(found.items))
            if kept := run.plan.kept_replies.get((case.task, found.items[row].key, repeat)):
                yield (case, number), kept


def _check_sendable(launch: Launch, facts: ModelFacts) -> None:
    for name in launch.plan.selected.keys() & launch.suite.datasets.keys():
        for feature in facts.cannot_send.keys() & {*launch.suite.datasets[name].frame.features}:
            raise SetupError(f"[datasets.{name}] cannot be asked. {facts.cannot_send[feature]}")


def _uncounted(spec: ModelSpec, run: StoredRun) -> UncountedReplies:
    """Only over HTTP can a proxy answer in the model's place."""
    old, counts = run.plan.baseline, run.store.were_counted()
    cases = old.cases if old and old.model.id == run.plan.model.id else []
    return UncountedReplies(
        expects_counts=True in counts or any(case.input_tokens for case in cases),
        are_trusted=counts == {False} or spec.provider in (Provider.OWN, Provider.HF),
    )


def _open_run(launch: Launch, cleanup: ExitStack) -> StoredRun:
    if launch.in_place:
        run = cleanup.enter_context(StoredRun.open(launch.folder, writes=True, thorough=False))
        run.plan, run.record = launch.plan, launch.record
        return run
    run = cleanup.enter_context(StoredRun.create(launch.folder, launch.plan, launch.record))
    if launch.earlier is not None:
        with StoredRun.open(launch.earlier.folder, thorough=False) as earlier:
            run.store.absorb(earlier.store)
    return run


def _unsendable(suite: Suite, facts: ModelFacts) -> dict[str, str]:
    return {
        name: facts.cannot_send[feature]
        for name, task in suite.tasks.items()
        for feature in prompt_for(task, "", suite.style).features
        if feature in facts.cannot_send
    }


def _training(spec: ModelSpec) -> Training | None:
    # It only annotates reports, so a record that cannot be read is no reason to stop a run.
    with suppress(SetupError):
        return read_record(Path(spec.id)) if spec.provider is Provider.HF else None
    return None
