"""Recorded episodes of scenes as a GIF."""

from rayworld.data.episodes import Episodes
from rayworld.data.images import Image
from rayworld.envs.rtfm.room_picture import scene_images
from rayworld.report.pictures import gif

_MOVE_MILLISECONDS, _PAUSE_MILLISECONDS = 500, 2_000
_MOST_FRAMES = 30  # Of an episode. A longer one loses its middle.


def replay(episodes: Episodes) -> bytes:
    frames: list[Image] = []
    durations = []
    for index, has_won in enumerate(episodes.won):
        scenes = list(enumerate(episodes.scenes(index)))
        ending = "won" if has_won else "lost" if episodes.terminated[index] else "out of time"
        del scenes[_MOST_FRAMES // 2 : -_MOST_FRAMES // 2]
        last = scenes[-1][0]
        frames += scene_images(
            (scene, f"Game {index + 1}, turn {turn}" + f": {ending}" * (turn == last)) for turn, scene in scenes
        )
        durations += [_PAUSE_MILLISECONDS if turn in (0, last) else _MOVE_MILLISECONDS for turn, _ in scenes]
    return gif(frames, durations)
