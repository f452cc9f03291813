"""A trained Dreamer, for a user's own loop."""

import numpy as np
from numpy.typing import ArrayLike

from rayworld.base.errors import InputError
from rayworld.data.image_kernels import shrink
from rayworld.data.images import Image, as_image
from rayworld.data.recordings import NO_ACTION
from rayworld.data.tensors import TensorFile
from rayworld.dreamer.networks import Networks
from rayworld.dreamer.policy import Policy

_LUMA = np.array([0.2989, 0.587, 0.114])  # As the Atari emulator weighs red, green and blue.


class DreamerAgent:
    """It remembers the episode so far, so call `reset` before each new one."""

    def __init__(self, stored: TensorFile, *, greedy: bool | None = None, seed: int | None = None) -> None:
        self.networks, self._brightest = Networks.restore(stored), stored.about["brightest"]
        greedy = stored.about["settings"]["greedy"] if greedy is None else greedy
        self._policy = Policy(self.networks, 1, greedy=greedy, rng=np.random.default_rng(seed))
        self.reset()

    def reset(self) -> None:
        self._action = NO_ACTION

    def act(self, frame: ArrayLike) -> int:
        """The index of an action, from 0. The frame is the game's own, or one already shrunk to `networks.image`."""
        (self._action,) = self._policy.act(np.zeros(1, np.int64), self._see(frame)[None], np.array([self._action]))
        return self._action

    def _see(self, frame: ArrayLike) -> Image:
        pixels, wanted = np.asarray(frame), self.networks.image
        if pixels.dtype.kind not in "buif" or pixels.ndim not in (2, 3) or not pixels.size:
            raise InputError(f"a frame is an array of pixels with 2 or 3 axes, got {pixels.dtype} {pixels.shape}")
        is_fraction = self._brightest == 255 and pixels.dtype.kind in "bf" and pixels.max() <= 1
        brightest = 1 if is_fraction else self._brightest
        if not 0 <= pixels.min() <= pixels.max() <= brightest:
            raise InputError(f"this game's pixels are from 0 to {brightest:g}, got {pixels.min()} to {pixels.max()}")
        image = as_image(pixels, brightest)
        if (image.shape[2], wanted[2]) == (3, 1):
            image = np.rint(image @ _LUMA).astype(np.uint8)[..., None]
        if (image := shrink(image, *wanted[:2])).shape != wanted:
            raise InputError(f"this agent sees frames of at least {wanted}, got {pixels.shape}")
        return image
