"""Stored PNG and GIF files."""

import io

from rayworld.base.errors import DamagedFileError
from rayworld.data.storage import Location


def read_picture(file: Location) -> bytes:
    """Its bytes, once every frame has been decoded."""
    from PIL import Image, ImageSequence  # Deferred: --help needs no Pillow.

    content = file.read()
    try:
        for frame in ImageSequence.Iterator(Image.open(io.BytesIO(content), formats=("PNG", "GIF"))):
            frame.load()
    except Exception:  # Pillow's decoders raise many kinds.
        raise DamagedFileError(f"{file} is damaged") from None
    return content
