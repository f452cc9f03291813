"""The Reader paper's table 3: what 200,000 episodes hold, half of them random and half the oracle's.

python benchmarks/dataset.py
"""

import numpy as np
import pyarrow as pa

from rayworld.base.keys import fork_range
from rayworld.data.episodes import Episodes
from rayworld.envs.rtfm.game import game_of
from rayworld.envs.rtfm.spec import GameSpec
from rayworld.rollout.play import play
from rayworld.rollout.policies import collection_policy, oracle_policy
from rayworld.rollout.settings import COLLECTING_ORACLE

EPISODES, AT_ONCE = 200_000, 10_000


def main():
    planned = np.arange(AT_ONCE) % 2 == 1
    policy, labels = collection_policy(oracle_policy(COLLECTING_ORACLE), planned), pa.repeat("", AT_ONCE)
    for variant in ("one-sl", "two-sl"):
        game = game_of(GameSpec(variant=variant))
        parts = [play(game, fork_range(0, first, AT_ONCE), policy, labels) for first in range(0, EPISODES, AT_ONCE)]
        episodes = Episodes.concatenate(parts)
        rewards, won = episodes.rewards, episodes.won
        print(
            f"{variant}: {episodes.frames:,} frames, {(rewards == 0).sum():,} non-terminal, {(rewards > 0).sum():,} "
            f"successes, {(rewards < 0).sum():,} failures; win rates {won[::2].mean():.3f} and {won[1::2].mean():.3f}"
        )


if __name__ == "__main__":
    main()
