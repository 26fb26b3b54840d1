"""Read what `promptfoo eval -o results.json` writes. A test that ran again is a repeat."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from model_fixtures.errors import SetupError
from symgate.files import short
from symgate.json_text import in_shape
from symgate.logs._json import COPY_AGAIN, as_text, document
from symgate.logs.log import Entry, Log

_FORMATS = (2, 3)
_ERROR = 2
"""This `failureReason` is a failed request, whereas 1 is a failed assertion."""
_RECORDS_DURATION = (0, 121, 20)
"""This is the oldest version that was seen to record how long a finished run took."""
_NAME_LENGTH = 80


class _Camel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class _Assertion(_Camel):
    type: str = ""
    value: Any = None
    nested: list["_Assertion"] = Field(default_factory=list, alias="assert")


class _Test(_Camel):
    description: str | None = None
    vars: dict[str, Any] | None = None
    assertions: list[_Assertion] = Field(default_factory=list, alias="assert")


class _TestProvider(_Camel):
    id: str
    label: str | None = None


class _TestPrompt(_Camel):
    raw: Any = None
    label: str = ""


class _TokenUsage(_Camel):
    prompt: int | None = None
    completion: int | None = None


class _Response(_Camel):
    output: Any = None
    cached: bool | None = None
    token_usage: _TokenUsage | None = None


class _Grading(_Camel):
    reason: Any = None
    assertion: _Assertion | None = None
    metadata: dict[str, Any] | None = None
    component_results: list["_Grading"] | None = None


class _TestResult(_Camel):
    provider: _TestProvider
    prompt: _TestPrompt
    prompt_idx: int | None = None
    test_case: _Test | None = None
    vars: dict[str, Any] | None = None
    response: _Response | None = None
    grading_result: _Grading | None = None
    success: bool
    score: float | None = None
    named_scores: dict[str, Any] | None = None
    failure_reason: int | None = None
    error: str | None = None

    @property
    def model(self) -> str:
        return self.provider.label or self.provider.id


class _EvalSummary(_Camel):
    timestamp: datetime | None = None
    results: list[_TestResult]
    stats: dict[str, Any] = Field(default_factory=dict)


class _File(_Camel):
    results: _EvalSummary
    vars: list[str] | None = None
    metadata: dict[str, Any] | None = None


def read(path: Path) -> Log:
    file = _file(path)
    results = file.results.results
    if file.vars and results and not any(_vars(result) for result in results):
        raise SetupError(
            f"{short(path)} has had its tests' vars stripped, so its rows cannot be told apart. "
            "Run promptfoo without PROMPTFOO_STRIP_TEST_VARS."
        )
    labels = _labels(results)

    def entries() -> Iterator[Entry]:
        for result in results:
            yield _entry(result, labels.get((result.model, result.prompt_idx, result.prompt.label)))

    return Log(entries, _unfinished(file), "success", file.results.timestamp)


def _file(path: Path) -> _File:
    content = document(path)
    summary = content.get("results")
    version = (summary if isinstance(summary, dict) else content).get("version")
    if isinstance(version, int) and version not in _FORMATS:
        raise SetupError(
            f"{short(path)} is in version {version} of promptfoo's format, and symgate reads "
            "versions 2 and 3. Upgrade the older of the two tools."
        )
    return in_shape(_File, content, short(path), COPY_AGAIN)


def _unfinished(file: _File) -> str | None:
    for result in file.results.results:
        if (result.error or "").startswith("Evaluation exceeded max duration"):
            return "promptfoo stopped the run at its time limit."
    version = re.findall(r"\d{1,9}", as_text((file.metadata or {}).get("promptfooVersion")))
    records_duration = tuple(int(part) for part in version) >= _RECORDS_DURATION
    if records_duration and "durationMs" not in file.results.stats:
        return "promptfoo recorded no duration for the run, which it does once a run has ended."
    return None


def _labels(results: list[_TestResult]) -> dict[tuple[str, int | None, str], str]:
    """Label the prompts of each model that has several, and number those of the same name."""
    prompts = defaultdict(set)
    for result in results:
        prompts[result.model].add((result.prompt_idx, result.prompt.label))
    labels = {}
    for model, found in prompts.items():
        if len(found) == 1:
            continue
        seen: Counter[str] = Counter()
        for index, label in sorted(found, key=lambda prompt: prompt[0] or 0):
            seen[label] += 1
            labels[model, index, label] = label if seen[label] == 1 else f"{label} #{seen[label]}"
    return labels


def _entry(result: _TestResult, label: str | None) -> Entry:
    test = result.test_case or _Test()
    variables = _vars(result)
    assertions = list(_leaves(_assertions(result)))
    key = [test.description, variables, [(each.type, each.value) for each in assertions]]
    name = test.description or ", ".join(as_text(value) for value in variables.values())
    response = result.response or _Response()
    usage = response.token_usage or _TokenUsage()
    error = _error(result)
    scores = {**(result.named_scores or {}), "success": result.success, "score": result.score}
    return Entry(
        model=result.model,
        dataset="promptfoo",
        row=hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:16],
        scores={} if error else scores,
        error=error,
        answer=" | ".join(as_text(each.value) for each in assertions if each.value is not None),
        question=as_text(result.prompt.raw),
        reply=as_text(response.output),
        name=name[:_NAME_LENGTH],
        label=label,
        is_cached=bool(response.cached),
        input_tokens=usage.prompt,
        output_tokens=usage.completion,
    )


def _vars(result: _TestResult) -> dict[str, Any]:
    """Return the test's own variables, without those that promptfoo adds anew in each run."""
    variables = (result.test_case and result.test_case.vars) or result.vars or {}
    return {
        name: value
        for name, value in variables.items()
        if not name.startswith("__") and name not in ("_conversation", "sessionId")
    }


def _assertions(result: _TestResult) -> list[_Assertion]:
    if result.test_case:
        return result.test_case.assertions
    # Older files have no `testCase`, and show an assertion only with its result.
    return [grading.assertion for grading in _gradings(result) if grading.assertion]


def _leaves(assertions: list[_Assertion]) -> Iterator[_Assertion]:
    for assertion in assertions:
        if assertion.nested:
            yield from _leaves(assertion.nested)
        else:
            yield assertion


def _gradings(result: _TestResult) -> list[_Grading]:
    return (result.grading_result and result.grading_result.component_results) or []


def _error(result: _TestResult) -> str | None:
    if result.failure_reason == _ERROR:
        return result.error or "promptfoo recorded an error."
    # Older files give no reason, and have graded nothing where the request failed.
    if not result.failure_reason and result.error and not result.grading_result:
        return result.error
    for grading in _gradings(result):
        if grading.metadata and grading.metadata.get("graderError"):
            return f"The grader failed: {as_text(grading.reason)}"
    return None
