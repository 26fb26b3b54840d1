"""The gate on a real model: SmolLM2-360M, with its weights quantised behind its name.

    python benchmarks/quantised.py [SCRATCH_FOLDER]

Each copy goes through one of llama.cpp's quantisers, from the gguf package, and is checked against
the recorded baseline. The script succeeds if `-m unchanged` finds the token probabilities changed
at 4 and 5 bits and not at 8 or 16, and if the whole `quick` profile is green at 8 bits and red at
4. It takes about half an hour on two cores, and 1.5 GB of scratch space.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
BASELINE = Path(__file__).absolute().parents[1] / "ci" / "baselines" / "smollm2-360m.quick.json"
EXPECTED = {"Q4_0": (True, 1), "Q8_0": (False, 0), "Q5_0": (True, None), "BF16": (False, None)}
"""Whether the probabilities move, and the exit code of the whole profile where that is run."""


def install_copy(cache: Path, kind: str) -> None:
    """A Hugging Face cache in which the model's name stands for a copy, as after a silent swap."""
    import torch
    from gguf import GGMLQuantizationType, dequantize, quantize
    from huggingface_hub import snapshot_download
    from safetensors.torch import load_file, save_file

    original = Path(snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "*.safetensors"]))
    repository = cache / original.parents[1].name
    copy = repository / "snapshots" / original.name
    shutil.copytree(original.parents[1] / "refs", repository / "refs", dirs_exist_ok=True)
    shutil.copytree(original, copy, dirs_exist_ok=True)
    weights, form = load_file(original / "model.safetensors"), GGMLQuantizationType[kind]
    for name, tensor in weights.items():
        if name.endswith("_proj.weight"):
            rounded = dequantize(quantize(tensor.float().numpy(), form), form)
            weights[name] = torch.from_numpy(rounded)
    save_file(weights, copy / "model.safetensors", {"format": "pt"})


def run(scratch: Path, name: str, *flags: str) -> tuple[int, dict]:
    flags += ("--model=smollm2-360m", "--profile=quick", f"--baseline={BASELINE}")
    command = [sys.executable, "-m", "symgate", "run", *flags, f"--run-dir={name}"]
    offline = {"HF_HUB_CACHE": str(scratch / "hub"), "HF_HUB_OFFLINE": "1"}
    code = subprocess.run(command, cwd=scratch, env=os.environ | offline, check=False).returncode
    return code, json.loads((scratch / name / "summary.json").read_text())


def main(scratch: Path) -> int:
    found, lines = {}, []
    for kind, (_, expected_code) in EXPECTED.items():
        install_copy(scratch / "hub", kind)
        # The weights are published in bfloat16, so that copy differs by computing in it.
        dtype = ["--model-option=dtype=bfloat16"] * (kind == "BF16")
        _, summary = run(scratch, f"{kind}-unchanged", "-m", "unchanged", *dtype)
        sign = next(sign for sign in summary["signs"] if sign["sign"] == "token_probabilities")
        lines.append(f"{kind}: token probabilities differ by {sign['after']:.3f}")
        code = None
        if expected_code is not None:
            code, summary = run(scratch, kind)
            correct = sum(case["correct"] for case in summary["cases"])
            lines[-1] += f"; {correct} correct, exit code {code}"
        found[kind] = sign["moved"], code
    print(*lines, sep="\n")
    return found != EXPECTED


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as default:
        sys.exit(main(Path(sys.argv[1] if sys.argv[1:] else default).absolute()))
