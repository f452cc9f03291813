"""A world model's open-loop predictions: it sees a few frames, and is then told only the actions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from rayworld.data.recordings import Recording
from rayworld.dreamer.networks import Networks
from rayworld.dreamer.rssm import State

SEEN, FORESEEN, WINDOWS = 5, 10, 256


class Forecast(NamedTuple):
    truth: NDArray[np.uint8]  # [SEEN + FORESEEN, N, height, width, channels]
    predicted: NDArray[np.uint8]  # The same; the first SEEN are reconstructions.

    def errors(self) -> dict[str, float]:
        """Squared errors of the foreseen frames, in pixels from 0 to 1 and summed over a frame.

        `still_error` is that of predicting that nothing will change.
        """
        truth = self.truth / 255
        guesses = {"prediction_error": self.predicted[SEEN:] / 255, "still_error": truth[SEEN - 1]}
        return {name: float(np.square(guess - truth[SEEN:]).sum((2, 3, 4)).mean()) for name, guess in guesses.items()}


def deep_windows(episodes: Sequence[Recording]) -> tuple[NDArray[np.uint8], NDArray[np.int64]] | None:
    """Frames and actions `[T, N]`, spread over the half of all windows that lies furthest from the reset."""
    length = SEEN + FORESEEN
    places = sorted(
        (len(episode.lead_in) + start, number, start)
        for number, episode in enumerate(episodes)
        for start in range(len(episode.actions) - length + 1)
    )
    if not (deep := places[len(places) // 2 :]):
        return None
    chosen = [deep[index] for index in np.linspace(0, len(deep) - 1, min(WINDOWS, len(deep)), dtype=int)]
    images = np.stack([episodes[number].images[start : start + length] for _, number, start in chosen], 1)
    actions = np.stack([episodes[number].actions[start : start + length] for _, number, start in chosen], 1)
    return images, actions.astype(np.int64)


@torch.inference_mode()
def forecast(networks: Networks, images: NDArray[np.uint8], actions: NDArray[np.int64]) -> Forecast:
    rssm, moves = networks.rssm, torch.from_numpy(actions)
    uniform = torch.rand(*actions.shape, rssm.groups, generator=torch.Generator().manual_seed(0))
    is_first = (torch.arange(SEEN) == 0)[:, None].expand(-1, moves.shape[1])
    seen = networks.perceive(
        rssm.initial(moves.shape[1]), torch.from_numpy(images[:SEEN]), moves[:SEEN], is_first, uniform[:SEEN]
    )
    states = [State(*parts) for parts in zip(*seen, strict=True)]
    for move, numbers in zip(moves[SEEN:], uniform[SEEN:], strict=True):
        states.append(rssm.imagine(states[-1], move, numbers))
    frames = torch.stack([networks.vision.pixels(networks.vision.decode(state.features())) for state in states])
    return Forecast(images, frames.round().clamp(0, 255).byte().numpy())
