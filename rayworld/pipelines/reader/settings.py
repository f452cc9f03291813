"""Everything that decides a Reader run."""

from dataclasses import dataclass
from typing import Any

from rayworld.base.settings import Settings, setting
from rayworld.data.scene import MAX_SIZE
from rayworld.envs.rtfm.spec import HARDEST, MIN_SIZE, PAPER_SIZE, VARIANTS
from rayworld.reader.settings import ModelSettings, TrainSettings
from rayworld.rollout.settings import CollectSettings
from rayworld.search.settings import SearchSettings

PRESETS: dict[str, dict[str, Any]] = {
    "fast": {},
    "tiny": {
        "frames": 20_000,
        "eval_episodes": 100,
        "train.updates": 300,
        "train.batch": 64,
        "search.simulations": 32,
    },
}
METHODS: dict[str, dict[str, Any]] = {
    "reader": {},
    "oracle": {"search.planner": "uct", "search.simulations": 400},  # The paper's Oracle MCTS.
    "random": {},
}


@dataclass(frozen=True, kw_only=True)
class ReaderSettings(Settings):
    variant: str = setting(HARDEST, "the game; `all` is the paper's eight", choices=VARIANTS)
    seed: int = setting(0, "decides the data, the model's start and the deals of evaluation", within=(0, 2**32 - 1))
    method: str = setting(
        "reader", "who is evaluated: the learned agent, search in the true game, or chance", choices=METHODS
    )
    preset: str = setting("fast", "defaults for all other settings; tiny is for trying things", choices=PRESETS)
    frames: int = setting(1_000_000, "transitions to learn from", within=(1, 100_000_000))
    eval_episodes: int = setting(1_000, "episodes of evaluation", within=(1, 1_000_000))
    eval_split: str = setting("test", "their rule sets; choose settings on val", choices=("test", "val", "train"))
    size: int = setting(PAPER_SIZE, "side of the room, wall included", within=(MIN_SIZE, MAX_SIZE))
    wording: str = setting("", "a file of sentence templates for the nl variants")
    data: str = setting("", "learn from this dataset instead of collecting one")
    collect: CollectSettings = CollectSettings()  # noqa: RUF009
    model: ModelSettings = ModelSettings()  # noqa: RUF009
    train: TrainSettings = TrainSettings()  # noqa: RUF009
    search: SearchSettings = SearchSettings()  # noqa: RUF009
