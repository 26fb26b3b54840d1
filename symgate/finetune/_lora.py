"""LoRA tuning, with loss on the reply only. Importing this loads torch."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model

from model_fixtures.errors import SetupError
from model_fixtures.local.chat import ChatFormat
from model_fixtures.local.loading import load, quietly
from model_fixtures.options import LocalOptions
from symgate.finetune.examples import Example
from symgate.store.training import TrainingSchedule

_IGNORED = -100
_WARM_UP = 0.1
_PROBE = "reply-probe"


@dataclass(frozen=True)
class Tokens:
    prompt: list[int]
    reply: list[int]

    def __len__(self) -> int:
        return len(self.prompt) + len(self.reply)


class Tuner:
    def __init__(self, source: str, schedule: TrainingSchedule) -> None:
        self._schedule = schedule
        self._device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        with quietly():
            # In half precision, merging would round much of a small update away.
            options = LocalOptions(dtype="float32", device=str(self._device))
            loaded = load(source, options)
            if loaded.model.config.is_encoder_decoder:
                raise SetupError(f"{source} has an encoder. Choose a causal language model.")
            torch.manual_seed(schedule.seed)
            lora = LoraConfig(
                r=schedule.rank, lora_alpha=2 * schedule.rank, target_modules="all-linear"
            )
            try:
                self._model: Any = get_peft_model(loaded.model, lora)
            except ValueError as error:
                raise SetupError(f"peft cannot tune {source}: {error} Choose another.") from None
        self._tokenizer = loaded.tokenizer
        self._chat = ChatFormat(loaded.tokenizer, options)
        self._ending = self._end_of_turn()
        self._window: int | None = getattr(loaded.model.config, "max_position_embeddings", None)

    def encode(self, example: Example) -> Tokens:
        """Encode the prompt as the suite sends it, then the reply and the end of the turn."""
        # With no template, nothing else would part the reply from the question's last digit.
        reply = example.reply if self._chat.templated else f"\n{example.reply}"
        tokens = Tokens(
            self._chat.encode(example.prompt),
            self._tokenizer.encode(reply + self._ending, add_special_tokens=False, verbose=False),
        )
        if self._window and len(tokens) > self._window:
            raise SetupError(
                f"An example has {len(tokens)} tokens, and the model takes {self._window}. "
                "Export lower --levels or --replies bare, or choose a model with a longer context."
            )
        return tokens

    def steps(self, examples: int) -> int:
        return self._schedule.epochs * math.ceil(examples / self._schedule.batch_size)

    def train(self, examples: Sequence[Tokens]) -> Iterator[float]:
        """Yield the loss of each step as it is taken."""
        total = self.steps(len(examples))
        rising = math.ceil(_WARM_UP * total)
        weights = [weight for weight in self._model.parameters() if weight.requires_grad]
        optimizer = torch.optim.AdamW(weights, lr=self._schedule.learning_rate)
        rate = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / rising, (total - step) / (total - rising + 1))
        )
        order = random.Random(self._schedule.seed)
        self._model.train()
        for _ in range(self._schedule.epochs):
            for batch in self._batches(order.sample(examples, len(examples))):
                loss = self._summed_loss(batch) / sum(len(tokens.reply) for tokens in batch)
                if not math.isfinite(loss.item()):
                    raise SetupError("The loss diverged. Try again with a lower --learning-rate.")
                loss.backward()
                torch.nn.utils.clip_grad_norm_(weights, 1.0)
                optimizer.step()
                optimizer.zero_grad()
                rate.step()
                yield loss.item()

    def loss(self, examples: Sequence[Tokens]) -> float:
        """Return the mean over all the replies' tokens."""
        self._model.eval()
        with torch.no_grad():
            batches = self._batches(sorted(examples, key=len))
            total = sum(float(self._summed_loss(batch)) for batch in batches)
        return total / sum(len(tokens.reply) for tokens in examples)

    def save(self, folder: Path) -> None:
        """Save the model merged, so that loading it needs neither peft nor the base."""
        with quietly():
            self._model.merge_and_unload().save_pretrained(folder)
            self._tokenizer.save_pretrained(folder)

    def _end_of_turn(self) -> str:
        """Return what follows a reply. A chat model's is often not its end-of-text token."""
        ending = ""
        if self._chat.templated:
            turns = [{"role": "user", "content": "?"}, {"role": "assistant", "content": _PROBE}]
            text = self._tokenizer.apply_chat_template(turns, tokenize=False)
            ending = text.partition(_PROBE)[2].rstrip()
        return str(ending or self._tokenizer.eos_token or "")

    def _batches(self, examples: Sequence[Tokens]) -> Iterator[Sequence[Tokens]]:
        size = self._schedule.batch_size
        return (examples[start : start + size] for start in range(0, len(examples), size))

    def _summed_loss(self, batch: Sequence[Tokens]) -> Any:
        width = max(map(len, batch))
        # Padding follows the reply, where causal attention never looks, so it needs no mask.
        inputs = [t.prompt + t.reply + [0] * (width - len(t)) for t in batch]
        labels = [
            [_IGNORED] * len(t.prompt) + t.reply + [_IGNORED] * (width - len(t)) for t in batch
        ]
        # Logits are the largest tensor, and none is needed before the earliest reply.
        kept = width - min(len(tokens.prompt) for tokens in batch)
        ids = torch.tensor(inputs, device=self._device)[:, :-1]
        logits = self._model(
            input_ids=ids, attention_mask=torch.ones_like(ids), use_cache=False, logits_to_keep=kept
        ).logits[:, -kept:]
        targets = torch.tensor(labels, device=self._device)[:, -kept:]
        return torch.nn.functional.cross_entropy(
            logits.flatten(0, 1), targets.flatten(), ignore_index=_IGNORED, reduction="sum"
        )
