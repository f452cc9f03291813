"""Everything that decides a Reader run."""

from dataclasses import dataclass
from typing import Any

from rayworld.base.settings import Settings, flatten, setting
from rayworld.data.scene import MAX_SIZE
from rayworld.envs.rtfm.spec import HARDEST, MIN_SIZE, PAPER_SIZE, SPLITS, VARIANTS
from rayworld.reader.settings import ModelSettings, TrainSettings
from rayworld.rollout.settings import CollectSettings
from rayworld.search.settings import SearchSettings

_EPOCH = 1_000_000 / 512
_UCT = {"search.planner": "uct", "search.simulations": 400}
_PAPER_TRAINING = flatten(
    {"train": {"sampling": "balanced", "optimiser": "adam", "unfamiliar": 0}, "model": {"reward": "txt2pi"}}
)
_APPENDIX_B = {"batch": 512, "learning_rate": 1e-4, "warm_up": 400, "decay": 0}
_APPENDIX_B |= {"updates": round(114 * _EPOCH), "reseeding": round(6 * _EPOCH)}

PRESETS: dict[str, dict[str, Any]] = {
    "fast": {},
    "paper": _PAPER_TRAINING | _UCT | flatten({"model": {"dynamics": "vqvae", "codes": 32}, "train": _APPENDIX_B}),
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
    "transformer": _PAPER_TRAINING | _UCT | {"model.dynamics": "autoregressive", "search.simulations": 100},
    "txt2pi": {},
    "oracle": _UCT,
    "random": {},
}
PLUGGABLE = ("model.dynamics", "model.reward", "search.planner")
MODEL_BASED = ("reader", "transformer")
LEARNED = (*MODEL_BASED, "txt2pi")
_SMALL_TRANSFORMER = {"model": {"width": 64, "feedforward": 128, "dropout": 0}, "train": {"learning_rate": 2e-3}}
_SMALL_IMPALA = {"train.batch": 128, "train.unroll": 8, "train.learning_rate": 3e-4}
BASELINES: dict[str, dict[str, dict[str, Any]]] = {
    "transformer": {
        "paper": {"model.width": 256, "model.feedforward": 1_024},
        "fast": flatten(_SMALL_TRANSFORMER),
        "tiny": flatten(_SMALL_TRANSFORMER) | {"eval_episodes": 10, "search.simulations": 16},
    },
    "txt2pi": {
        "paper": {"frames": 100_000_000, "train.batch": 24 * 80, "train.unroll": 80, "train.learning_rate": 5e-4},
        "fast": _SMALL_IMPALA,
        "tiny": _SMALL_IMPALA,
    },
}
"""What each preset means for a baseline."""
OWN_GAME = {"variant": "own", "frames": 100_000, "collect.rounds": 4}


def urgency(turns: int) -> dict[str, float]:
    """A scene shows no clock, so the search discounts by the time limit. RTFM's 1,000 turns give its own defaults."""
    discount = min(max(1 - 1.5 / (turns or 1_000), 0.8), SearchSettings.discount)
    return {"search.discount": round(discount, 3), "search.optimism": round(0.94 * discount**8, 2)}


def stacked_defaults(chosen: dict[str, Any]) -> dict[str, Any]:
    preset, method = chosen.get("preset", "fast"), chosen.get("method", "reader")
    own = OWN_GAME | ({"collect.rounds": 1} if chosen.get("data") else {}) if chosen.get("env") else {}
    return own | PRESETS[preset] | METHODS[method] | BASELINES.get(method, {}).get(preset, {}) | chosen


@dataclass(frozen=True, kw_only=True)
class ReaderSettings(Settings):
    variant: str = setting(
        HARDEST, "the game; `all` is the paper's eight, and `own` goes with env", choices=(*VARIANTS, "own")
    )
    seed: int = setting(0, "decides the data, the model's start and the deals of evaluation", within=(0, 2**32 - 1))
    method: str = setting(
        "reader",
        "who is evaluated: Reader, the paper's two learned baselines, search in the true game, or chance",
        choices=METHODS,
    )
    preset: str = setting("fast", "defaults for all other settings; paper needs a GPU", choices=PRESETS)
    frames: int = setting(1_000_000, "transitions to learn from", within=(1, 100_000_000))
    eval_episodes: int = setting(1_000, "episodes of evaluation", within=(1, 1_000_000))
    eval_split: str = setting("test", "their rule sets; choose settings on val", choices=SPLITS)
    size: int = setting(PAPER_SIZE, "side of the room, wall included", within=(MIN_SIZE, MAX_SIZE))
    wording: str = setting("", "a file of sentence templates or names for the nl variants")
    env: str = setting("", "a game of your own that yields scenes, as MODULE:ID")
    data: str = setting("", "learn from this dataset instead of collecting one")
    collect: CollectSettings = CollectSettings()  # noqa: RUF009
    model: ModelSettings = ModelSettings()  # noqa: RUF009
    train: TrainSettings = TrainSettings()  # noqa: RUF009
    search: SearchSettings = SearchSettings()  # noqa: RUF009
