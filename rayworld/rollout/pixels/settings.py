"""How a pixel game is played."""

from dataclasses import dataclass

from rayworld.base.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class GameSettings(Settings):
    """These hold in training and in evaluation alike."""

    sticky: float = setting(0.25, "Atari: the chance that a tick repeats the last action", within=(0, 0.99))
    noops: int = setting(30, "Atari: an episode starts with 1 to this many idle ticks", within=(0, 10_000))
    time_limit: int = setting(2_500, "steps after which an episode is cut off", within=(1, 1e7))
    reset_seed: int = setting(-1, "fixes the layout of every episode; -1 deals a new one", within=(-1, 2**32 - 1))


@dataclass(frozen=True, kw_only=True)
class CollectSettings(Settings):
    actors: int = setting(1, "rollout actors", within=(1, 1_024))
    games: int = setting(16, "that each plays side by side", within=(1, 1_024))
    round: int = setting(512, "steps that each takes before it gets new weights", within=(1, 1e6))
    piece: int = setting(256, "steps after which an unfinished episode is sent to the replay", within=(2, 1e7))
    starts: float = setting(0.0, "share of the games that start on the archive's best trajectory", within=(0, 1))
    stay: int = setting(40, "steps that such an episode lasts without getting further", within=(1, 1e7))
