"""Tiny models with random weights, built offline. Their replies are noise, but repeatable noise."""

import asyncio
import string

from model_fixtures.options import LocalOptions
from model_fixtures.spec import ModelSpec, Provider

CHAT_TEMPLATE = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)
PAD, START, END = 0, 1, 2
POSITIONS = 1024
HUNG = 900
"""Seconds after which a test gives up. No working model comes near it, however busy the machine."""

_DECODER = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": POSITIONS,
}
ARCHITECTURES = {
    "llama": _DECODER,
    "qwen3": {**_DECODER, "head_dim": 8},
    "mistral": {**_DECODER, "sliding_window": 16},
    "gemma2": {**_DECODER, "head_dim": 8, "sliding_window": 16},
    "mixtral": {**_DECODER, "num_local_experts": 4},
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": POSITIONS},
    "bloom": {"hidden_size": 32, "n_layer": 2, "n_head": 4},
    "mamba": {"hidden_size": 32, "num_hidden_layers": 2, "state_size": 4},
    "lfm2": {**_DECODER, "layer_types": ["conv", "full_attention"]},
    "trocr": {
        "d_model": 32,
        "decoder_layers": 2,
        "decoder_attention_heads": 4,
        "decoder_ffn_dim": 64,
        "init_std": 0.5,
    },
    "t5": {
        "initializer_factor": 3.0,
        "d_model": 32,
        "d_ff": 64,
        "d_kv": 8,
        "num_layers": 2,
        "num_heads": 4,
    },
    "bart": {
        "d_model": 32,
        **{
            f"{side}coder_{key}": value
            for side in ("en", "de")
            for key, value in {"layers": 2, "attention_heads": 4, "ffn_dim": 64}.items()
        },
        "max_position_embeddings": POSITIONS,
        "init_std": 0.5,
        "forced_eos_token_id": None,
    },
}


def tiny_tokenizer(chat_template=CHAT_TEMPLATE):
    """One token a printable character."""
    from tokenizers import Tokenizer, decoders, models
    from transformers import PreTrainedTokenizerFast

    special = ["<|pad|>", "<|start|>", "<|end|>", "<|unknown|>", "<think>", "</think>"]
    words = [*special, *string.digits, *string.ascii_letters, *string.punctuation, " ", "\n"]
    backend = Tokenizer(
        models.BPE({word: i for i, word in enumerate(words)}, [], unk_token="<|unknown|>")
    )
    backend.decoder = decoders.Fuse()
    backend.add_special_tokens(special)
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        pad_token="<|pad|>",
        eos_token="<|end|>",
        unk_token="<|unknown|>",
        chat_template=chat_template,
    )


def save_tiny_model(
    folder, architecture="llama", *, chat_template=CHAT_TEMPLATE, generation=None, seed=0, **config
):
    """Save a chat model and its tokenizer for `--model hf:FOLDER`, and return the folder.

    `generation` goes into its generation config, and further keywords into its config.
    """
    import torch
    import transformers

    tokenizer = tiny_tokenizer(chat_template)
    settings = {
        "vocab_size": len(tokenizer),
        "pad_token_id": PAD,
        "bos_token_id": START,
        "eos_token_id": END,
        # Large weights, so that a reply depends on all of its prompt.
        "initializer_range": 0.3,
        "tie_word_embeddings": False,
        **ARCHITECTURES.get(architecture, _DECODER),
        **config,
    }
    built = transformers.AutoConfig.for_model(architecture, **settings)
    auto = transformers.AutoModelForCausalLM
    if built.is_encoder_decoder:
        auto = transformers.AutoModelForSeq2SeqLM
        built.decoder_start_token_id = START
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = auto.from_config(built)
    model.generation_config.update(**generation or {})
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def local_client(folder, max_tokens=24, *, default_limit=False, **options):
    from model_fixtures._providers.local import LocalClient

    settings = LocalOptions(**{"device": "cpu", **options})
    spec = ModelSpec(
        "tiny", Provider.HF, str(folder), max_tokens, settings, max_tokens_is_default=default_limit
    )
    return LocalClient(spec)


async def as_one_burst(client, asks):
    """The results of the asks, none of which the model starts on until all are in its line."""
    with client._worker._queue._changed:
        asking = asyncio.gather(*asks, return_exceptions=True)
        await asyncio.sleep(0)
    return await asking


def ask_all(client, prompts):
    """Each prompt's reply or error. Closes the client."""

    async def ask():
        try:
            return await asyncio.wait_for(as_one_burst(client, map(client.ask, prompts)), HUNG)
        finally:
            await client.close()

    return asyncio.run(ask())
