"""The limit of an update: its arithmetic, at the device's rate of matrix products."""

import torch
from torch.utils.flop_counter import FlopCounterMode

from rayworld.base.devices import device_for
from rayworld.base.errors import InputError
from rayworld.pipelines.bench.figures import BenchSettings, Figure, Work, in_turns

_MATRIX_SIDES = {"cpu": 2_048, "cuda": 8_192}


def device_of(settings: BenchSettings) -> str:
    if settings.device == "cuda" and not torch.cuda.is_available():
        raise InputError("--device is cuda, and torch finds no GPU here")
    return device_for(gpu=settings.device != "cpu")


def operations_of(update: Work) -> int:
    """In torch's products and convolutions. The counter cannot see into oneDNN's or cuDNN's LSTM."""
    with (
        torch.backends.mkldnn.flags(enabled=False, allow_tf32=None),
        torch.backends.cudnn.flags(enabled=False),
        FlopCounterMode(display=False) as counter,
    ):
        update()
    return counter.get_total_flops()


def finished(work: Work, device: str) -> Work:
    return lambda: (work(), torch.get_device_module(device).synchronize())


def beside_arithmetic(settings: BenchSettings, name: str, size: str, update: Work, operations: int) -> Figure:
    device = device_of(settings)
    matrix = torch.rand(_MATRIX_SIDES[device], _MATRIX_SIDES[device], device=device)
    (product,) = in_turns(settings.seconds / 4, finished(lambda: matrix @ matrix, device))
    (ours,) = in_turns(settings.seconds, finished(update, device))
    limit = f"limit: {operations / 1e9:,.3g} GFLOP at the {device} matrix rate"
    return Figure(f"update, {name}", size, ours, beside=(limit, product * operations / (2 * len(matrix) ** 3)))
