"""The one assessment of a run. Every command and benchmark takes its decisions from here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from symgate.gate.blame import Blame, blame_for
from symgate.gate.broken_rows import Suspect
from symgate.gate.ending import Ending, Halt, Reason, RunVerdict, why_incomplete
from symgate.gate.looks import sample_of
from symgate.gate.observations import Observations
from symgate.gate.pieces import Pieces
from symgate.gate.power import detectable_drops
from symgate.gate.problem_sets import Problems, ProblemSet, Sample, first, in_rounds, problems_in
from symgate.gate.rates import Rates, evenly_replied, rates_of
from symgate.gate.rules import Rules
from symgate.gate.saturation import Saturation, saturation_of
from symgate.gate.scopes import Scope
from symgate.gate.sign_verdicts import SignVerdict, judge_sign
from symgate.gate.signs import CaseReadings
from symgate.gate.standing import Standing, standing_in
from symgate.gate.tests import GateTest, build_tests, comparison_of
from symgate.gate.verdict import Status, Verdict, judge
from symgate.tasks.task import Case

_SUGGESTIVE = 0.05


def assess(
    rules: Rules,
    baseline: Observations | None,
    observations: Observations,
    ending: Ending | None = None,
) -> "Assessment":
    """Pair both sides with the rules' items by key. With no observations, this plans a run."""
    before = None if baseline is None else baseline.in_order_of(rules.items, rules.repeats)
    now = observations.in_order_of(rules.items, rules.repeats)
    if rules.has_finished:
        absent = {
            case: in_rounds(now[case].asked & first(rows), rows, rules.repeats[case.task])
            & ~now[case].asked
            for case, rows in rules.grouping.rows.items()
        }
        rules = replace(rules, absent=absent)
    return Assessment(rules, before, now, ending or Ending())


def side_by_side(candidates: Sequence["Assessment"]) -> list["Assessment"]:
    """Assess runs against one baseline on the items that all of them have, under one alpha."""
    listed = (
        {(c.task, item) for c, own in a.rules.items.items() for item in own} for a in candidates
    )
    common, alpha = set.intersection(*listed), min(each.rules.alpha for each in candidates)
    assessments = []
    for each in candidates:
        items = {
            case: tuple(item for item in own if (case.task, item) in common)
            for case, own in each.rules.items.items()
        }
        rules = replace(each.rules, items=items, alpha=alpha, candidates=len(candidates))
        observations = Observations() if each.objection else each.observations
        assessments.append(assess(rules, each.baseline, observations))
    return assessments


@dataclass(frozen=True)
class Assessment:
    """Each decision is worked out when it is first read."""

    rules: Rules
    baseline: Observations | None
    observations: Observations
    ending: Ending

    @cached_property
    def planned_tests(self) -> list[GateTest]:
        return build_tests(self.rules, self.baseline)

    @property
    def may_need_full_sample(self) -> bool:
        rules = self.rules
        is_held = any(rules.holds_to_signs(case.task) for case in rules.items)
        return bool(rules.signs) and rules.early_stop and is_held

    @cached_property
    def needs_full_sample(self) -> bool:
        """A sign of change turns early stopping off.

        That is decided once, on all that the tests need with it on, so the order of arrival does
        not matter. The full sample then has the last word on the signs too.
        """
        if not (self.may_need_full_sample and self.rules.scopes):
            return False
        sample = sample_of(self.planned_tests, self.observations)
        is_complete = self.observations.has_all(problems_in(sample))
        return is_complete and any(sign.is_change for sign in self._signs_in(sample))

    @cached_property
    def tests(self) -> list[GateTest]:
        if self.needs_full_sample:
            return [test.in_full() for test in self.planned_tests]
        return self.planned_tests

    @cached_property
    def sample(self) -> Sample:
        """The verdicts rest on these problems. Other replies only happened to arrive quickly."""
        return sample_of(self.tests, self.observations)

    @cached_property
    def verdicts(self) -> dict[Scope, Verdict]:
        if not self.rules.scopes:
            return {}
        verdicts = {test.scope: judge(test, self.observations) for test in self.tests}
        for scope in verdicts.keys() & self.ending.crashed.keys():
            verdicts[scope] = replace(verdicts[scope], status=Status.ERROR, causes=())
        return verdicts

    @cached_property
    def findings(self) -> list[Verdict]:
        """List the failed tests, but for those that only repeat a narrower one."""
        failed = {s: found for s, found in self.verdicts.items() if found.status is Status.FAILED}
        return [verdict for verdict in failed.values() if verdict.same_as not in failed]

    @property
    def broken_rows(self) -> list[Suspect]:
        found = (verdict.suspects for verdict in self.verdicts.values() if verdict.suspects)
        return [row for suspects in found for row in suspects.broken]

    @property
    def inconclusive(self) -> list[Verdict]:
        """Find the data sets, or else the suite, that pass and yet seem to have lost something."""
        broken = {found.test.scope.task for found in self.findings if found.test.rows}
        doubtful = [
            verdict
            for scope, verdict in self.verdicts.items()
            if scope.pooled
            and verdict.status is Status.PASSED
            and verdict.p_value is not None
            and verdict.p_value < _SUGGESTIVE
            and (verdict.rates.drop or 0) > self.rules.tolerance
        ]
        of_sets = [verdict for verdict in doubtful if verdict.test.scope.task in self.rules.groups]
        found = of_sets or [verdict for verdict in doubtful if verdict.test.scope.task is None]
        return [verdict for verdict in found if verdict.test.scope.task not in broken]

    def evenly_replied(self, case: Case) -> ProblemSet:
        pieces = Pieces({case: first(self.rules.sizes[case])}, self.rules.grouping)
        return evenly_replied(pieces, self.observations, case)

    @cached_property
    def detectable_drops(self) -> dict[Scope, float | None]:
        return detectable_drops(list(self.verdicts.values()), self.observations)

    @cached_property
    def signs(self) -> list[SignVerdict]:
        return self._signs_in(self.sample) if self.rules.signs else []

    @cached_property
    def objection(self) -> str | None:
        """Say why the replies are not those of the model that was asked for."""
        readings = (found.reading for found in self.observations.each() if found.reading)
        names = sorted({name for reading in readings for name in reading.served_models})
        return next(filter(None, map(self.rules.objection, names)), None)

    @cached_property
    def halt(self) -> Halt | None:
        """Find what kept some test from a verdict, if anything did."""
        if self.objection:
            return Halt(Reason.RETIRED, self.objection)
        if self.ending.broken or Status.ERROR not in self._statuses:
            return self.ending.broken
        # Beyond the full sample lie the rows that were asked again.
        sample, sizes = self.sample, self.rules.sizes
        needed = self.observations.only({c: first(n) | ~first(sizes[c]) for c, n in sample.items()})
        errors = [*needed.errors(), *(self.baseline.errors() if self.baseline else ())]
        return why_incomplete(self.ending, errors, has_failed=self._has_failed)

    @property
    def verdict(self) -> RunVerdict:
        if self._has_failed and not self.objection:
            return "fail"
        return "error" if self.halt else "pass"

    @cached_property
    def whole(self) -> GateTest:
        """Pool every case, for the overall rates and the standing. It is no pytest test.

        Each candidate can be misjudged in two directions, and alpha is shared among them all.
        """
        rules = self.rules
        sizes = {case: size for case, size in rules.sizes.items() if size}
        comparison = comparison_of(sizes, rules, self.baseline, rules.alpha / 2 / rules.candidates)
        return GateTest(Scope(), sizes, comparison, None, rules.early_stop, rules.grouping)

    @cached_property
    def overall(self) -> Rates:
        test = self.whole if self.rules.scopes else GateTest(Scope(), {})
        return rates_of(test, self.observations)

    @cached_property
    def standing(self) -> Standing:
        """No run is called better where another grader may be what made the difference."""
        standing, changes = standing_in(self.whole, self.observations), self.rules.changes
        is_regraded = changes.graders or changes.grader_version
        if self.objection or (standing is Standing.BETTER and is_regraded):
            return Standing.UNCLEAR
        return standing

    @property
    def is_better(self) -> bool:
        has_risen = self.verdict == "pass" and (self.overall.drop or 0) < 0
        return has_risen and self.standing is Standing.BETTER

    @property
    def blame(self) -> Blame | None:
        if not self.findings:
            return None
        has_moved = any(sign.is_change for sign in self.signs)
        return blame_for(self.findings, self.rules.changes, has_moved=has_moved)

    @property
    def saturation(self) -> Saturation | None:
        """The baseline decides what a gate can see. A run that falls under it is only red."""
        cases = {}
        for scope, verdict in self.verdicts.items():
            if scope.task in self.rules.searchable and not scope.pooled:
                comparison = verdict.test.comparison
                rate = comparison.baseline_score if comparison else verdict.rates.score
                if rate is None:
                    return None
                cases[scope.case] = rate, verdict.test.size
        return saturation_of(cases, self.rules.alpha)

    @cached_property
    def distinct_pairs(self) -> Problems:
        """Take the problems that the baseline has too, with each piece of evidence only once."""
        comparison = self.whole.comparison
        return comparison.paired.one_of_each(comparison.paired.problems) if comparison else {}

    def readings_in(self, sample: Sample) -> dict[Case, CaseReadings]:
        cases = {}
        for case, distinct in self.distinct_pairs.items():
            assert self.baseline is not None
            before = self.baseline[case].readings(distinct | ~first(len(self.rules.items[case])))
            after = self.observations[case].readings(distinct & first(sample.get(case, 0)))
            if paired := {number: reading for number, reading in after.items() if number in before}:
                cases[case] = CaseReadings(before, paired)
        return cases

    @cached_property
    def _statuses(self) -> set[str]:
        statuses = {verdict.status for verdict in self.verdicts.values()}
        statuses |= {sign.status for sign in self.signs}
        return {*statuses, *(test.status for test in self.ending.other_tests)}

    @property
    def _has_failed(self) -> bool:
        return Status.FAILED in self._statuses

    def _signs_in(self, sample: Sample) -> list[SignVerdict]:
        readings = self.readings_in(sample)
        missing = sum(sample.values()) - self.observations.replies(sample)
        return [judge_sign(sign, self.rules, readings, missing) for sign in self.rules.signs]
