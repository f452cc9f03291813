"""Following an agent's choices through its own model, to say what it expects and why."""

import dataclasses
import itertools
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rayworld.data.episodes import setup_of
from rayworld.data.plan import Plan, Sentence, Step
from rayworld.data.scene import ON_FLOOR, PLACE, Poses, Scene
from rayworld.data.text import split_sentences
from rayworld.reader.agent import Agent
from rayworld.reader.imagination import Imagination
from rayworld.search.planners import planner_for
from rayworld.search.states import Nodes

TURNS = 60
FUTURES = 48  # Distinct states followed at once, at first.
_EFFORT = 15_000  # With this many states met, half as many are followed, so that a large room takes little longer.
LATER_SIMULATIONS = 32
_NEGLIGIBLE, _RARE = 0.003, 0.02
_MANUALS = 256  # About as many are tried, however many sentences there are.
_WORDS_AT_ONCE = 20_000


class Branches(NamedTuple):
    """The outcomes of one action in each of some states."""

    parent: NDArray[np.int64]  # [O]
    child: Nodes  # [O]
    chance: NDArray[np.float32]  # [O]
    results: NDArray[np.float32]  # [O, results]


def _branches(world: Imagination, episodes: Nodes, poses: Poses, actions: NDArray[np.integer]) -> Branches:
    nodes = world.states.number(episodes, poses.reshape(len(poses), -1))
    starts, child, chance = world.successors(nodes)
    parent, action = np.divmod(np.repeat(np.arange(len(starts) - 1), np.diff(starts)), world.actions)
    whole = Branches(parent, child, chance, world.judge(nodes, starts, child).chances)
    return Branches._make(column[action == actions[parent]] for column in whole)


def dream_step(agent: Agent, scene: Scene, action: int, random: np.random.Generator) -> tuple[Scene, float, bool]:
    """Draw the next scene from the model, with its reward and whether the game ends."""
    world = agent.imagine(setup_of(scene))
    branches = _branches(world, np.zeros(1, np.int32), scene.poses[None], np.array([action]))
    chances = branches.chance[:, None] * branches.results.astype(np.float64)
    edge, result = divmod(random.choice(chances.size, p=chances.ravel() / chances.sum()), chances.shape[1])
    reward, ends = agent.model.results[result]
    return dataclasses.replace(scene, poses=world.poses(branches.child)[edge]), reward, ends


class Foresight:
    def __init__(self, agent: Agent, scene: Scene) -> None:
        self._agent, self._scene = agent, scene
        self._world = agent.imagine(setup_of(scene))
        self._planner = planner_for(self._world, agent.search)
        self._rewards, self._ends = np.array(agent.model.results).T

    def plan(self) -> Plan:
        (values,) = self._values(self._scene.poses[None])
        first = int(values.argmax())
        steps = self._likeliest_steps(first)
        win, loss = self._chances(first)
        moves, sentences = self._moves(first), self._influences(steps)
        return Plan(
            scene=self._scene,
            actions=self._agent.moves,
            values=values.tolist(),
            steps=steps,
            moves=moves,
            win=win,
            loss=loss,
            sentences=sentences,
        )

    def _values(self, poses: Poses) -> NDArray[np.float32]:
        count = len(poses)
        return self._planner.action_values(np.zeros(count, np.int32), poses.reshape(count, -1), np.arange(count))

    def _after(self, poses: Poses, actions: NDArray[np.integer]) -> Branches:
        return _branches(self._world, np.zeros(len(poses), np.int32), poses, actions)

    def _likeliest_steps(self, action: int) -> list[Step]:
        """Of the outcomes with the likeliest reward and ending, the likeliest that does not lead round in a circle."""
        poses, steps, seen = self._scene.poses, [], set()
        while True:
            seen.add(poses.tobytes())
            branches = self._after(poses[None], np.array([action]))
            children = self._world.poses(branches.child)
            chances = np.bincount(branches.child, branches.chance)[branches.child]
            joint = branches.chance[:, None] * branches.results
            likeliest = joint.sum(0).argmax()
            is_new = np.array([child.tobytes() not in seen for child in children])
            weights = np.bincount(branches.child, joint[:, likeliest])[branches.child]
            edge = (weights * np.where(is_new, 1, _RARE)).argmax()
            poses, result = children[edge], self._agent.model.results[likeliest]
            steps.append(Step(action, poses, float(chances[edge]), *result))
            if steps[-1].ends or poses.tobytes() in seen or len(steps) == TURNS:
                return steps
            action = int(self._values(poses[None]).argmax())

    def _chances(self, first: int) -> tuple[float, float]:
        """Of winning and of losing. The distribution of states is carried forward, and resampled when it is wide."""
        # These searches share one graph, so each needs few descents.
        simulations = min(self._agent.search.simulations, LATER_SIMULATIONS)
        self._planner.settings = dataclasses.replace(self._agent.search, simulations=simulations)
        poses, actions, mass = self._scene.poses[None], np.array([first]), np.ones(1)
        random, win, loss = np.random.default_rng(0), 0.0, 0.0
        for _ in range(TURNS):
            branches = self._after(poses, actions)
            results = (mass[branches.parent] * branches.chance)[:, None] * branches.results
            win += float(results.sum(0) @ (self._ends * (self._rewards > 0)))
            loss += float(results.sum(0) @ (self._ends * (self._rewards <= 0)))
            going = np.bincount(branches.child, results @ (1 - self._ends))
            if (left := going.sum()) < _NEGLIGIBLE:
                break
            count = FUTURES * np.sqrt(left) / (1 + (self._world.states.count / _EFFORT) ** 2)
            nodes, mass = _thinned(going, int(np.ceil(count)), random.random())
            poses = self._world.poses(nodes)
            actions = self._values(poses).argmax(1)
        return win, loss

    def _moves(self, action: int) -> dict[int, dict[tuple[int, int], float]]:
        before, moves = self._scene.poses, {}
        branches = self._after(before[None], np.array([action]))
        after = self._world.poses(branches.child)
        shifts = (after - before)[..., :PLACE] * (after[..., PLACE:] == ON_FLOOR)
        for index in range(1, len(before)):
            chances: dict[tuple[int, int], float] = defaultdict(float)
            for (x, y), chance in zip(shifts[:, index].tolist(), branches.chance.tolist(), strict=True):
                chances[x, y] += chance
            if chances[0, 0] < 1 - _RARE:
                moves[index] = {
                    shift: p for shift, p in sorted(chances.items(), key=lambda each: -each[1]) if p > _RARE
                }
        return moves

    def _influences(self, steps: list[Step]) -> list[Sentence]:
        """Banzhaf's index. Deleting one sentence alone shows too little, as the model infers it from the others."""
        sentences = split_sentences(self._scene.manual)
        count = len(sentences)
        kept = np.random.default_rng(0).random((1 + _MANUALS // (count + 1), 1, count)) < 0.5
        kept[0] = True
        masks = (kept ^ np.eye(count + 1, count, -1, np.bool_)).reshape(len(kept) * (count + 1), count)
        manuals = [" ".join(itertools.compress(sentences, mask)) for mask in masks]
        at_once = 1 + _WORDS_AT_ONCE // (len(self._scene.manual.split()) + 50 * len(steps))
        parts = [self._predictions(manuals[at : at + at_once], steps) for at in range(0, len(manuals), at_once)]
        predicted = np.concatenate(parts).reshape(len(kept), count + 1, -1)
        gains = (predicted[:, :1] - predicted[:, 1:]) * np.where(kept, 1, -1).mT
        return list(map(Sentence, sentences, abs(gains.mean(0)).max(1).tolist()))

    def _predictions(self, manuals: list[str], steps: list[Step]) -> NDArray[np.float64]:
        """[manuals, steps, 2]: each step's chance, and its reward as a share of the rewards' range."""
        setups = [setup_of(dataclasses.replace(self._scene, manual=manual)) for manual in manuals]
        world = self._agent.imagine(pa.concat_tables(setups).combine_chunks())
        track = np.stack([self._scene.poses, *(step.poses for step in steps)])
        episodes, turns = np.divmod(np.arange(len(manuals) * len(steps), dtype=np.int32), len(steps))
        actions = np.array([step.action for step in steps])[turns]
        nodes, children = (world.states.number(episodes, track[at].reshape(len(at), -1)) for at in (turns, turns + 1))
        branches = _branches(world, episodes, track[turns], actions)
        chances = np.bincount(branches.parent, branches.chance * (branches.child == children[branches.parent]))
        # Each step is judged even under a manual that takes it to be impossible.
        only = np.arange(world.actions) == actions[:, None]
        results = world.judge(nodes, np.append(0, only.cumsum()), children).chances
        rewards = results @ self._rewards / (np.ptp(self._rewards) or 1)
        return np.stack([chances, rewards], 1).reshape(len(manuals), len(steps), 2)


def _thinned(mass: NDArray[Any], count: int, offset: float) -> tuple[Nodes, NDArray[np.float64]]:
    """Systematic resampling: at most `count` nodes, whose masses are right on average."""
    edges = mass.cumsum()
    nodes, hits = np.unique(edges.searchsorted((np.arange(count) + offset) * edges[-1] / count), return_counts=True)
    return nodes.astype(np.int32), hits * edges[-1] / count
