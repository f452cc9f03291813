"""A Dreamer that acts: in many games at once, or in one for a user."""

import numpy as np
import torch
from numpy.typing import NDArray

from rayworld.dreamer.layers import draw
from rayworld.dreamer.networks import Networks
from rayworld.dreamer.rssm import State


class Policy:
    """Keeps a state for each of `count` games. The latent is always sampled; the action is unless it is `greedy`."""

    def __init__(self, networks: Networks, count: int, *, greedy: bool, rng: np.random.Generator) -> None:
        self.networks, self._greedy, self._rng = networks, greedy, rng
        self._state = networks.rssm.initial(count)

    @torch.inference_mode()
    def act(self, games: NDArray[np.int64], images: NDArray[np.uint8], previous: NDArray[np.int64]) -> list[int]:
        """`previous` holds the action that led to each of these games' frames, or -1 where an episode starts."""
        networks, lanes, before = self.networks, torch.from_numpy(games), torch.from_numpy(previous)[None]
        uniform = torch.from_numpy(self._rng.random((len(games), networks.rssm.groups + 1), np.float32))
        state = State(*(part[lanes] for part in self._state))
        state = networks.perceive(state, torch.from_numpy(images)[None], before, before < 0, uniform[None, :, 1:])
        for held, part in zip(self._state, state, strict=True):
            held[lanes] = part[0]
        logits = networks.actor(state.features()[0])
        return (logits.argmax(-1) if self._greedy else draw(logits.softmax(-1), uniform[:, 0])).tolist()
