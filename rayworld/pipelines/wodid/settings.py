"""Everything that decides a WODID run. Defaults stack: the game's, the method's, and then the preset's."""

from dataclasses import dataclass
from typing import Any

from rayworld.base.settings import Settings, flatten, setting
from rayworld.dreamer.settings import ModelSettings, ReplaySettings, TrainSettings
from rayworld.explore.settings import ENV_VERSION, StrategySettings
from rayworld.rollout.pixels.settings import CollectSettings, GameSettings

MONTEZUMA = "MontezumaRevenge"

_PAPER = {
    "method": "plain",
    "steps": 25_000_000,
    "prefill_steps": 10_000_000,
    "greedy": True,
    "game": {"time_limit": 27_000},
    "explore": {"method": "wodid", "export": {"steps": 50_000, "context": 1_000_000}},
    "collect": {"games": 1, "piece": 27_000},
    "model": {"vision": "conv", "side": 64, "width": 48, "memory": 600, "groups": 32, "classes": 32}
    | {"sharpness": 1, "layers": 4, "units": 400},
    "train": {"every": 16, "batch": 16, "length": 50, "dreams": 800, "horizon": 15, "discount": 0.999}
    | {"model_rate": 2e-4, "actor_rate": 4e-5, "critic_rate": 1e-4, "slow_critic": 100},
    "train.loss": {"reward": 1, "discount": 5, "kl": 0.1, "entropy": 1e-3, "shaping": 1},
    "replay": {"capacity": 2_000_000, "draw": "episodes"},
}
_TINY = {
    "steps": 4_000,
    "prefill_steps": 2_000,
    "probe_steps": 1_000,
    "eval_episodes": 4,
    "game": {"time_limit": 200},
    "explore": {"export": {"steps": 1_000}},
    "collect": {"games": 4, "round": 128},
    "model": {"side": 16, "width": 48, "memory": 32, "groups": 6, "classes": 8, "layers": 1, "units": 32},
    "train": {"every": 16, "pretrain": 20, "batch": 16, "length": 6, "dreams": 64, "horizon": 5},
}
PRESETS: dict[str, dict[str, Any]] = {"small": {}, "paper": flatten(_PAPER), "tiny": flatten(_TINY)}

_IMAGINATION = {"train.pretrain": 400, "replay.rewarded": 0.35, "replay.mortal": True}
_FOLLOWING = {"collect.starts": 0.75, "train.loss.imitation": 0.2}
_PRACTISING = {
    "replay": {"progress": 0.05, "rewarded": 0.1, "capacity": 200_000},
    "train": {"horizon": 5, "dreams": 64},
    "train.loss": {"self_imitation": 3, "grounding": 1, "reinforce": 0.3, "entropy": 6e-3},
}
METHODS: dict[str, dict[str, Any]] = {
    "guided": _IMAGINATION | _FOLLOWING | flatten(_PRACTISING),
    "imagination": _IMAGINATION,
    "plain": {},
    "imitation": _FOLLOWING | {"train.world_model": False},
}
FROM_THE_BEST = ("collect.starts", "train.loss.imitation", "replay.progress")
"""Settings that need the archive's best trajectory."""
PREFILLS: dict[str, dict[str, Any]] = {"archive": {}, "random": {"method": "plain"}}
PAPER_RANDOM_PREFILL = {"prefill_steps": 50_000}
ON_ATARI = {"train.every": 64}  # Its steps are cheap beside an update, and many are needed.
OFF_ATARI = {"game.sticky": 0, "game.noops": 0}
ON_MONTEZUMA = {"target": 2_500}
PAPER_ON_MONTEZUMA = {"train.discount": 0.99}


@dataclass(frozen=True, kw_only=True)
class WodidSettings(Settings):
    env: str = setting(f"ALE/{MONTEZUMA}-v5", "a Gymnasium id, or MODULE:ID, with pixels and discrete actions")
    env_version: str = setting("", ENV_VERSION)
    prefill: str = setting(
        "archive", "what first fills the replay; random is the control, always with the method plain", choices=PREFILLS
    )
    method: str = setting(
        "guided",
        "all our additions; those that leave the policy to imagination; none; or imitation with no world model",
        choices=METHODS,
    )
    preset: str = setting("small", "defaults for all other settings; paper needs a GPU", choices=PRESETS)
    seed: int = setting(0, "decides the exploration, the networks' start and the deals", within=(0, 2**32 - 1))
    steps: int = setting(1_000_000, "in the game, the prefill's included", within=(2, 1e12))
    prefill_steps: int = setting(150_000, "of exploration or random play; by default at most half", within=(1, 1e12))
    archive: str = setting("", "take the archive from this run of `rayworld explore`, and count its steps")
    probe_steps: int = setting(
        100_000, "of an exploration apart, whose states test the model's predictions; 0 is none", within=(0, 1e12)
    )
    eval_episodes: int = setting(50, "episodes of evaluation, each from a true reset", within=(1, 1_000_000))
    greedy: bool = setting(False, "whether evaluation takes the likeliest action instead of drawing one")
    target: float = setting(0.5, "the score whose steps are reported; 2,500 on Montezuma", within=(-1e12, 1e12))
    game: GameSettings = GameSettings()  # noqa: RUF009
    collect: CollectSettings = CollectSettings()  # noqa: RUF009
    model: ModelSettings = ModelSettings()  # noqa: RUF009
    train: TrainSettings = TrainSettings()  # noqa: RUF009
    replay: ReplaySettings = ReplaySettings()  # noqa: RUF009
    explore: StrategySettings = StrategySettings()  # noqa: RUF009
