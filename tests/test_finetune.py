"""`symgate finetune export` and `symgate finetune train`."""

import json
import sys
from collections import Counter

import pytest

from model_fixtures.errors import SetupError
from model_fixtures.messages import Prompt, Stop
from symgate import extract_answer
from symgate.cli._app import finetune
from symgate.finetune.examples import Example, read_examples
from symgate.finetune.training import local_source
from symgate.machines.automaton import Automaton
from symgate.store.training import FILE_NAME, TrainingSchedule
from symgate.tasks.catalogue import TASKS
from symgate.tasks.task import PromptStyle, problems, system_prompt
from tests.project import printed_by
from tests.tiny_models import CHAT_TEMPLATE, ask_all, local_client, save_tiny_model

pytestmark = pytest.mark.slow

SMALL = ("--task", "sum_of_sequence", "--levels", "2,3", "--train", 4, "--validation", 2)


def run(*arguments):
    return printed_by(finetune, *arguments)


def export(folder, *arguments):
    run("export", "-o", folder, *arguments)
    return read_examples(folder / "train.jsonl"), read_examples(folder / "validation.jsonl")


def line(question, reply):
    turns = [{"role": "user", "content": question}, {"role": "assistant", "content": reply}]
    return json.dumps({"messages": turns}, ensure_ascii=False)


def tuner(folder):
    from symgate.finetune._lora import Tuner

    return Tuner(
        str(folder), TrainingSchedule(epochs=1, batch_size=4, learning_rate=1e-3, rank=2, seed=0)
    )


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("base"))


@pytest.fixture
def data(tmp_path):
    export(tmp_path / "data", *SMALL)
    return tmp_path / "data"


def test_the_defaults_are_the_papers_splits(tmp_path):
    training, validation = export(tmp_path, "--reserve", 100)
    cases = [("sum_of_sequence", level) for level in (5, 10, 20, 50, 100)]
    cases += [("symbolic_counting", level) for level in (50, 100, 200, 500)]
    assert Counter((each.task, each.level) for each in training) == dict.fromkeys(cases, 300)
    assert Counter((each.task, each.level) for each in validation) == dict.fromkeys(cases, 50)


@pytest.mark.parametrize("seed", [0, 7])
def test_a_crowded_level_shares_nothing_with_the_suite_or_between_splits(tmp_path, seed):
    training, validation = export(
        tmp_path, "--task", "multiplication", "--levels", 2, "--seed", seed,
        "--reserve", 20, "--train", 50, "--validation", 11,
    )  # fmt: skip
    questions = {example.prompt.user for example in training + validation}
    questions |= {problem.question for problem in problems(TASKS["multiplication"], 2, seed, 20)}
    assert len(questions) == 81


def test_a_level_that_the_suite_uses_up_is_refused_and_nothing_is_written(tmp_path):
    with pytest.raises(SetupError, match=r"multiplication\[2\] has only 81 .* leaves 0"):
        export(tmp_path / "data", "--task", "multiplication", "--levels", 2)
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize("replies", ["bare", "steps"])
@pytest.mark.parametrize("style", PromptStyle)
def test_examples_have_the_suites_prompt_and_the_right_answer(tmp_path, name, replies, style):
    training, _ = export(
        tmp_path, "--task", name, "--levels", 6, "--replies", replies, "--prompt", style,
        "--reserve", 5, "--train", 5, "--validation", 0,
    )  # fmt: skip
    assert len(training) == 5
    for example in training:
        assert example.prompt.system == system_prompt(TASKS[name], style)
        assert extract_answer(example.reply) == extract_answer(Automaton().ask(example.prompt).text)
        assert ("\n" in example.reply) == (replies == "steps")


def test_export_replaces_files_only_when_told(data):
    before = (data / "train.jsonl").read_bytes()
    with pytest.raises(SetupError, match="--force"):
        export(data, *SMALL, "--seed", 1)
    assert (data / "train.jsonl").read_bytes() == before
    export(data, *SMALL, "--seed", 1, "--force")
    assert (data / "train.jsonl").read_bytes() != before
    export(data, *SMALL, "--force")
    assert (data / "train.jsonl").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--task", "multiplicaton"), "Did you mean 'multiplication'"),
        (("--levels", "5,x"), "--levels is"),
        (("--levels", ""), "--levels is"),
        (("--levels", "2"), "symbolic_counting takes levels 4 to"),
    ],
)
def test_bad_export_options(tmp_path, arguments, message):
    with pytest.raises(SetupError, match=message):
        export(tmp_path, *arguments)


def test_export_into_a_file_is_refused(data):
    with pytest.raises(SetupError, match="Cannot write"):
        export(data / "train.jsonl", *SMALL)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding, newline):
    path = tmp_path / "own.jsonl"
    text = "\n".join([line("é\u2028?", "1"), "", line("b", "2"), ""])
    path.write_text(text, encoding=encoding, newline=newline)
    read = [(example.prompt.user, example.reply) for example in read_examples(path)]
    assert read == [("é\u2028?", "1"), ("b", "2")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no example"),
        (b"\x81\xe9", "Save it as UTF-8"),
        (line("a", "1").encode() + b"\n{", "line 2 is not JSON"),
        (b'{"prompt": "a"}', "line 1: messages is missing"),
        (b'{"messages": []}', "line 1: messages: the roles must be"),
        (line("a", " ").encode(), "line 1: .*empty"),
    ],
)
def test_bad_jsonl_is_refused_before_the_model_is_loaded(tmp_path, content, message):
    (tmp_path / "train.jsonl").write_bytes(content)
    with pytest.raises(SetupError, match=message):
        run("train", "--model", tmp_path / "absent", "--data", tmp_path, "-o", tmp_path / "tuned")


def test_without_the_extra_the_message_names_it(data, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "peft", None)
    with pytest.raises(SetupError, match=r"needs peft.*symgate\[finetune\]"):
        run("train", "--model", tmp_path / "absent", "--data", data, "-o", tmp_path / "tuned")


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("smollm2-135m", "HuggingFaceTB/SmolLM2-135M-Instruct"),
        ("hf:org/name", "org/name"),
        ("org/name", "org/name"),
        ("./folder", "./folder"),
        ("hf:./folder", "./folder"),
    ],
)
def test_names_of_local_models(name, source):
    assert local_source(name) == source


@pytest.mark.parametrize(
    ("name", "message"),
    [("claude-3-haiku", "hosted"), ("smollm2-135", "Did you mean"), ("", "empty")],
)
def test_other_names_are_refused(name, message):
    with pytest.raises(SetupError, match=message):
        local_source(name)


@pytest.mark.parametrize("template", [CHAT_TEMPLATE, None], ids=["chat", "plain"])
def test_the_tuned_folder_loads_and_has_learnt_its_replies(tmp_path, template):
    untuned = save_tiny_model(tmp_path / "base", chat_template=template)
    path = tmp_path / "own.jsonl"
    path.write_text(f"{line('a', '41')}\n{line('bcd', '7')}\n")
    output = run(
        "train", "--model", untuned, "--data", path, "-o", tmp_path / "tuned",
        "--epochs", 60, "--learning-rate", 0.01,
    )  # fmt: skip
    assert "step 60/60" in output
    replies = ask_all(local_client(tmp_path / "tuned"), [Prompt("a"), Prompt("bcd")])
    assert [(r.text.strip(), r.stop) for r in replies] == [("41", Stop.DONE), ("7", Stop.DONE)]
    assert not (tmp_path / "tuned" / "adapter_config.json").exists()


def test_the_record_holds_every_level_that_the_model_has_seen(base, data, tmp_path):
    run("train", "--model", f"hf:{base}", "--data", data, "-o", tmp_path / "once", "--epochs", 3)
    record = json.loads((tmp_path / "once" / FILE_NAME).read_text())
    assert (record["format"], record["base"]) == (1, f"hf:{base}")
    assert record["trained"] == {"sum_of_sequence": [2, 3]}
    assert record["validation_loss"]["after"] < record["validation_loss"]["before"]

    export(data, *SMALL, "--levels", 5, "--force")
    run("train", "--model", tmp_path / "once", "--data", data, "-o", tmp_path / "twice")
    record = json.loads((tmp_path / "twice" / FILE_NAME).read_text())
    assert record["trained"] == {"sum_of_sequence": [2, 3, 5]}


@pytest.mark.parametrize("architecture", ["llama", "gpt2", "bloom"])
def test_the_loss_is_on_the_reply_only_whatever_the_padding(tmp_path, architecture):
    import torch
    from transformers import AutoModelForCausalLM

    subject = tuner(save_tiny_model(tmp_path, architecture))
    batch = [
        subject.encode(Example.model_validate_json(line(question, reply)))
        for question, reply in [("a", "12"), ("a longer one", "34")]
    ]
    assert [len(tokens.reply) for tokens in batch] == [3, 3]
    model = AutoModelForCausalLM.from_pretrained(tmp_path)
    alone = [
        model(
            input_ids=torch.tensor([tokens.prompt + tokens.reply]),
            labels=torch.tensor([[-100] * len(tokens.prompt) + tokens.reply]),
        ).loss.item()
        for tokens in batch
    ]
    assert subject.loss(batch) == pytest.approx(sum(alone) / 2, rel=1e-4)


def test_train_never_writes_over_a_folder(base, data):
    with pytest.raises(SetupError, match="exists already"):
        run("train", "--model", base, "--data", data, "-o", base)


def test_a_failed_tuning_leaves_nothing_behind(base, tmp_path):
    path = tmp_path / "own.jsonl"
    path.write_text(line("a" * 2000, "1"))
    with pytest.raises(SetupError, match="the model takes 1024"):
        run("train", "--model", base, "--data", path, "-o", tmp_path / "tuned")
    assert list(tmp_path.iterdir()) == [path]


def test_half_an_emoji_in_an_example_becomes_a_character_that_a_tokenizer_takes(tmp_path):
    (file := tmp_path / "train.jsonl").write_text(line("a?", "1").replace("?", r"\ud83d"))
    assert read_examples(file)[0].prompt.user == "a\ufffd"
