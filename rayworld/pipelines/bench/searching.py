"""The planners in a random game that is a table, beside mctx's stochastic search if it is installed."""

import importlib.util
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from rayworld.base.keys import fork_range
from rayworld.pipelines.bench.figures import BenchSettings, Figure, Work, in_turns
from rayworld.rollout.jobs import SHARD_EPISODES
from rayworld.search import bellman
from rayworld.search.model import Outcomes
from rayworld.search.planners import planner_for
from rayworld.search.settings import SearchSettings
from rayworld.search.states import Nodes, StateTable

_STATES, _ACTIONS, _OUTCOMES, _ENDING = 100_000, 5, 4, 0.05
_ROOTS = np.arange(SHARD_EPISODES, dtype=np.int32)


class _Table:
    """A `search.model.Model`. Its answers cost almost nothing, which leaves the search's own time."""

    actions, best_reward = _ACTIONS, 1.0

    def __init__(self) -> None:
        rng, self.states = np.random.default_rng(0), StateTable(_ROOTS.itemsize)
        self.following = rng.integers(_STATES, size=(_STATES, _ACTIONS, _OUTCOMES), dtype=np.int32)
        self.rewards = rng.choice(np.array([-1, 0, 1], np.float32), _STATES, p=[_ENDING / 2, 1 - _ENDING, _ENDING / 2])

    def expand(self, nodes: Nodes) -> Outcomes:
        after = self.following[self.states.state_of[nodes].view(np.int32)[:, 0]].ravel()
        child = self.states.number(self.states.episode_of[nodes].repeat(_ACTIONS * _OUTCOMES), _as_bytes(after))
        chance, reward = np.full(len(after), 1 / _OUTCOMES, np.float32), self.rewards[after]
        return Outcomes(np.arange(0, len(after) + 1, _OUTCOMES), child, chance, reward, np.abs(reward))


def _as_bytes(states: Nodes) -> Any:
    return states[:, None].view(np.int8)


def search(settings: BenchSettings, scratch: Path) -> Iterator[Figure]:
    table, keys = _Table(), fork_range(0, 0, len(_ROOTS))
    for simulations in (50, 500):
        peers = [_mctx(table, simulations)] if importlib.util.find_spec("mctx") else []
        for planner in ("uct", "bellman"):
            budget = SearchSettings(planner=planner, simulations=simulations, uct_rollout=0)  # mctx makes no rollouts.

            def plan() -> None:
                table.states.clear()
                planner_for(table, budget).action_values(_ROOTS, _as_bytes(_ROOTS), keys)

            with mock.patch.object(bellman, "INDIFFERENCE", -np.inf):  # Or it would stop once its choice is clear.
                ours, *theirs = in_turns(settings.seconds, plan, *peers)
            size = f"{len(_ROOTS)} × {simulations} simulations"
            yield Figure(f"search, {planner}", size, ours, beside=("peer: mctx", theirs[0]) if theirs else None)


def _mctx(table: _Table, simulations: int) -> Work:
    import jax
    import mctx

    following, rewards = jax.numpy.asarray(table.following).ravel(), jax.numpy.asarray(table.rewards)
    values, priors, chances = (jax.numpy.zeros((len(_ROOTS), *shape)) for shape in ((), (_ACTIONS,), (_OUTCOMES,)))

    def decide(_: None, key: Any, action: Any, state: Any) -> tuple[Any, Any]:
        return mctx.DecisionRecurrentFnOutput(chance_logits=chances, afterstate_value=values), state * _ACTIONS + action

    def happen(_: None, key: Any, outcome: Any, row: Any) -> tuple[Any, Any]:
        reward = rewards[after := following[row * _OUTCOMES + outcome]]
        discount = SearchSettings.uct_discount * (1 - abs(reward))
        return mctx.ChanceRecurrentFnOutput(action_logits=priors, value=values, reward=reward, discount=discount), after

    @jax.jit
    def run(key: Any, roots: Any) -> Any:
        root = mctx.RootFnOutput(prior_logits=priors, value=values, embedding=roots)
        return mctx.stochastic_muzero_policy(None, key, root, decide, happen, simulations).action_weights

    return lambda: run(jax.random.key(0), _ROOTS).block_until_ready()
