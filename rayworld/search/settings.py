"""How much planning comes before each move, and of what kind."""

from dataclasses import dataclass

from rayworld.base.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class SearchSettings(Settings):
    planner: str = setting(
        "bellman",
        "bellman searches a graph of distinct states; uct is the paper's tree search",
        choices=("bellman", "uct"),
        importable=True,
    )
    simulations: int = setting(512, "the most descents from the current state before a move", within=(1, 20_000))
    discount: float = setting(0.997, "bellman: weight of a reward one step later", within=(0, 0.9999))
    optimism: float = setting(
        0.92, "bellman: an unexplored state's value, as a share of the best reward", within=(0, 100)
    )
    uct_discount: float = setting(0.9, "uct: weight of a reward one step later", within=(0, 1))
    uct_exploration: float = setting(1.0, "uct: the constant c of the upper confidence bound", within=(0, 100))
    uct_rollout: int = setting(10, "uct: random steps that value a new leaf", within=(0, 1_000))
