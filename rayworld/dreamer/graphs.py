"""Running a function of tensors as one CUDA graph. Launches, not arithmetic, set a small model's pace on a GPU."""

from collections.abc import Callable

import torch
from torch import Tensor

WARM_UP_CALLS = 3
"""Compilation, cuDNN's choices and the optimisers' states must all be there before a capture."""


class Graphed:
    """Every call has the function's effects once. Its inputs must keep their shapes."""

    def __init__(self, function: Callable[..., Tensor]) -> None:
        self._function, self._calls = function, 0
        self._graph, self._stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()

    def __call__(self, *inputs: Tensor) -> Tensor:
        self._calls += 1
        if self._calls <= WARM_UP_CALLS:
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                output = self._function(*inputs)
            torch.cuda.synchronize()
            return output
        if self._calls == WARM_UP_CALLS + 1:
            self._inputs = [tensor.clone() for tensor in inputs]
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._output = self._function(*self._inputs)
        for held, tensor in zip(self._inputs, inputs, strict=True):
            held.copy_(tensor)
        self._graph.replay()
        return self._output.clone()
