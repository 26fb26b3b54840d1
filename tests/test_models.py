"""From names, flags and tables to a ModelSpec; its secrets; its price."""

import pickle
import re
import subprocess
import sys
from typing import get_args

import pytest
from genai_prices import Usage, calc_price

from model_fixtures.connect import check_ready
from model_fixtures.credentials import public_url
from model_fixtures.errors import SetupError
from model_fixtures.names import ALIASES
from model_fixtures.prices import price_of
from model_fixtures.redaction import redactor
from model_fixtures.resolve import check_table
from tests.loopback.asking import spec_for

URL = "http://127.0.0.1:8000/v1"


@pytest.mark.parametrize(
    ("name", "url", "ref"),
    [
        ("claude-3-haiku", None, "anthropic:claude-3-haiku-20240307"),
        ("smollm2-360m", None, "hf:HuggingFaceTB/SmolLM2-360M-Instruct"),
        ("smollm2-360m", URL, "openai:HuggingFaceTB/SmolLM2-360M-Instruct"),
        ("claude-haiku-5-9", None, "anthropic:claude-haiku-5-9"),
        ("claude-ballad-6", None, "anthropic:claude-ballad-6"),
        ("gpt-7-nova", None, "openai:gpt-7-nova"),
        ("gemini-4-carbon", None, "gemini:gemini-4-carbon"),
        ("ft:gpt-4o:Acme::a1", None, "openai:ft:gpt-4o:Acme::a1"),
        ("anthropic:claude-3-hiaku", None, "anthropic:claude-3-hiaku"),
        ("llama3:8b", URL, "openai:llama3:8b"),
        ("claude-haiku-4-5", URL, "anthropic:claude-haiku-4-5"),
        ("hf:./folder", None, "hf:./folder"),
    ],
)
def test_names(name, url, ref):
    assert spec_for(name, url=url).ref == ref


def test_every_id_in_the_sdks_is_taken_as_it_is():
    from anthropic.types import Model
    from openai.types import ChatModel

    ids = [*get_args(ChatModel), *get_args(get_args(Model)[0])]
    ids = [each for each in ids if re.match(r"gpt-|claude-|o\d", each)]
    assert len(ids) > 50
    assert not ALIASES.keys() & ids
    assert [spec_for(each).id for each in ids] == ids


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("claude-3-hiaku", "claude-3-haiku"),
        ("claude-3-haku", "claude-3-haiku"),
        ("cluade-3-haiku", "claude-3-haiku"),
        ("claude-haiku-4.5", "claude-haiku-4-5"),
        ("claude-sonet-5-6", "claude-sonnet-5-6"),
        ("gpt-4o-mimi", "gpt-4o-mini"),
        ("gpt4o", "gpt-4o"),
        ("gemini-3.8-flsh", "gemini-3.8-flash"),
        ("smolm2-360m", "smollm2-360m"),
        ("opnai:x", "openai"),
        ("prdo", "prod"),
        ("org/name", "hf:org/name"),
    ],
)
def test_a_misspelt_name_gets_its_nearest_match(name, meant):
    with pytest.raises(SetupError, match=re.escape(repr(meant))):
        spec_for(name, tables={"prod": {"id": "gpt-4o"}})


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        (" ", {}, "empty"),
        ("openai:", {}, "no id"),
        ("http://me:Secret@host/v1", {}, "--model-url"),
        ("opnai:x", {"url": URL}, "'openai'"),
        ("x", {"url": ""}, "not an http"),
        ("x", {"url": "localhost:8000"}, "not an http"),
        ("x", {"url": "http://me:Secret@host:port/v1"}, "not an http"),
        ("x", {"url": "http://me:Sec/Secret@host/v1"}, "percent-encoded"),
        ("x", {"url": "http://me:Secret?x@host/v1"}, "percent-encoded"),
        ("x", {"url": "http://[::1/v1?key=Secret"}, "not an http"),
        ("x", {"url": f"{URL}/chat/completions"}, "take /chat/completions off"),
        ("gpt-4o", {"temprature": "0"}, "Did you mean 'temperature'"),
        ("gpt-4o", {"dtype": "float32"}, "'dtype' for the openai model"),
        ("gpt-4o", {"temperature": "hot"}, "a valid number or 'none', not 'hot'"),
        ("gpt-4o", {"temperature": "nan"}, "temperature"),
        ("gpt-4o", {"timeout": "0"}, "greater than 0"),
        ("gpt-4o", {"timeout": True}, "not true or false"),
        ("gpt-4o", {"api_key": "Secret"}, "api_key_env"),
        ("gpt-4o", {"api_key_env": "sk-Secret"}, "not its value"),
        ("gpt-4o", {"headers": "X-Key: Secret"}, "headers.NAME=VALUE"),
        ("gpt-4o", {"headers.X-Key: Secret": ""}, "header name"),
        ("gpt-4o", {"extra_body": '{"max_tokens": 9}'}, "use --max-tokens"),
        ("gpt-4o", {"max_tokens": 0}, "whole number"),
        ("claude-haiku-4-5", {"thinking": "2000", "max_tokens": 2000}, "no room"),
        ("a", {"tables": {"a": {"id": "b"}, "b": {"id": "a"}}}, "a -> b -> a"),
        ("a", {"tables": {"a": {"id": 3}}}, "must name a model"),
        ("a", {"tables": {"a": {"max_tokens": 3}}}, "Unknown model 'a'"),
        ("a", {"client": "file.py"}, "file.py:ClassName"),
    ],
)
def test_bad_input_gets_its_cause_and_no_secret(name, settings, words):
    with pytest.raises(SetupError, match=re.escape(words)) as caught:
        spec_for(name, **settings)
    assert "Secret" not in str(caught.value)


def test_unused_tables_are_checked_for_unknown_keys():
    check_table("a", {"id": "gpt-4o", "dtype": "float32", "url": URL})
    check_table("b", {"client": "a.py:A", "anything": 1})
    check_table("on-b", {"id": "b", "anything": 2})
    with pytest.raises(SetupError, match="'temprature'"):
        check_table("d", {"id": "gpt-4o", "temprature": 1})
    with pytest.raises(SetupError, match=r"'ulr' in \[models.c\]. Did you mean 'url'"):
        check_table("c", {"ulr": URL})


def test_flags_win_over_a_table_and_a_table_over_the_one_it_names():
    tables = {
        "gpt-4o": {"timeout": 5, "temperature": 1, "extra_body": {"a": {"b": 1, "c": 2}}},
        "prod": {"id": "gpt-4o", "url": "http://127.0.0.1:1", "max_tokens": 50, "timeout": 7},
    }
    assert spec_for("prod", tables=tables).max_tokens == 50
    flags = {"temperature": "0.5", "extra_body.a.c": "3", "extra_body": '{"d": null}'}
    spec = spec_for("prod", tables=tables, url=URL, max_tokens=60, **flags)
    assert (spec.name, spec.ref, spec.url, spec.timeout) == ("prod", "openai:gpt-4o", URL, 7)
    assert spec.shaping() == {
        "max_tokens": 60,
        "temperature": 0.5,
        "extra_body": {"a": {"b": 1, "c": 3}, "d": None},
    }


def test_a_tables_folder_starts_at_the_configuration(tmp_path):
    spec = spec_for("mine", tables={"mine": {"id": "hf:./saved"}}, base=tmp_path)
    assert (spec.id, spec.hosted, spec.timeout) == (str(tmp_path / "saved"), False, None)


@pytest.mark.parametrize(
    ("name", "settings", "limit"),
    [
        ("gpt-4o", {}, 4096),
        ("gpt-4o", {"max_tokens": 99_000}, 16_384),
        ("gpt-6-luna", {}, 32_000),
        ("gpt-6-luna", {"max_tokens": 100}, 100),
        ("gpt-35-turbo", {"url": URL}, 4096),
        ("claude-3-haiku", {"max_tokens": 16_000}, 4096),
        ("claude-haiku-4-5-20251001", {}, 4096),
        ("claude-sonnet-4-20250514", {}, 4096),
        ("claude-opus-5", {}, 32_000),
        ("openai:anthropic/claude-opus-5.6", {"url": URL}, 32_000),
        ("Qwen/Qwen3-8B", {"url": URL}, 32_000),
        ("Qwen/Qwen3-8B", {"url": URL, "context_window": "8192"}, 8192),
        ("hf:Qwen/Qwen3-8B", {"thinking": "false"}, 4096),
        ("hf:org/name", {"thinking": "true"}, 32_000),
        ("any", {"url": URL, "reasoning_effort": "high"}, 32_000),
    ],
)
def test_token_limits(name, settings, limit):
    assert spec_for(name, **settings).max_tokens == limit


def test_only_what_shapes_a_reply_is_in_shaping():
    travel = {"timeout": "9", "input_price": "1", "api_key_env": "K", "headers.A": "b"}
    plain = spec_for("gpt-4o").shaping()
    assert spec_for("gpt-4o", url=URL, stream="true", temperature="0", **travel).shaping() == plain
    local = spec_for("smollm2-135m").shaping()
    assert spec_for("smollm2-135m", device="cpu", batch_size="2").shaping() == local
    assert spec_for("smollm2-135m", dtype="bfloat16").shaping() == local | {"dtype": "bfloat16"}
    assert spec_for("gpt-4o", api="completions").shaping() == plain | {"api": "completions"}


def test_a_spec_pickles_and_shows_no_secret():
    secrets = {"headers.X-Key": "Secret-1", "extra_body.api_key": "Secret-2"}
    spec = spec_for("x", url="https://me:Secret-3@127.0.0.1/v1?k=Secret-4", **secrets)
    assert pickle.loads(pickle.dumps(spec)) == spec
    assert public_url(spec.url) == "https://127.0.0.1/v1?k=..."
    assert "Secret" not in f"{spec!r} {spec.shaping()}"
    assert redactor(spec)("Secret-1 Secret-2 Secret-3 Secret-4") == " ".join(["[hidden]"] * 4)
    assert public_url("http://127.0.0.1/v1?to=a@b") == "http://127.0.0.1/v1?to=..."


@pytest.mark.parametrize("key", ["x", "1234", "12345678", "answer", "-12.5678", "EMPTY"])
def test_a_dummy_key_mangles_no_answer(monkeypatch, key):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    reply = "The answer is 12 x 12345678, or -12.5678. EMPTY"
    assert redactor(spec_for("gpt-4o"))(reply) == reply


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(SetupError, match=re.escape("pip install 'symgate[local]'")):
        check_ready(spec_for("smollm2-135m"))


def test_nothing_heavy_is_imported_before_connect():
    program = """
import os, pathlib, sys
from model_fixtures import connect, prices, redaction, resolve
os.environ["OPENAI_API_KEY"] = "x"
for name in ("gpt-4o", "smollm2-135m"):
    spec = resolve.resolve(name, tables={}, url=None, options={}, max_tokens=None,
                            default_max_tokens=9, base=pathlib.Path())
    connect.check_ready(spec), redaction.redactor(spec), spec.shaping()
print({"openai", "anthropic", "aiohttp", "torch", "genai_prices", "symgate"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


@pytest.mark.parametrize("prompt_tokens", [1000, 99_999, 100_001, 300_000])
@pytest.mark.parametrize(
    ("name", "provider"),
    [
        ("claude-3-haiku", "anthropic"),
        ("claude-haiku-5-5", "anthropic"),
        ("gpt-6-luna", "openai"),
        ("gemini-3.8-flash", "google"),
    ],
)
def test_prices_agree_with_the_library_in_every_tier(name, provider, prompt_tokens):
    spec = spec_for(name)
    usage = Usage(input_tokens=prompt_tokens, output_tokens=700)
    listed = float(calc_price(usage, spec.id, provider_id=provider).total_price)
    assert price_of(spec).cost(prompt_tokens, 700) == pytest.approx(listed)
    assert price_of(spec, batch=True).cost(prompt_tokens, 700) == pytest.approx(listed / 2)


def test_prices_from_options_and_unpriced_models():
    assert price_of(spec_for("openai:our-finetune")) is None
    assert price_of(spec_for("smollm2-135m")) is None
    assert price_of(spec_for("gpt-4o", url=URL)) is None
    assert price_of(spec_for("gpt-4o", url=URL, input_price="1")) is None
    own = price_of(spec_for("gpt-4o", url=URL, input_price="2", output_price="0"))
    assert own.cost(500_000, 99) == 1
    priority = price_of(spec_for("gpt-6-luna", **{"extra_body.service_tier": "priority"}))
    assert priority.cost(10, 10) > price_of(spec_for("gpt-6-luna")).cost(10, 10)
