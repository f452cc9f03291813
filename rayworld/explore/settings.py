"""Everything that decides an exploration."""

from dataclasses import dataclass
from typing import Any

from rayworld.base.settings import Settings, setting

_WHOLE_FRAMES = {"cells.kind": "fixed", "cells.width": 11, "cells.height": 8, "cells.depth": 8, "walk.stride": 1}
_PAPERS = {**_WHOLE_FRAMES, "walk.patience": 100, "walk.longest": 100, "walk.holds": "long", "walk.margin": 0}
METHODS: dict[str, dict[str, Any]] = {
    "frontier": {},
    "2019": {**_PAPERS, "select.weighting": "counts", "select.constant": 1},
    "nature": {**_PAPERS, "cells.kind": "dynamic", "select.weighting": "nature", "walk.past_death": True},
    "wodid": {**_PAPERS, "select.weighting": "counts", "return_by": "policy"},
}
RETURNS: dict[str, dict[str, Any]] = {"auto": {}, "snapshot": {}, "replay": {}, "policy": _WHOLE_FRAMES}


@dataclass(frozen=True, kw_only=True)
class CellSettings(Settings):
    kind: str = setting(
        "tiles",
        "a cell is one pixel of the downscaled frame, the whole of it, or the whole at a size that is searched for",
        choices=("tiles", "fixed", "dynamic"),
    )
    width: int = setting(16, "of the downscaled frame", within=(1, 256))
    height: int = setting(14, "of the downscaled frame", within=(1, 256))
    depth: int = setting(16, "its levels of brightness", within=(2, 255))
    scene: int = setting(4, "how finely tiles tell one screen from another, at first; 1 is not at all", within=(1, 8))


@dataclass(frozen=True, kw_only=True)
class SelectSettings(Settings):
    weighting: str = setting(
        "frontier", "ours, WODID's equation 1, or 1/√(seen + 1)", choices=("frontier", "counts", "nature")
    )
    power: float = setting(2.0, "frontier: how steeply a cell's weight falls with its visits", within=(0, 8))
    greed: float = setting(50.0, "frontier: the most that the best score multiplies a weight by", within=(1, 1e9))
    seen: float = setting(3.0, "counts: weight of the walks that touched a cell", within=(0, 1e6))
    chosen: float = setting(0.1, "counts: weight of the times that it was chosen", within=(0, 1e6))
    fruitless: float = setting(0.0, "counts: weight of those since it last improved the archive", within=(0, 1e6))
    constant: float = setting(0.0, "counts: added to every cell's weight", within=(0, 1e6))


@dataclass(frozen=True, kw_only=True)
class WalkSettings(Settings):
    patience: int = setting(40, "a walk ends after this many steps with no new cell", within=(1, 100_000))
    longest: int = setting(400, "and after this many in any case", within=(1, 100_000))
    holds: str = setting(
        "auto",
        "an action is held for 1 to 29 steps, the same but only until a frame recurs, or for 20 on average; "
        "auto is mixed on Atari and active elsewhere",
        choices=("auto", "mixed", "active", "long"),
    )
    stride: int = setting(0, "steps between looks at the frame; 0 is 4 on Atari and 1 elsewhere", within=(0, 100))
    margin: int = setting(14, "steps that must be survived after a visit for it to count as safe", within=(0, 1_000))
    past_death: bool = setting(False, "whether a walk goes on after losing a life")


@dataclass(frozen=True, kw_only=True)
class PolicySettings(Settings):
    width: int = setting(256, "of the network that returns to cells", within=(8, 4_096))
    batch: int = setting(512, "steps of returning for each round of PPO", within=(16, 100_000))
    learning_rate: float = setting(1e-3, "Adam's rate", within=(1e-7, 1))
    discount: float = setting(0.9, "weight of a reward one step later", within=(0, 0.9999))
    imitation: float = setting(1.0, "weight of the self-imitation loss", within=(0, 100))
    patience: int = setting(30, "steps that a return may fall behind before it is given up", within=(1, 100_000))


@dataclass(frozen=True, kw_only=True)
class ExportSettings(Settings):
    steps: int = setting(50_000, "the most in the dataset; 0 replays nothing, not even for pictures", within=(0, 1e7))
    context: int = setting(8, "shared steps that an episode repeats before it branches off", within=(0, 1e7))
    side: int = setting(64, "of its frames, at most", within=(1, 256))


@dataclass(frozen=True, kw_only=True)
class StrategySettings(Settings):
    """How to explore, whatever the game and the budget."""

    method: str = setting("frontier", "defaults for all other settings: ours, or a paper's", choices=METHODS)
    return_by: str = setting(
        "auto", "auto is policy under sticky actions, snapshot on Atari, and replay elsewhere", choices=RETURNS
    )
    sticky: float = setting(
        0.0, "Atari: the chance that a tick repeats the last action; usually 0.25", within=(0, 0.99)
    )
    cells: CellSettings = CellSettings()
    select: SelectSettings = SelectSettings()
    walk: WalkSettings = WalkSettings()
    policy: PolicySettings = PolicySettings()
    export: ExportSettings = ExportSettings()


ENV_VERSION = "keeps the runs of an edited game apart; for MODULE:ID, by default a digest of its source and its play"


@dataclass(frozen=True, kw_only=True)
class ExploreSettings(StrategySettings):
    env: str = setting("ALE/MontezumaRevenge-v5", "a Gymnasium id, or MODULE:ID, with pixels and discrete actions")
    env_version: str = setting("", ENV_VERSION)
    steps: int = setting(2_000_000, "to emulate, those spent returning included", within=(1, 1e12))
    seed: int = setting(0, "decides the random walks, and by default the game's reset", within=(0, 2**32 - 1))
    reset_seed: int = setting(-1, "fixes the game's layout for all seeds; -1 is the run's seed", within=(-1, 2**32 - 1))
