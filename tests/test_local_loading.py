"""Loading a model: where it goes, and what is said when it cannot be loaded."""

import json
import shutil

import pytest

from model_fixtures.errors import SetupError
from model_fixtures.messages import Prompt
from model_fixtures.options import LocalOptions
from tests.tiny_models import ask_all, local_client, save_tiny_model

pytestmark = pytest.mark.slow

GB = 10**9
COMMIT = "0123456789" * 4


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("model"))


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "model")


@pytest.fixture
def hub_cache(tmp_path, monkeypatch):
    """An empty cache, and no network."""
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    return tmp_path / "hub"


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_loading_and_asking_print_nothing(tmp_path, capfd, caplog):
    folder = save_tiny_model(tmp_path, "mamba", generation={"do_sample": True, "top_k": 3})
    capfd.readouterr()
    caplog.clear()
    ask_all(local_client(folder), [Prompt("1"), Prompt("22")])
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")


def test_a_cached_hub_model_loads_offline_and_names_its_commit(original, hub_cache):
    repository = hub_cache / "models--acme--tiny"
    shutil.copytree(original, repository / "snapshots" / COMMIT)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(COMMIT)
    (reply,) = ask_all(local_client("acme/tiny"), [Prompt("1")])
    assert reply.served_model == f"acme/tiny@{COMMIT}"


def test_no_network(hub_cache):
    with pytest.raises(SetupError, match=r"not in the local cache.*Check the network"):
        local_client("acme/tiny")


@pytest.mark.parametrize(
    ("error", "message"),
    [
        ("GatedRepoError", r"is gated\. Ask for access at https://huggingface.co/acme/tiny"),
        ("RepositoryNotFoundError", "neither a folder nor a model.*Check the spelling"),
        ("RevisionNotFoundError", "has no revision 'v2'"),
    ],
)
def test_what_the_hub_refuses(hub_cache, monkeypatch, error, message):
    from unittest.mock import Mock

    from huggingface_hub import errors

    refusal = getattr(errors, error)("no", response=Mock(headers={}))
    monkeypatch.setattr("transformers.utils.hub.hf_hub_download", Mock(side_effect=refusal))
    with pytest.raises(SetupError, match=message):
        local_client("acme/tiny", revision="v2")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "There is no folder"),
        (lambda f: (shutil.rmtree(f), f.touch()), "is a file.*--model-url"),
        (lambda f: (f / "config.json").unlink(), "has no config.json"),
        (lambda f: (f / "config.json").write_text("{"), "could not be loaded.*JSON"),
        (lambda f: (f / "model.safetensors").unlink(), "could not be loaded.*model.safetensors"),
        (lambda f: (f / "model.safetensors").write_text("cut"), "files are whole"),
        (lambda f: [p.unlink() for p in f.glob("tokenizer*")], "has no tokenizer"),
        (lambda f: edit_config(f, model_type="unheard_of"), "could not be loaded.*unheard_of"),
        (lambda f: edit_config(f, num_hidden_layers=3), "lacks 9 of the weights"),
        (lambda f: edit_config(f, hidden_size=64), "weights .* do not have the shapes"),
        (lambda f: edit_config(f, vocab_size=10**12), "GB of memory is free"),
    ],
)
def test_a_bad_folder(folder, damage, message):
    damage(folder)
    with pytest.raises(SetupError, match=message) as caught:
        local_client(folder)
    assert "\n" not in str(caught.value)


def test_a_models_own_code_runs_only_on_request(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "py"))
    monkeypatch.syspath_prepend(tmp_path / "py")
    (folder / "own.py").write_text(
        "from transformers import LlamaConfig, LlamaForCausalLM\n"
        f"open({str(tmp_path / 'ran')!r}, 'w').close()\n"
        "class Config(LlamaConfig): model_type = 'own'\n"
        "class Model(LlamaForCausalLM): config_class = Config\n"
    )
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    edit_config(folder, model_type="own", auto_map=classes)
    with pytest.raises(SetupError, match="--model-option trust_remote_code=true"):
        local_client(folder)
    assert not (tmp_path / "ran").exists()
    (reply,) = ask_all(local_client(folder, trust_remote_code=True), [Prompt("1")])
    assert reply.output_tokens
    assert (tmp_path / "ran").exists()


def test_an_adapter_is_put_on_its_base_model(original, tmp_path):
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM

    lora = LoraConfig(target_modules=["v_proj"], lora_alpha=256, init_lora_weights=False)
    get_peft_model(AutoModelForCausalLM.from_pretrained(original), lora).save_pretrained(tmp_path)
    prompts = [Prompt("1"), Prompt("2 + 2")]
    adapted, base = (ask_all(local_client(f), prompts) for f in (tmp_path, original))
    assert [reply.text for reply in adapted] != [reply.text for reply in base]


def test_half_precision_on_request(original):
    client = local_client(original, dtype="bfloat16")
    assert ask_all(client, [Prompt("1")])[0].output_tokens
    assert (client.facts.sent["dtype"], client.facts.sent["batching"]) == ("bfloat16", "refilled")


@pytest.mark.parametrize(
    ("hardware", "billions", "trained_in", "options", "device", "dtype"),
    [
        ({}, 1, "bfloat16", {}, "cpu", "float32"),
        ({"cuda": (24,), "bfloat16": True}, 7, "bfloat16", {}, "cuda:0", "bfloat16"),
        ({"cuda": (24,), "bfloat16": True}, 7, "float16", {}, "cuda:0", "float16"),
        ({"cuda": (24,), "bfloat16": True}, 1, "float32", {}, "cuda:0", "float32"),
        ({"cuda": (24,), "bfloat16": True}, 7, "float32", {}, "cuda:0", "bfloat16"),
        ({"cuda": (16,)}, 1, "bfloat16", {}, "cuda:0", "float32"),
        ({"cuda": (16,)}, 6, "bfloat16", {}, "cuda:0", "float16"),
        ({"cuda": (2, 24), "bfloat16": True}, 7, "bfloat16", {}, "cuda:1", "bfloat16"),
        ({"cuda": (24, 24), "bfloat16": True}, 14, "bfloat16", {}, None, "bfloat16"),
        ({"cuda": (24, 24)}, 14, "float16", {"device": "cuda:1"}, "cuda:1", "float16"),
        ({"cuda": (24, 24)}, 7, "float16", {"dtype": "float32"}, None, "float32"),
        ({"cuda": (24,)}, 1, "float16", {"device": "cpu"}, "cpu", "float32"),
        ({"mps": True, "bfloat16": True}, 7, "bfloat16", {}, "mps", "bfloat16"),
        ({"mps": True}, 7, "bfloat16", {}, "mps", "float16"),
    ],
)
def test_placement(hardware, billions, trained_in, options, device, dtype):
    from model_fixtures.local._placement import Hardware, Placement, place

    found = Hardware(32 * GB, **hardware | {"cuda": [n * GB for n in hardware.get("cuda", ())]})
    placement = place(LocalOptions(**options), found, billions * GB, trained_in)
    assert placement == Placement(device, dtype)


@pytest.mark.parametrize("device", ["gpu", "mps", "cuda:2"])
def test_a_device_that_is_not_there(original, monkeypatch, device):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setattr("torch.cuda.mem_get_info", lambda index: (GB, GB))
    monkeypatch.setattr("torch.cuda.is_bf16_supported", lambda including_emulation: True)
    with pytest.raises(SetupError, match=r"one of: auto, cuda, cuda:0, cuda:1, cpu\."):
        local_client(original, device=device)


def test_a_containers_memory_limit_counts(tmp_path, monkeypatch):
    import torch

    from model_fixtures.local import _placement

    monkeypatch.setattr(_placement, "_CGROUP", tmp_path)
    (tmp_path / "memory.stat").write_text("file 700\nanon 200\n")
    (tmp_path / "memory.max").write_text("1000\n")
    assert _placement.free_bytes(torch.device("cpu")) == 800
    (tmp_path / "memory.max").write_text("max\n")
    assert _placement.free_bytes(torch.device("cpu")) > 10**6
