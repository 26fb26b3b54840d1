"""However a reply is batched and chosen, its probabilities are those of one plain forward pass."""

import pytest

from model_fixtures.options import LocalOptions
from tests.test_local_replies import PROMPTS, saved
from tests.test_local_replies import one_thread as one_thread
from tests.tiny_models import END, START, ask_all, local_client, tiny_tokenizer


@pytest.mark.parametrize(
    ("architecture", "generation", "options", "batching"),
    [
        ("llama", {}, {}, "refilled"),
        ("llama", {"repetition_penalty": 1.5}, {"temperature": 2}, "refilled"),
        ("lfm2", {"repetition_penalty": 1.5}, {"temperature": 2}, "padded"),
        ("bart", {}, {}, "padded"),
        ("llama", {"no_repeat_ngram_size": 1}, {}, "equal_lengths"),
    ],
)
def test_against_a_forward_pass(tmp_path, architecture, generation, options, batching):
    import torch
    import transformers

    from model_fixtures.local.chat import ChatFormat

    torch.manual_seed(0)
    folder = saved(tmp_path, architecture, {"eos_token_id": [END], **generation})
    client = local_client(folder, max_tokens=40, batch_size=5, **options)
    replies = ask_all(client, PROMPTS)
    assert client.facts.sent["batching"] == batching
    assert max(reply.output_tokens for reply in replies) > 32

    tokenizer, two_sided = tiny_tokenizer(), architecture == "bart"
    auto = transformers.AutoModelForSeq2SeqLM if two_sided else transformers.AutoModelForCausalLM
    model = auto.from_pretrained(folder)
    for prompt, reply in zip(PROMPTS, replies, strict=True):
        texts, probabilities = zip(*reply.token_probabilities, strict=True)
        assert len(texts) == min(32, reply.output_tokens)
        chosen = tokenizer.convert_tokens_to_ids(list(texts))
        before = ChatFormat(tokenizer, LocalOptions()).encode(prompt)
        inputs = {"input_ids": before + chosen[:-1]}
        if two_sided:
            inputs = {"input_ids": before, "decoder_input_ids": [START, *chosen[:-1]]}
        logits = model(**{name: torch.tensor([ids]) for name, ids in inputs.items()}).logits
        expected = logits[0, -len(chosen) :].softmax(-1)[range(len(chosen)), chosen]
        assert list(probabilities) == pytest.approx(expected.tolist(), rel=5e-3)


def test_a_probability_that_is_no_number_is_handed_on():
    import torch

    from model_fixtures.local.decoding import chosen_probabilities
    from model_fixtures.local.rows import BatchRow

    logits = torch.tensor([[0, 0.0], [0, torch.nan]])
    found = chosen_probabilities([BatchRow([1], 4), BatchRow([1], 4)], logits, torch.tensor([0, 0]))
    assert list(map(str, found)) == ["0.5", "nan"]


def test_a_tokens_text_keeps_the_space_before_it():
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    from model_fixtures.local.chat import ChatFormat

    backend = Tokenizer(models.WordLevel({"?": 0, "▁a": 1, "▁7": 2, "7": 3}, unk_token="?"))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    form = ChatFormat(PreTrainedTokenizerFast(tokenizer_object=backend), LocalOptions())
    assert [form.token_text(token) for token in (2, 3)] == [" 7", "7"]
