"""The gate on a real loss: SmolLM2-360M against a copy of it with 4-bit weights.

    python benchmarks/quantised.py [SCRATCH_FOLDER]

Both run the quick profile against the recorded baseline. The script succeeds if the original is
green and the copy is red. It takes under ten minutes on two cores, and 1.5 GB of scratch space.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
COPY = "smollm2-360m-4bit"
BASELINE = Path(__file__).absolute().parents[1] / "ci" / "baselines" / "smollm2-360m.quick.json"


def save_rounded(folder: Path) -> None:
    """Round each row of the decoder's linear layers to the 15 levels that signed 4 bits hold."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    with torch.no_grad():
        for layer in model.model.layers.modules():
            if isinstance(layer, torch.nn.Linear):
                step = layer.weight.abs().amax(dim=1, keepdim=True) / 7
                layer.weight.copy_((layer.weight / step).round() * step)
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(MODEL).save_pretrained(folder)


def gate(scratch: Path, model: str, run: str) -> int:
    flags = [f"--model={model}", "--profile=quick", f"--baseline={BASELINE}", f"--run-dir={run}"]
    command = [sys.executable, "-m", "symgate", "run", *flags]
    return subprocess.run(command, cwd=scratch, check=False).returncode


def main(scratch: Path) -> int:
    save_rounded(scratch / COPY)
    codes = gate(scratch, f"hf:./{COPY}", "4bit"), gate(scratch, "smollm2-360m", "original")
    print(f"exit codes: {codes[0]} for the 4-bit copy, {codes[1]} for the original")
    return codes != (1, 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as default:
        sys.exit(main(Path(sys.argv[1] if sys.argv[1:] else default)))
