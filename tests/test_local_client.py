"""The local client as the engine meets it: bursts, cancelling, closing, limits and failures."""

import asyncio
import threading
from contextlib import contextmanager

import pytest

from model_fixtures.errors import ErrorKind, ModelError
from model_fixtures.local.rows import BatchRow, RowQueue
from model_fixtures.messages import Prompt, Stop
from tests.tiny_models import END, HUNG, as_one_burst, ask_all, local_client, save_tiny_model

BOTH_PATHS = pytest.mark.parametrize("architecture", ["llama", "lfm2"])
FRAME = len("SuserN" + "EN" + "SassistantN")
"""The tokens that the chat template adds to a user's message."""


def endless(folder, architecture="llama", **config):
    """A model that never ends a reply."""
    from safetensors.torch import load_file, save_file

    save_tiny_model(folder, architecture, **config)
    weights = load_file(folder / "model.safetensors")
    weights["lm_head.weight"][END] = 0
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return folder


@contextmanager
def each_pass(call):
    """Calls back with the tokens of each pass through a model."""
    import torch

    def hook(module, inputs):
        if isinstance(module, torch.nn.Embedding):
            call(inputs[0])

    with torch.nn.modules.module.register_module_forward_pre_hook(hook):
        yield


def test_facts_and_reply(tmp_path):
    client = local_client(endless(tmp_path), batch_size=7)
    (reply,) = ask_all(client, [Prompt("1 + 1")])
    assert (reply.input_tokens, reply.output_tokens) == (FRAME + 5, 24)
    assert (reply.stop, reply.served_model) == (Stop.TOKEN_LIMIT, str(tmp_path))
    assert client.facts.parameters == 25_120
    assert client.facts.preferred_concurrency == 14
    assert client.facts.sent == {
        "device": "cpu",
        "dtype": "float32",
        "batching": "refilled",
        "batch_size": 7,
        "temperature": 0,
        "repetition_penalty": 1,
        "max_tokens": 24,
        "context_window": 1024,
        "chat_template": True,
        "system_role": True,
        "thinking": False,
    }


def test_each_system_prompt_is_computed_once(tmp_path):
    systems = ["x" * 100, "y" * 100]
    prompts = [Prompt(f"{i:02}", systems[i % 2]) for i in range(20)]
    client = local_client(endless(tmp_path), max_tokens=2, batch_size=6)
    passes = []
    with each_pass(passes.append):
        replies = ask_all(client, prompts)
    assert sum(r.input_tokens for r in replies) > 2500
    assert sum(tokens.numel() for tokens in passes) < 2 * 120 + 20 * 18


def test_a_finished_row_is_answered_and_replaced_while_others_go_on(tmp_path):
    # The window leaves the long prompts 3 tokens, and the short one 200.
    client = local_client(endless(tmp_path), 200, batch_size=2, context_window=FRAME + 203)
    order = []

    async def ask(name, text):
        await client.ask(Prompt(text))
        order.append(name)

    async def run():
        await as_one_burst(client, [ask("slow", "1"), *(ask(n, n * 200) for n in "abc")])
        await client.close()

    asyncio.run(run())
    assert order == ["a", "b", "c", "slow"]


@BOTH_PATHS
def test_a_replys_time_leaves_out_its_wait_in_the_line(tmp_path, monkeypatch, architecture):
    client = local_client(endless(tmp_path, architecture), 5, batch_size=1)
    steps = []
    # A clock that ticks once for each token that is generated.
    monkeypatch.setattr("model_fixtures.local.rows.perf_counter", lambda: len(steps))
    add = BatchRow.add
    monkeypatch.setattr(BatchRow, "add", lambda *a, **k: (steps.append(a), add(*a, **k)))
    replies = ask_all(client, [Prompt(n) for n in "1234"])
    assert len(steps) == 20
    assert [reply.seconds for reply in replies] == [5] * 4


def test_a_row_that_is_put_back_is_not_timed_while_it_waits(monkeypatch):
    monkeypatch.setattr("model_fixtures.local.rows.perf_counter", iter([10, 12, 100, 103]).__next__)
    row, line = BatchRow([7], limit=1), RowQueue()
    line.join(row)
    line.put_back(line.take(lambda row: True))
    line.take(lambda row: True)
    row.add(7, last=True)
    assert row.seconds == 2 + 3


@BOTH_PATHS
def test_a_cancelled_prompt_gives_up_its_place(tmp_path, architecture):
    folder = endless(tmp_path, architecture, max_position_embeddings=10**6)
    client = local_client(folder, 10**6, batch_size=1, context_window=20_000)
    started, cancelled, second = (threading.Event() for _ in range(3))
    passes = []

    def note(tokens):
        if not second.is_set():
            passes.append(tokens)
        (second if tokens.shape[1] > 50 else started).set()
        cancelled.wait(HUNG)

    async def run():
        first = asyncio.ensure_future(client.ask(Prompt("1")))
        await asyncio.to_thread(started.wait, HUNG)
        waiting = asyncio.ensure_future(client.ask(Prompt("2" * 100)))
        first.cancel()
        await asyncio.gather(first, return_exceptions=True)
        cancelled.set()
        await asyncio.to_thread(second.wait, HUNG)
        await client.close()
        await asyncio.gather(waiting, return_exceptions=True)

    with each_pass(note):
        asyncio.run(run())
    assert second.is_set()
    assert len(passes) < 10


@BOTH_PATHS
def test_closing_ends_every_prompt_in_the_middle_of_its_reply(tmp_path, architecture):
    folder = endless(tmp_path, architecture, max_position_embeddings=10**6)
    client = local_client(folder, 10**5, batch_size=2)
    threads, started = threading.enumerate(), threading.Event()

    async def run():
        asking = asyncio.gather(*(client.ask(Prompt(n)) for n in "123"), return_exceptions=True)
        await asyncio.to_thread(started.wait, HUNG)
        await client.close()
        return await asking

    with each_pass(lambda tokens: started.set()):
        errors = [*asyncio.run(run()), *ask_all(client, [Prompt("too late")])]
    assert [str(error) for error in errors] == ["The local model has been closed."] * 4
    assert not [t for t in threads if t.name == "local-model" and t.is_alive()]


@pytest.mark.parametrize("architecture", ["gpt2", "lfm2"])
def test_the_limit_is_clipped_to_the_context_window(tmp_path, architecture):
    window = {"n_positions" if architecture == "gpt2" else "max_position_embeddings": FRAME + 40}
    client = local_client(endless(tmp_path, architecture, **window))
    replies = ask_all(client, [Prompt("7" * n) for n in (1, 16, 17, 39, 40, 500)])
    assert [(r.stop, r.output_tokens) for r in replies] == [
        (Stop.TOKEN_LIMIT, 24),
        (Stop.TOKEN_LIMIT, 24),
        (Stop.CONTEXT_WINDOW, 23),
        (Stop.CONTEXT_WINDOW, 1),
        (Stop.CONTEXT_WINDOW, 0),
        (Stop.CONTEXT_WINDOW, 0),
    ]
    assert replies[-1].detail == (
        "The prompt takes 519 tokens, and the context window of 59 leaves 0 for the reply."
    )


def test_an_encoder_and_its_decoder_each_have_the_window(tmp_path):
    generation = {"suppress_tokens": [END]}
    folder = save_tiny_model(tmp_path, "bart", generation=generation, max_position_embeddings=40)
    replies = ask_all(local_client(folder, 100), [Prompt("7" * (n - FRAME)) for n in (40, 41)])
    assert [(r.stop, r.output_tokens) for r in replies] == [
        (Stop.CONTEXT_WINDOW, 39),
        (Stop.CONTEXT_WINDOW, 0),
    ]


def test_a_forced_end_token_does_not_hide_a_cut(tmp_path):
    folder = save_tiny_model(tmp_path, "bart", generation={"forced_eos_token_id": END})
    (reply,) = ask_all(local_client(folder, max_tokens=1), [Prompt("1")])
    assert reply.stop is Stop.TOKEN_LIMIT


@BOTH_PATHS
@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (IndexError("no such row"), "failed: IndexError: no such row"),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), "Lower --max-tokens"),
    ],
)
def test_a_failure_is_an_error_and_the_client_goes_on(tmp_path, architecture, failure, message):
    client = local_client(endless(tmp_path, architecture))

    def fail(tokens):
        raise failure

    async def run():
        with each_pass(fail):
            errors = await asyncio.gather(
                *(client.ask(Prompt(n)) for n in "123"), return_exceptions=True
            )
        reply = await client.ask(Prompt("4"))
        await client.close()
        return errors, reply

    errors, reply = asyncio.run(run())
    assert [(e.kind, message in e.message) for e in errors] == [(ErrorKind.REJECTED, True)] * 3
    assert reply.output_tokens == 24


@BOTH_PATHS
def test_an_overflow_is_an_error_of_its_own_row_and_no_wrong_answer(tmp_path, architecture):
    import torch

    folder = endless(tmp_path, architecture)
    prompts = [Prompt("~" * 30), *(Prompt(n) for n in "123")]
    expected = ask_all(local_client(folder, 4), prompts[1:])
    client = local_client(folder, 4, batch_size=2)
    tilde = 99

    def overflow(module, inputs, output):
        if isinstance(module, torch.nn.Embedding) and inputs[0].shape[1] > 1:
            output[inputs[0] == tilde] = torch.nan

    with torch.nn.modules.module.register_module_forward_hook(overflow):
        error, *replies = ask_all(client, prompts)
    assert "dtype=float32" in error.message
    assert [r.text for r in replies] == [r.text for r in expected]


def test_a_prompt_that_the_model_cannot_take_fails_alone(tmp_path):
    client = local_client(endless(tmp_path, vocab_size=101), chat_template=False)
    *errors, reply = ask_all(client, [Prompt(""), Prompt("\n"), Prompt("\ud800"), Prompt("1")])
    assert [type(error) for error in errors] == [ModelError] * 3
    assert (reply.input_tokens, reply.output_tokens) == (1, 24)


@pytest.mark.parametrize(
    ("most", "free", "used"),
    [(2, 2.0, 2), (2, 1.8, 2), (2, 1.4, 1), (2, 0.2, 1), (4, 16, 4), (16, 9.1, 9), (16, 1, 4)],
)
def test_threads_keep_to_the_free_cores(monkeypatch, most, free, used):
    from model_fixtures.local.threads import CpuSample, Threads

    settings = [most]
    monkeypatch.setattr("torch.get_num_threads", lambda: settings[-1])
    monkeypatch.setattr("torch.set_num_threads", settings.append)
    monkeypatch.setattr(
        CpuSample, "now", iter([CpuSample(-20, 5), CpuSample(-10, 5 + 10 * free)]).__next__
    )
    threads = Threads()
    threads.adjust()
    assert settings[-1] == used
    threads.restore()
    assert settings[-1] == most
