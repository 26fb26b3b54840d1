"""The local client beside `generate` and lm-eval: SmolLM2-360M on the `quick` profile.

The others take many times as long, so each runs an evenly spread share of its own batches, and its
time is scaled up by their decoding steps. SYMGATE_BENCH_FULL=1 gives all of them every prompt.
"""

import asyncio
import os
import time
from dataclasses import dataclass
from importlib.util import find_spec

import pytest

from model_fixtures.messages import Prompt
from model_fixtures.options import LocalOptions
from model_fixtures.spec import ModelSpec, Provider
from symgate.tasks.catalogue import PROFILES, TASKS
from symgate.tasks.task import PromptStyle, problems, system_prompt

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
QUICK = PROFILES["quick"]
FULL = os.environ.get("SYMGATE_BENCH_FULL") == "1"
PROMPTS = [
    Prompt(problem.question, system_prompt(task, PromptStyle.PAPER))
    for task in TASKS.values()
    for level in QUICK.levels(task)
    for problem in problems(task, level, 0, QUICK.samples)
]


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float


def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return result, Timing(time.perf_counter() - wall, time.process_time() - cpu)


async def ask_all(client):
    places = asyncio.Semaphore(client.facts.preferred_concurrency)

    async def ask(prompt):
        async with places:
            return await client.ask(prompt)

    try:
        return await asyncio.gather(*map(ask, PROMPTS))
    finally:
        await client.close()


class Others:
    """The other contenders, on one float32 copy of the model. A batch is a list of indices."""

    def __init__(self):
        from transformers import AutoModelForCausalLM, AutoTokenizer

        from model_fixtures.local.threads import Threads

        self.model = AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")
        self.tokenizer = AutoTokenizer.from_pretrained(MODEL, padding_side="left")
        self.texts = [
            self.tokenizer.apply_chat_template(
                [{"role": "system", "content": p.system}, {"role": "user", "content": p.user}],
                tokenize=False,
                add_generation_prompt=True,
            )
            for p in PROMPTS
        ]
        # They too give way to other processes, or a busy machine would flatter the client.
        threads = Threads()
        for layer in self.model.model.layers:
            layer.register_forward_pre_hook(lambda *_: threads.adjust())
        # The first pass pages the weights in; the client makes its own when it loads.
        self.model(**self.tokenizer(self.texts[0], return_tensors="pt"))

    def contenders(self):
        """Each one's name, how it answers a batch, its batches, and every how many are timed."""
        in_order = range(len(PROMPTS))
        yield "generate, one at a time", self.generate, batches(in_order, 1), 20
        yield "generate, padded batches of 16", self.generate, batches(in_order, 16), 3
        if find_spec("lm_eval"):
            # This is the order in which it would batch the whole profile itself.
            longest_first = sorted(
                in_order, key=lambda i: (-len(self.tokenizer.encode(self.texts[i])), self.texts[i])
            )
            yield "lm-eval hf, batches of 16", self.lm_eval(), batches(longest_first, 16), 3

    def generate(self, batch):
        inputs = self.tokenizer([self.texts[i] for i in batch], padding=True, return_tensors="pt")
        tokens = self.model.generate(**inputs, max_new_tokens=QUICK.max_tokens, do_sample=False)
        return self.tokenizer.batch_decode(
            tokens[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True
        )

    def lm_eval(self):
        from lm_eval.api.instance import Instance
        from lm_eval.models.huggingface import HFLM

        peer = HFLM(self.model, tokenizer=self.tokenizer, batch_size=16)
        settings = {"until": [], "max_gen_toks": QUICK.max_tokens, "do_sample": False}
        return lambda batch: peer.generate_until(
            [Instance("generate_until", {}, (self.texts[i], settings), i) for i in batch],
            disable_tqdm=True,
        )


def batches(order, size):
    return [list(order[start : start + size]) for start in range(0, len(order), size)]


def steps(batches, replies):
    """A batch goes on until its longest reply ends."""
    return sum(max(replies[i].output_tokens for i in batch) for batch in batches)


def measure(answer, every_batch, stride, replies):
    """The time for all batches, how many prompts were really asked, and those that differ."""
    share = every_batch if FULL else every_batch[stride // 2 :: stride]
    texts, took = timed(lambda: [text for batch in share for text in answer(batch)])
    asked = [i for batch in share for i in batch]
    differing = [
        PROMPTS[i] for i, text in zip(asked, texts, strict=True) if text != replies[i].text
    ]
    scale = steps(every_batch, replies) / steps(share, replies)
    return Timing(took.wall * scale, took.cpu * scale), len(asked), differing


@pytest.mark.benchmark(group="local model")
def test_quick_profile(benchmark, capsys):
    from model_fixtures._providers.local import LocalClient

    options = LocalOptions(device="cpu")
    client = LocalClient(ModelSpec(MODEL, Provider.HF, MODEL, QUICK.max_tokens, options))
    replies, ours = benchmark.pedantic(timed, (lambda: asyncio.run(ask_all(client)),), rounds=1)

    def show(line):
        with capsys.disabled():
            print(line, flush=True)

    def show_row(name, took, asked, same):
        ratios = f"{took.wall / ours.wall:>7.1f}x{took.cpu / ours.cpu:>7.1f}x"
        show(f"{name:<32}{asked:>6}{same:>6}{took.wall:>8.0f}{took.cpu:>8.0f}{ratios}")

    tokens = sum(reply.output_tokens for reply in replies)
    show(f"\n{len(PROMPTS)} prompts, {tokens} reply tokens; times are for all of them")
    show(f"{'':<32}{'asked':>6}{'same':>6}{'wall s':>8}{'CPU s':>8}{'wall':>8}{'CPU':>8}")
    show_row("symgate", ours, len(PROMPTS), "")
    disagreements = {}
    for name, answer, every_batch, stride in Others().contenders():
        took, asked, differing = measure(answer, every_batch, stride, replies)
        show_row(name, took, asked, asked - len(differing))
        benchmark.extra_info[name] = {"wall": took.wall / ours.wall, "cpu": took.cpu / ours.cpu}
        if differing:
            disagreements[name] = differing
    assert not disagreements
    assert benchmark.extra_info["generate, one at a time"]["wall"] >= 4
    assert benchmark.extra_info["generate, padded batches of 16"]["wall"] >= 1.5
