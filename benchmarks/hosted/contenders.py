"""Asks a file of problems as others would: contenders.py NAME FILE MODEL CONCURRENCY MAX_TOKENS

Each is given its quickest settings, and writes how many answers were right to `correct.txt`.
"""

import asyncio
import json
import os
import re
import sys
from pathlib import Path


def is_right(reply, answer):
    return re.findall(r"-?\d+(?:\.\d+)?", reply)[-1:] == [answer]


def messages(problem):
    return [{"role": role, "content": problem[role]} for role in ("system", "user")]


def bare_loop(problems, model, concurrency, max_tokens):
    from openai import AsyncOpenAI, DefaultAioHttpClient

    waiting, right = iter(problems), []

    async def work(client):
        for problem in waiting:
            reply = await client.chat.completions.create(
                model=model,
                messages=messages(problem),
                temperature=0,
                max_completion_tokens=max_tokens,
            )
            right.append(is_right(reply.choices[0].message.content, problem["answer"]))

    async def ask_all():
        async with AsyncOpenAI(http_client=DefaultAioHttpClient()) as client:
            await asyncio.gather(*(work(client) for _ in range(concurrency)))

    asyncio.run(ask_all())
    return sum(right)


def lm_eval(problems, model, concurrency, max_tokens):
    from datasets import Dataset
    from lm_eval import simple_evaluate
    from lm_eval.tasks import TaskManager

    def task(number, system):
        rows = Dataset.from_list([problem for problem in problems if problem["system"] == system])
        return {
            "task": f"task_{number}",
            "custom_dataset": lambda **_: {"test": rows},
            "test_split": "test",
            "output_type": "generate_until",
            "description": system,
            "doc_to_text": "user",
            "doc_to_target": "answer",
            "generation_kwargs": {"until": [], "max_gen_toks": max_tokens, "temperature": 0},
            "process_results": lambda row, replies: {"right": is_right(replies[0], row["answer"])},
            "metric_list": [{"metric": "right", "aggregation": sum, "higher_is_better": True}],
        }

    systems = dict.fromkeys(problem["system"] for problem in problems)
    results = simple_evaluate(
        model="local-chat-completions",
        model_args={
            "model": model,
            "base_url": f"{os.environ['OPENAI_BASE_URL']}/chat/completions",
            "num_concurrent": concurrency,
        },
        tasks=[task(number, system) for number, system in enumerate(systems)],
        task_manager=TaskManager(include_defaults=False),
        apply_chat_template=True,
        bootstrap_iters=0,
        torch_random_seed=None,
    )
    return sum(result["right,none"] for result in results["results"].values())


def inspect(problems, model, concurrency, max_tokens):
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import pattern

    task = inspect_ai.Task(
        [Sample(input=messages(problem), target=problem["answer"]) for problem in problems],
        scorer=pattern(r"(-?\d+(?:\.\d+)?)\D*$"),
    )
    (log,) = inspect_ai.eval(
        task,
        model=f"openai/{model}",
        model_args={"responses_api": False},
        max_connections=concurrency,
        max_tokens=max_tokens,
        temperature=0,
        display="none",
        log_realtime=False,
    )
    return round(log.results.scores[0].metrics["accuracy"].value * log.results.completed_samples)


if __name__ == "__main__":
    name, file, model, concurrency, max_tokens = sys.argv[1:]
    contender = {each.__name__: each for each in (bare_loop, lm_eval, inspect)}[name]
    right = contender(json.loads(Path(file).read_text()), model, int(concurrency), int(max_tokens))
    Path("correct.txt").write_text(str(int(right)))
