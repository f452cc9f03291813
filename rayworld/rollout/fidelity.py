"""How closely a learned model follows the true game. This measures the model; the agent never sees it."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rayworld.data.scene import HELD, PLACE
from rayworld.envs.rtfm import rules
from rayworld.envs.rtfm.game import Game
from rayworld.rollout.play import deal, play
from rayworld.rollout.policies import collection_policy, oracle_policy
from rayworld.rollout.settings import COLLECTING_ORACLE
from rayworld.rollout.true_game import all_outcomes
from rayworld.search.states import Nodes

if TYPE_CHECKING:
    from rayworld.reader.agent import Agent


class Fidelity(NamedTuple):
    """docs/reader.md defines each."""

    reconstruction: float | None
    dynamics_total_variation: float
    reward_accuracy: float
    reading_accuracy: float
    imagined_reward_accuracy: float
    true_ending_chance: float
    predicted_ending_chance: float


class Branches(NamedTuple):
    """The outcomes of every action in each of some states."""

    row: NDArray[np.int64]  # state * actions + action
    child: Nodes
    chance: NDArray[np.float32]
    reward: NDArray[np.float32]  # The game's, for arriving there.


class Comparison:
    """A model beside the game, on one episode for each key. They are played in turn at random and by the oracle."""

    def __init__(self, agent: "Agent", game: Game, keys: NDArray[np.int64]) -> None:
        policy = collection_policy(oracle_policy(COLLECTING_ORACLE), np.arange(len(keys)) % 2 == 1)
        self.episodes = episodes = play(game, keys, policy, pa.repeat("", len(keys)))
        self._owner, self._results = episodes.episode_of_step, np.array(agent.model.results)
        poses, self._pieces = episodes.poses[episodes.frame_before_step], deal(game, keys).pieces[self._owner]
        self.world = agent.imagine(episodes.table)
        self.nodes = self._number(self._owner, poses)

        starts, child, chance = self.world.successors(self.nodes)
        row = _rows(starts)
        arrived = rules.states_of(self.world.poses(child), self._pieces[row // rules.ACTIONS])
        self.imagined = Branches(row, child, chance, rules.judge_each(arrived))

        starts, after, chance, reward = all_outcomes(rules.states_of(poses, self._pieces), game.spec.size)
        state = _rows(starts) // rules.ACTIONS
        child = self._number(self._owner[state], rules.poses_of(after, self._pieces[state]))
        self.true = Branches(_rows(starts), child, chance, reward)

    def _number(self, episodes: Nodes, poses: NDArray[np.int8]) -> Nodes:
        return self.world.states.number(episodes, poses.reshape(len(poses), -1))

    def last_random_moves(self) -> NDArray[np.int64]:
        """The rows of the moves with which the random episodes ended."""
        last = self.episodes.starts[1::2] - 1
        return last * rules.ACTIONS + self.episodes.actions[last]

    def verdicts(self, branches: Branches) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Whether the reward model takes each for an ending, and whether it has that and the reward right."""
        starts = np.searchsorted(branches.row, np.arange(len(self.nodes) * rules.ACTIONS + 1))
        reward, ends = self._results[self.world.judge(self.nodes, starts, branches.child).chances.argmax(1)].T
        return ends != 0, (reward == branches.reward) & (ends == (branches.reward != 0))

    def total_variation(self) -> float:
        edges = [each.row * self.world.states.count + each.child for each in (self.imagined, self.true)]
        pairs = np.unique(np.concatenate(edges), return_inverse=True)[1]
        gaps = np.bincount(pairs, np.concatenate([self.imagined.chance, -self.true.chance]))
        return float(np.abs(gaps).sum() / 2 / (len(self.nodes) * rules.ACTIONS))

    def reconstruction(self) -> float | None:
        after = self._number(self._owner, self.episodes.poses[self.episodes.frame_before_step + 1])
        return self.world.reconstruction(self.nodes, self.episodes.actions, after)


def measure_fidelity(agent: "Agent", game: Game, keys: NDArray[np.int64]) -> Fidelity:
    comparison = Comparison(agent, game, keys)
    imagined, true, last = comparison.imagined, comparison.true, comparison.last_random_moves()
    seems_ending, is_imagined_right = comparison.verdicts(imagined)
    endings = Branches._make(column[true.reward != 0] for column in true)
    _, is_right = comparison.verdicts(endings)
    is_armed = (comparison.world.poses(endings.child)[..., PLACE] == HELD).any(1)

    def ending_chance(branches: Branches) -> float:
        return float(branches.chance[np.isin(branches.row, last) & (branches.reward != 0)].sum() / len(last))

    return Fidelity(
        reconstruction=comparison.reconstruction(),
        dynamics_total_variation=comparison.total_variation(),
        reward_accuracy=_share(is_right, endings.chance),
        reading_accuracy=sum(_share(is_right, endings.chance * is_armed * (endings.reward == r)) for r in (-1, 1)) / 2,
        imagined_reward_accuracy=_share(is_imagined_right, imagined.chance * (seems_ending | (imagined.reward != 0))),
        true_ending_chance=ending_chance(true),
        predicted_ending_chance=ending_chance(imagined),
    )


def _rows(starts: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def _share(is_right: NDArray[np.bool_], weights: NDArray[Any]) -> float:
    return float(weights[is_right].sum(dtype=np.float64) / max(weights.sum(dtype=np.float64), 1e-9))
