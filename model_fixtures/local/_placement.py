"""Which device a model runs on, and in which dtype."""

import re
from dataclasses import dataclass
from pathlib import Path

import psutil
import torch

from model_fixtures.errors import SetupError
from model_fixtures.options import LocalOptions

_BYTES = {"float32": 4, "float16": 2, "bfloat16": 2}
_CGROUP = Path("/sys/fs/cgroup")
_WEIGHTS_SHARE = 0.8
"""The weights may take this share of a GPU's free memory. The rest is for the batch."""


@dataclass(frozen=True)
class Hardware:
    """Memory is in free bytes, and `cuda` has an entry for each GPU."""

    ram: int
    cuda: tuple[int, ...] = ()
    mps: bool = False
    bfloat16: bool = False
    """Emulated bfloat16 does not count."""

    @classmethod
    def find(cls, device: str) -> "Hardware":
        if device == "cpu":  # Even to ask a GPU for its free memory takes some of it.
            return cls(_free_ram())
        if torch.cuda.is_available():
            free = tuple(torch.cuda.mem_get_info(i)[0] for i in range(torch.cuda.device_count()))
            bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
            return cls(_free_ram(), cuda=free, bfloat16=bfloat16)
        if torch.backends.mps.is_available():
            return cls(_free_ram(), mps=True, bfloat16=torch.backends.mps.is_macos_or_newer(14, 0))
        return cls(_free_ram())


@dataclass(frozen=True)
class Placement:
    device: str | None
    """None spreads the layers over all GPUs."""
    dtype: str


def place(options: LocalOptions, hardware: Hardware, parameters: int, trained_in: str) -> Placement:
    """`parameters` is 0 where the size in memory cannot be told, as with quantised weights."""
    device = _checked(options.device, hardware)
    if device == "cpu":
        # Half precision is slower on most CPUs, and makes a reply depend on its batch.
        dtype: str = "float32" if options.dtype == "auto" else options.dtype
        _check_ram(parameters, dtype, hardware.ram)
        return Placement(device, dtype)

    if device == "mps":
        rooms = {device: hardware.ram}
    else:
        every = {f"cuda:{i}": free for i, free in enumerate(hardware.cuda)}
        rooms = every if device == "cuda" else {device: every[device]}

    def fits(dtype: str, room: int) -> bool:
        return parameters * _BYTES[dtype] <= _WEIGHTS_SHARE * room

    if options.dtype != "auto":
        dtype = options.dtype
    elif trained_in == "float16" or (trained_in == "bfloat16" and hardware.bfloat16):
        dtype = trained_in
    elif fits("float32", sum(rooms.values())):
        # Not float16 by choice: weights trained with a wider range overflow it.
        dtype = "float32"
    else:
        dtype = "bfloat16" if hardware.bfloat16 else "float16"
    freest = max(rooms, key=lambda name: rooms[name])
    return Placement(freest if len(rooms) == 1 or fits(dtype, rooms[freest]) else None, dtype)


def free_bytes(device: torch.device) -> int:
    return torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else _free_ram()


def _free_ram() -> int:
    """In a container the host's figure is no guide: going over the cgroup's limit kills."""
    free = int(psutil.virtual_memory().available)
    try:
        limit = int((_CGROUP / "memory.max").read_text())
        held = re.search(r"^anon (\d+)", (_CGROUP / "memory.stat").read_text(), re.MULTILINE)
    except (OSError, ValueError):
        return free
    if held:
        limit -= int(held[1])
    return min(free, limit)


def _checked(device: str, hardware: Hardware) -> str:
    present = []
    if hardware.cuda:
        present += ["cuda", *(f"cuda:{i}" for i in range(len(hardware.cuda)))]
    if hardware.mps:
        present.append("mps")
    present.append("cpu")
    if device == "auto":
        return present[0]
    if device not in present:
        raise SetupError(
            f"PyTorch finds no device {device!r} here. "
            f"Give --model-option device= one of: auto, {', '.join(present)}."
        )
    return device


def _check_ram(parameters: int, dtype: str, free: int) -> None:
    if (needed := parameters * _BYTES[dtype]) > free:
        smaller = "--model-option dtype=bfloat16, " if dtype == "float32" else ""
        raise SetupError(
            f"The model's weights take {needed / 1e9:.1f} GB in {dtype}, and {free / 1e9:.1f} GB "
            f"of memory is free. Use {smaller}a smaller model, or a server with --model-url."
        )
