"""The state of a network or an optimiser as named arrays, so that a checkpoint needs no pickle."""

from collections.abc import Mapping
from typing import Any

import torch
from numpy.typing import NDArray

from rayworld.base.settings import group


def arrays_of(network: torch.nn.Module, prefix: str | tuple[str, ...] = "") -> dict[str, NDArray[Any]]:
    """Copies, which later updates leave alone, of those whose names have the prefix."""
    state = network.state_dict()
    return {name: state[name].to("cpu", copy=True).numpy() for name in state if name.startswith(prefix)}


def load_arrays(
    network: torch.nn.Module, arrays: Mapping[str, NDArray[Any]], prefix: str | tuple[str, ...] = ""
) -> None:
    names = [name for name in network.state_dict() if name.startswith(prefix)]
    network.load_state_dict({name: torch.tensor(arrays[name]) for name in names}, strict=not prefix)


def moments_of(optimiser: torch.optim.Optimizer, prefix: str = "adam") -> dict[str, NDArray[Any]]:
    return {
        f"{prefix}.{index}.{key}": tensor.to("cpu", copy=True).numpy()
        for index, state in optimiser.state_dict()["state"].items()
        for key, tensor in state.items()
    }


def restore_moments(optimiser: torch.optim.Optimizer, arrays: Mapping[str, NDArray[Any]], prefix: str = "adam") -> None:
    parameters = [parameter for each in optimiser.param_groups for parameter in each["params"]]
    state: dict[int, dict[str, torch.Tensor]] = {}
    for label, array in group(arrays, prefix).items():
        index, key = label.split(".")
        # Fused Adam takes a moment to be laid out in memory like its parameter.
        like = torch.empty_like(parameters[int(index)]) if array.ndim else torch.empty(())
        state.setdefault(int(index), {})[key] = like.copy_(torch.tensor(array))
    optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
