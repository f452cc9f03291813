"""Recorded episodes of scenes as a GIF."""

from rayworld.data.episodes import Episodes
from rayworld.envs.rtfm.room_picture import scene_image
from rayworld.report.pictures import gif

_MOVE_MILLISECONDS, _PAUSE_MILLISECONDS = 500, 2_000
_MOST_FRAMES = 30  # Of an episode. A longer one loses its middle.


def replay(episodes: Episodes) -> bytes:
    frames, durations = [], []
    for index, has_won in enumerate(episodes.won):
        scenes = list(enumerate(episodes.scenes(index)))
        ending = "won" if has_won else "lost" if episodes.terminated[index] else "out of time"
        del scenes[_MOST_FRAMES // 2 : -_MOST_FRAMES // 2]
        for turn, scene in scenes:
            is_last = turn == scenes[-1][0]
            frames.append(scene_image(scene, f"Game {index + 1}, turn {turn}" + f": {ending}" * is_last))
            durations.append(_PAUSE_MILLISECONDS if is_last or not turn else _MOVE_MILLISECONDS)
    return gif(frames, durations)
