"""Builders that several test files share."""

import numpy as np
import pyarrow as pa

from rayworld.base.keys import fork_range
from rayworld.envs.rtfm.game import game_of
from rayworld.envs.rtfm.spec import GameSpec
from rayworld.rollout.jobs import CollectJob, Player
from rayworld.rollout.play import play
from rayworld.rollout.settings import COLLECTING_ORACLE

MANUAL = (
    "blessed gear destroys fire creatures. cold creatures fall to gleaming gear. against poison, wield shimmering. "
    "it takes grandmasters arms to defeat lightning beasts. wolf serve the rebel enclave. "
    "the star alliance recruits jaguar. panther have sworn loyalty to the order of the forest."
)
MARKUP = "<script>x</script><b>&amp; $x^2$ [red]a[/] \x1b[31m"


def scene(**changes):
    """The agent stands between the two items, as far from the monsters as the room allows."""
    objects = [
        ("you", 2, 1),
        ("blessed axe", 1, 1),
        ("gleaming sword", 3, 1),
        ("fire wolf", 1, 4),
        ("cold jaguar", 4, 4),
    ]
    return {
        "size": 6,
        "manual": MANUAL,
        "goal": "destroy the rebel enclave",
        "inventory": "",
        "objects": [{"name": name, "x": x, "y": y} for name, x, y in objects],
        **changes,
    }


def played(policy, episodes, **game):
    return play(game_of(GameSpec(**game)), fork_range(0, 0, episodes), policy, pa.repeat("test", episodes))


def collect_job(folder, game, *, frames, seed=0, index=0, planned=0.5):
    return CollectJob(
        folder=folder,
        about={"game": game.describe(), "actions": 5, "seed": seed},
        index=index,
        game=game,
        seed=seed,
        player=Player(method="oracle", search=COLLECTING_ORACLE),
        frames=frames,
        planned=planned,
    )


def same_arrays(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)
