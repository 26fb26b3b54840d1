"""The readers of other tools' logs agree with the figures that those tools report."""

import json
import math
from collections import Counter
from pathlib import Path
from statistics import fmean

import pytest

from model_fixtures.errors import SetupError
from symgate.logs import _json, inspect_ai, lm_eval, promptfoo
from symgate.logs.inspect_ai import zipfile

LOGS = Path(__file__).parent / "logs"
INSPECT = LOGS / "inspect"
PROMPTFOO = LOGS / "promptfoo"
HEADER = {"version": 2, "status": "success", "eval": {"task": "sums", "model": "steady"}}
SAMPLE = {"id": 1, "input": "What is 1 plus 1?", "target": "2"}


def lm_eval_samples(run):
    return next((LOGS / "lm_eval" / run).glob("samples_*.jsonl"))


def entries(reader, path):
    return list(reader.read(path).entries())


def values(found, metric):
    return [entry.scores[metric] for entry in found if metric in entry.scores]


def loaded(path):
    return json.loads(path.read_text())


def written(tmp_path, content):
    path = tmp_path / "log.json"
    path.write_text(json.dumps(content))
    return path


def archive(tmp_path, sample, compression=zipfile.ZIP_ZSTANDARD):
    path = tmp_path / "log.eval"
    with zipfile.ZipFile(path, "w", compression) as file:
        file.writestr("header.json", json.dumps(HEADER))
        file.writestr("samples/1_epoch_1.json", json.dumps(sample))
    return path


@pytest.mark.parametrize("name", ["steady.eval", "worse.eval", "older.eval", "steady.json"])
def test_inspect_means_equal_its_own(name):
    path = INSPECT / name
    if path.suffix == ".json":
        header = loaded(path)
    else:
        with zipfile.ZipFile(path) as file:
            header = json.loads(file.read("header.json"))
    theirs = header["results"]
    found = entries(inspect_ai, path)

    assert inspect_ai.read(path).unfinished is None
    assert len(found) == theirs["total_samples"]
    assert sum(entry.error is None for entry in found) == theirs["completed_samples"] < len(found)
    assert len(theirs["scores"]) == 3
    for score in theirs["scores"]:
        metric = "match" if score["name"] == "match" else f"form/{score['name']}"
        figure = score["metrics"].get("accuracy") or score["metrics"]["mean"]
        assert fmean(values(found, metric)) == pytest.approx(figure["value"])


@pytest.mark.parametrize("run", ["steady", "worse", "older"])
def test_lm_eval_means_equal_its_own_for_each_filter(run):
    path = lm_eval_samples(run)
    theirs = loaded(next(path.parent.glob("results_*.json")))
    figures = theirs["results"]["sums"]
    found = entries(lm_eval, path)

    assert {(entry.model, entry.dataset) for entry in found} == {(theirs["model_name"], "sums")}
    assert fmean(values(found, "exact_match")) == figures["exact_match,none"]
    assert fmean(values(found, "exact_match,number")) == figures["exact_match,number"]
    assert list(found[0].scores) == ["exact_match", "bleu"]
    assert isinstance(found[0].scores["bleu"], list)


@pytest.mark.parametrize("name", ["steady", "worse", "grid", "newer"])
def test_promptfoo_counts_equal_its_own_for_each_model_and_prompt(name):
    path = PROMPTFOO / f"{name}.json"
    log = promptfoo.read(path)

    assert (log.usual_metric, log.unfinished) == ("success", None)
    for column in loaded(path)["results"]["prompts"]:
        label = column["label"] if name == "grid" else None
        found = [e for e in log.entries() if (e.model, e.label) == (column["provider"], label)]
        theirs = column["metrics"]
        assert values(found, "success").count(True) == theirs["testPassCount"] > 0
        assert values(found, "success").count(False) == theirs["testFailCount"]
        assert sum(entry.error is not None for entry in found) == theirs["testErrorCount"]
        assert sum(values(found, "score")) == theirs["score"]
        for metric, total in theirs["namedScores"].items():
            assert sum(values(found, metric)) == total


@pytest.mark.parametrize(
    ("reader", "old", "new"),
    [
        (inspect_ai, INSPECT / "steady.eval", INSPECT / "worse.eval"),
        (lm_eval, lm_eval_samples("steady"), lm_eval_samples("worse")),
        (promptfoo, PROMPTFOO / "steady.json", PROMPTFOO / "worse.json"),
    ],
)
def test_an_edited_prompt_keeps_the_rows_and_their_answers(reader, old, new):
    before, after = (Counter((e.row, e.answer) for e in entries(reader, p)) for p in (old, new))
    assert before == after
    assert list(before.values()) == [2] * 12


@pytest.mark.parametrize(
    ("reader", "one", "other"),
    [
        (inspect_ai, INSPECT / "older.eval", INSPECT / "steady.eval"),
        (lm_eval, lm_eval_samples("older"), lm_eval_samples("steady")),
        (promptfoo, PROMPTFOO / "newer.json", PROMPTFOO / "steady.json"),
    ],
)
def test_rows_pair_across_versions_of_a_tool(reader, one, other):
    some, every = ({(e.row, e.answer) for e in entries(reader, path)} for path in (one, other))
    assert some <= every


@pytest.mark.parametrize(
    ("reader", "path"),
    [(inspect_ai, INSPECT / "steady.eval"), (promptfoo, PROMPTFOO / "steady.json")],
)
def test_a_failed_request_is_an_error_and_has_no_score(reader, path):
    failed = [entry for entry in entries(reader, path) if entry.error]
    assert [(entry.answer, entry.scores) for entry in failed] == [("58", {})] * 2


@pytest.mark.parametrize(
    ("reader", "path", "sign"),
    [
        (inspect_ai, INSPECT / "failed.eval", "'error'"),
        (inspect_ai, INSPECT / "killed.eval", "'started'"),
        (promptfoo, PROMPTFOO / "interrupted.json", "no duration"),
    ],
)
def test_an_unfinished_run_says_so_and_gives_what_it_has(reader, path, sign):
    assert sign in reader.read(path).unfinished
    assert entries(reader, path)


def test_inspect_samples_in_chunks_read_as_whole_ones_do():
    assert entries(inspect_ai, INSPECT / "chunked.eval") == entries(
        inspect_ai, INSPECT / "failed.eval"
    )


def test_inspect_values_attachments_choices_and_cache(tmp_path):
    given = ["C", "P", "I", "N", "Yes", "no", "0.25", True, 0.75, "B", None]
    sample = {
        "id": "a",
        "input": [{"content": [{"type": "text", "text": "attachment://k"}, {"type": "image"}]}],
        "attachments": {"k": "Which is even?"},
        "choices": ["three", "four"],
        "target": "B",
        "events": [{"event": "model", "model": "steady", "cache": "read"}],
        "scores": {"each": {"value": dict(enumerate(given))}, "none": {"value": math.nan}},
    }
    [entry] = entries(inspect_ai, archive(tmp_path, sample))
    assert [*entry.scores.values()] == [1, 0.5, 0, 0, 1, 0, 0.25, True, 0.75, "B", None, None]
    assert (entry.question, entry.answer, entry.is_cached) == ("Which is even?", "four", True)


def test_lm_eval_without_results_names_the_folder_and_keeps_filters_apart(tmp_path):
    path = tmp_path / "samples_my_task_2026-01-02T03-04-05.jsonl"
    path.write_text(lm_eval_samples("older").read_text())
    found = entries(lm_eval, path)

    assert (found[0].model, found[0].dataset) == (tmp_path.name, "my_task")
    assert len(values(found, "exact_match")) == len(values(found, "exact_match,filter-2")) == 11


def test_lm_eval_does_not_pair_another_document_of_the_same_number(tmp_path):
    path = tmp_path / "samples_sums.jsonl"
    path.write_text(lm_eval_samples("steady").read_text().replace("plus", "minus"))
    rows = {entry.row for entry in entries(lm_eval, lm_eval_samples("steady"))}
    assert rows.isdisjoint(entry.row for entry in entries(lm_eval, path))


def test_promptfoo_marks_cached_replies():
    assert all(entry.is_cached for entry in entries(promptfoo, PROMPTFOO / "grid.json"))
    assert not any(entry.is_cached for entry in entries(promptfoo, PROMPTFOO / "steady.json"))


def test_promptfoo_providers_of_one_name_are_not_taken_for_repeats(tmp_path):
    text = (PROMPTFOO / "grid.json").read_text().replace("chat:worse", "chat:steady")
    found = entries(promptfoo, written(tmp_path, json.loads(text)))
    assert len({(entry.label, entry.row) for entry in found}) == len(found)


def test_promptfoo_failed_grader_and_time_limit_are_no_misses(tmp_path):
    content = loaded(PROMPTFOO / "grid.json")
    first, second, *_ = content["results"]["results"]
    first["gradingResult"]["componentResults"][0]["metadata"] = {"graderError": True}
    second.update(failureReason=2, error="Evaluation exceeded max duration of 4000ms")
    log = promptfoo.read(written(tmp_path, content))

    assert "time limit" in log.unfinished
    assert [entry.scores for entry in log.entries() if entry.error] == [{}, {}]


def test_promptfoo_without_failure_reasons_still_tells_errors_from_misses(tmp_path):
    content = loaded(PROMPTFOO / "steady.json")
    for result in content["results"]["results"]:
        del result["failureReason"], result["testCase"]
    found = entries(promptfoo, written(tmp_path, content))
    assert sum(bool(entry.error) for entry in found) == content["results"]["stats"]["errors"]


def test_promptfoo_with_stripped_vars_is_refused(tmp_path):
    content = loaded(PROMPTFOO / "grid.json")
    for result in content["results"]["results"]:
        del result["vars"], result["testCase"]["vars"]
    with pytest.raises(SetupError, match="PROMPTFOO_STRIP_TEST_VARS"):
        promptfoo.read(written(tmp_path, content))


@pytest.mark.parametrize(
    ("reader", "content", "words"),
    [
        (inspect_ai, {**HEADER, "version": 3}, "version 3 of Inspect's log format"),
        (inspect_ai, {**HEADER, "samples": [{**SAMPLE, "scores": 1}]}, "sample 1: scores: .* dict"),
        (inspect_ai, {**HEADER, "eval": {}}, "eval.task is missing"),
        (lm_eval, [{"doc_id": 0}], "up to version 0.4.2"),
        (lm_eval, {"doc_id": "first"}, "line 1: doc_id: .* integer"),
        (promptfoo, {"results": {"version": 4}}, "version 4 of promptfoo's format"),
        (promptfoo, {"version": 1, "results": []}, "version 1 of promptfoo's format"),
        (promptfoo, {"results": {"results": [{}]}}, "results.results.0.provider is missing"),
    ],
)
def test_other_versions_and_wrong_shapes_are_refused_by_name(tmp_path, reader, content, words):
    with pytest.raises(SetupError, match=f"log.json.*{words}"):
        entries(reader, written(tmp_path, content))


@pytest.mark.parametrize("reader", [inspect_ai, lm_eval, promptfoo])
@pytest.mark.parametrize(
    "data",
    [None, b'{"a": "cut', b"\xff\xfe{", b"7", b"PK\x03\x04", b'{"a":' * 10**5, b"9" * 5000],
    ids=["missing", "cut", "utf-16", "number", "archive", "deep", "long"],
)
def test_a_bad_file_is_a_setup_error(tmp_path, reader, data):
    path = tmp_path / "bad"
    if data:
        path.write_bytes(data)
    with pytest.raises(SetupError, match="bad"):
        entries(reader, path)


@pytest.mark.parametrize("compression", [zipfile.ZIP_ZSTANDARD, zipfile.ZIP_DEFLATED])
def test_an_archive_damaged_at_any_byte_reads_or_is_a_setup_error(tmp_path, compression):
    path = archive(tmp_path, SAMPLE, compression)
    data = path.read_bytes()
    refused = 0
    for index, byte in enumerate(data):
        path.write_bytes(data[:index] + bytes([byte ^ 0xFF]) + data[index + 1 :])
        try:
            entries(inspect_ai, path)
        except SetupError:
            refused += 1
    assert refused > len(data) / 2


@pytest.mark.parametrize(
    ("limit", "words"), [("MOST_BYTES", "unpacks to"), ("MOST_ENTRY_BYTES", "1_epoch_1.json")]
)
def test_what_an_archive_unpacks_to_is_limited(tmp_path, monkeypatch, limit, words):
    path = archive(tmp_path, {**SAMPLE, "input": "a" * 200_000})
    monkeypatch.setattr(inspect_ai, limit, 100_000)
    with pytest.raises(SetupError, match=f"{words} is over the limit of 0.1 MB"):
        entries(inspect_ai, path)


@pytest.mark.parametrize(
    ("limit", "reader", "path"),
    [
        ("MOST_BYTES", lm_eval, lm_eval_samples("steady")),
        ("MOST_ENTRY_BYTES", lm_eval, lm_eval_samples("steady")),
        ("MOST_DOCUMENT_BYTES", inspect_ai, INSPECT / "steady.json"),
        ("MOST_DOCUMENT_BYTES", promptfoo, PROMPTFOO / "steady.json"),
    ],
)
def test_files_and_lines_are_limited(monkeypatch, limit, reader, path):
    monkeypatch.setattr(_json, limit, 100)
    with pytest.raises(SetupError, match="over the limit"):
        entries(reader, path)


def test_a_line_over_the_limit_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(_json, "MOST_ENTRY_BYTES", 100)
    (path := tmp_path / "log.jsonl").write_text("{}\n\n" + json.dumps({"a": "x" * 100}))
    with pytest.raises(SetupError, match="line 3 is over the limit"):
        [*_json.lines(path)]


def test_lines_pass_over_a_bom_and_blank_lines_and_come_before_a_later_fault(tmp_path):
    path = tmp_path / "rows.jsonl"
    path.write_bytes(b'\xef\xbb\xbf{"a": 1}\r\n\r\n{"a": 2}\r\n{"a"')
    found = _json.lines(path)

    assert [next(found), next(found)] == [("line 1", {"a": 1}), ("line 3", {"a": 2})]
    with pytest.raises(SetupError, match="line 4 is not JSON"):
        next(found)


def test_top_keys_are_only_those_of_the_top_level(tmp_path):
    content = {"a": {"b": '}" "c":'}, "d": ["e"], "long": "{" * 100_000}
    assert _json.top_keys(written(tmp_path, content)) == {"a", "d", "long"}
    assert _json.top_keys(written(tmp_path, [content])) == set()
    assert "eval" in _json.top_keys(INSPECT / "steady.json")
    assert "evalId" in _json.top_keys(PROMPTFOO / "steady.json")
