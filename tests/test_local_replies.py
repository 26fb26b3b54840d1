"""However it is batched, a reply is the one that `generate` gives for its prompt alone."""

import random

import pytest

from model_fixtures.messages import Prompt, Stop
from model_fixtures.options import LocalOptions
from tests.tiny_models import END, ask_all, local_client, save_tiny_model

pytestmark = pytest.mark.slow

# Several end tokens, so that random replies end at different times.
ENDS = [END, 9, 30, 50]
SYSTEMS = ["", "Add them up.", "Add them all up.", "Count the letters, please."]
_dice = random.Random(0)
PROMPTS = [
    Prompt("Q: " + "".join(_dice.choices("abc123 ", k=_dice.randint(1, 40))), SYSTEMS[i % 4])
    for i in range(12)
]
LONGROPE = {
    "rope_type": "longrope",
    "rope_theta": 10000.0,
    "factor": 2.0,
    "short_factor": [1.0] * 4,
    "long_factor": [4.0] * 4,
    "original_max_position_embeddings": 70,
}


@pytest.fixture(autouse=True)
def one_thread():
    """Models this small gain nothing from more, and lose much when the machine is busy."""
    from model_fixtures.local.threads import Threads

    with Threads().starting_with_one():
        yield


def generated_alone(folder, prompts, max_tokens=24):
    import transformers

    from model_fixtures.local.chat import ChatFormat

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    two_sided = transformers.AutoConfig.from_pretrained(folder).is_encoder_decoder
    auto = transformers.AutoModelForSeq2SeqLM if two_sided else transformers.AutoModelForCausalLM
    model = auto.from_pretrained(folder)
    ends = ENDS if model.generation_config.eos_token_id == ENDS else [END]
    expected = []
    for prompt in prompts:
        messages = [{"role": "system", "content": prompt.system}] if prompt.system else []
        messages.append({"role": "user", "content": prompt.user})
        inputs = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_tensors="pt"
        )
        length = inputs["input_ids"].shape[1]
        tokens = model.generate(
            **inputs, max_new_tokens=max_tokens, do_sample=False, num_beams=1, tokenizer=tokenizer
        )[0, 1 if two_sided else length :].tolist()
        text = ChatFormat(tokenizer, LocalOptions()).decode([t for t in tokens if t not in ends])
        expected.append((text[:2], length, len(tokens)))
    return expected


def seen(replies):
    return [((r.text, r.reasoning), r.input_tokens, r.output_tokens) for r in replies]


def saved(folder, architecture="llama", generation=None, **config):
    generation = {"eos_token_id": ENDS, **(generation or {})}
    return save_tiny_model(folder, architecture, generation=generation, **config)


@pytest.mark.parametrize(
    ("architecture", "config", "batching"),
    [
        ("llama", {}, "refilled"),
        ("qwen3", {}, "refilled"),
        ("gpt2", {}, "refilled"),
        ("mistral", {}, "refilled"),
        ("gemma2", {}, "refilled"),
        ("mixtral", {}, "refilled"),
        ("bloom", {}, "refilled"),
        ("mamba", {}, "padded"),
        ("lfm2", {}, "padded"),
        ("t5", {}, "padded"),
        ("bart", {}, "padded"),
        # Its positions are columns, so the comparison at load must find that padding moves them.
        ("trocr", {}, "equal_lengths"),
        ("llama", {"rope_parameters": LONGROPE}, "equal_lengths"),
    ],
)
def test_architectures(tmp_path, architecture, config, batching):
    folder = saved(tmp_path, architecture, **config)
    client = local_client(folder, batch_size=5)
    expected = generated_alone(folder, PROMPTS)
    assert len({text for text, *_ in expected}) > 3, "this model hardly reads its prompt"
    assert seen(ask_all(client, PROMPTS)) == expected
    assert client.facts.sent["batching"] == batching


@pytest.mark.parametrize(
    ("architecture", "generation", "batching"),
    [
        ("llama", {"repetition_penalty": 1.5}, "refilled"),
        ("lfm2", {"repetition_penalty": 1.5}, "padded"),
        ("llama", {"do_sample": True, "temperature": 5.0, "top_k": 40}, "refilled"),
        ("t5", {"do_sample": True, "num_beams": 3, "max_length": 5}, "padded"),
        ("llama", {"no_repeat_ngram_size": 1, "min_length": 50}, "equal_lengths"),
        ("llama", {"stop_strings": ["a", "Z", "7"]}, "equal_lengths"),
    ],
)
def test_generation_configs(tmp_path, architecture, generation, batching):
    folder = saved(tmp_path, architecture, generation)
    client = local_client(folder, batch_size=5)
    assert seen(ask_all(client, PROMPTS)) == generated_alone(folder, PROMPTS)
    assert client.facts.sent["batching"] == batching


@pytest.mark.parametrize("architecture", ["llama", "lfm2"])
def test_a_reply_says_whether_it_ended_or_was_cut(tmp_path, architecture):
    folder = saved(tmp_path, architecture)
    lengths = [count for *_, count in generated_alone(folder, PROMPTS, 25)]
    # A reply whose end token is the last that the limit allows is whole.
    limit = sorted(lengths)[1]
    replies = ask_all(local_client(folder, max_tokens=limit), PROMPTS)
    assert [r.stop for r in replies] == [
        Stop.DONE if length <= limit else Stop.TOKEN_LIMIT for length in lengths
    ]
    assert {r.stop for r in replies} == {Stop.DONE, Stop.TOKEN_LIMIT}


def test_long_prompts_and_replies_that_outgrow_the_cache(tmp_path):
    folder = save_tiny_model(tmp_path, "mistral", max_position_embeddings=4096, sliding_window=200)
    long = "".join(random.Random(1).choices("abc123 ", k=1500))
    prompts = [*PROMPTS[:3], Prompt(long, SYSTEMS[1]), Prompt(long[::-1], SYSTEMS[1]), PROMPTS[0]]
    replies = ask_all(local_client(folder, max_tokens=150, batch_size=3), prompts)
    assert seen(replies) == generated_alone(folder, prompts, 150)
    assert max(r.output_tokens for r in replies) > 100


def test_rows_put_back_for_want_of_memory_go_on_where_they_were(tmp_path, monkeypatch):
    from model_fixtures.local import _refilled, batching, rows

    folder = saved(tmp_path, generation={"repetition_penalty": 1.5})
    put_back = []
    real = rows.RowQueue.put_back
    monkeypatch.setattr(rows.RowQueue, "put_back", lambda *a: (put_back.extend(a[1]), real(*a)))
    monkeypatch.setattr(_refilled, "_HEADROOM", 1)
    # 256 bytes a token, and so room for 300 tokens.
    monkeypatch.setattr(batching, "free_bytes", lambda device: 300 * 256 / 0.4)
    assert seen(ask_all(local_client(folder), PROMPTS)) == generated_alone(folder, PROMPTS)
    assert put_back


@pytest.mark.parametrize("architecture", ["llama", "lfm2"])
def test_a_batch_is_halved_until_it_fits(tmp_path, architecture):
    import torch

    folder = saved(tmp_path, architecture)
    expected = generated_alone(folder, PROMPTS)
    client = local_client(folder, batch_size=12)
    passes = 0

    def allocate(module, inputs):
        nonlocal passes
        if isinstance(module, torch.nn.Embedding):
            passes += 1
            if passes > 12 and len(inputs[0]) > 3:
                raise torch.OutOfMemoryError("CUDA out of memory")

    with torch.nn.modules.module.register_module_forward_pre_hook(allocate):
        assert seen(ask_all(client, PROMPTS)) == expected
    assert client.facts.sent["batch_size"] in (2, 3)


@pytest.mark.parametrize("architecture", ["llama", "lfm2"])
def test_a_temperature_samples(tmp_path, architecture):
    folder = saved(tmp_path, architecture, {"do_sample": True, "top_k": 1})
    hot = ask_all(local_client(folder, temperature=2), [PROMPTS[0]] * 8)
    assert len({reply.text for reply in hot}) > 4
    cold = ask_all(local_client(folder, temperature=1e-6), PROMPTS[:2])
    assert seen(cold) == generated_alone(folder, PROMPTS[:2])
