"""Frames of games that are played from pixels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
"""`[height, width, channels]`, contiguous."""


def as_image(observation: Any, brightest: float) -> Image:
    """From pixels of 0 to `brightest`, whose channels may be absent or come first."""
    pixels = np.atleast_3d(observation)
    if pixels.shape[0] < min(pixels.shape[1:]) and pixels.shape[2] > 4:
        pixels = np.moveaxis(pixels, 0, 2)
    if brightest != 255:
        pixels = np.rint(pixels * (255 / brightest))
    return np.array(pixels, np.uint8, order="C")


def as_picture(image: Image) -> Image:
    """Red, green and blue. Where channels are kinds of thing, each gets a hue."""
    if image.shape[2] == 4 and image[..., 3].min() == 255:  # Opaque, and not a fourth kind of thing.
        image = image[..., :3]
    channels = image.shape[2]
    if channels in (1, 3):
        return np.repeat(image, 3 // channels, axis=2)
    hues = 2 * np.pi * (np.arange(channels)[:, None] / channels + np.arange(3) / 3)
    return (image[..., None] * (0.6 + 0.4 * np.cos(hues))).max(2).astype(np.uint8)
