"""RTFM as a Gymnasium environment, single and vector."""

import os
from typing import Any, ClassVar

import gymnasium
import numpy as np
import pyarrow as pa
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from rayworld.base.arrays import Ragged
from rayworld.base.errors import InputError, brief, require_choice
from rayworld.base.kernel import kernel
from rayworld.base.settings import parse_integer
from rayworld.data.scene import HELD, ON_FLOOR, PLACE, Scene
from rayworld.data.text import Lexicon
from rayworld.envs.rtfm import rules
from rayworld.envs.rtfm.game import Deals, Indices, game_of
from rayworld.envs.rtfm.room_text import scene_text
from rayworld.envs.rtfm.rule_sets import ELEMENTS, TEAMS
from rayworld.envs.rtfm.spec import HARDEST, PAPER_SIZE, GameSpec
from rayworld.envs.rtfm.wording import Wording

Observation = dict[str, NDArray[Any]]
_NAME_WORDS = 2
_RENDERING: dict[str, Any] = {"render_modes": ["ansi", "rgb_array"], "render_fps": 2}


class _Tables:
    """Several games in progress, which is all that the single and the vector env share."""

    def __init__(
        self,
        count: int,
        *,
        variant: str = HARDEST,
        split: str = "train",
        size: int = PAPER_SIZE,
        wording: str | os.PathLike[str] | Wording | None = None,
        max_episode_steps: int = rules.MAX_TURNS,
    ) -> None:
        if not isinstance(wording, Wording):
            wording = Wording.read(wording) if wording else None
        spec = GameSpec(variant=variant, size=size, split=split, wording=wording)
        self._game = game_of(spec)
        self._max_turns = parse_integer("max_episode_steps", max_episode_steps, 1, rules.MAX_TURNS)
        lexicon = Lexicon()
        self._words = lexicon.encode(pa.array(self._game.phrases))
        self.vocabulary = ("", *lexicon.numbers)
        lengths, deck = np.diff(self._words.starts), self._game.deck
        manual_words = len(ELEMENTS) * lengths[deck.beats].max() + len(TEAMS) * lengths[deck.teams].max()
        self._text_lengths = int(manual_words), int(lengths[deck.goals].max())
        self._deals = self._game.deal(np.zeros(count, np.int64))
        self._turns = np.zeros(count, np.int64)
        self._started = False

        def words(*shape: int) -> spaces.Box:
            return spaces.Box(0, len(self.vocabulary) - 1, shape, np.int32)

        objects = self._deals.pieces.shape[1]
        self.observation_space: spaces.Space[Any] = spaces.Dict(
            manual=words(self._text_lengths[0]),
            goal=words(self._text_lengths[1]),
            inventory=words(_NAME_WORDS),
            names=words(objects, _NAME_WORDS),
            positions=spaces.Box(0, spec.size - 2, (objects, 2), np.int32),
            valid=spaces.MultiBinary(rules.ACTIONS),
        )

    def deal(self, rows: slice | NDArray[np.bool_], random: np.random.Generator) -> None:
        dealt = self._game.deal(_keys(random, len(self._turns[rows])))
        for current, new in zip(self._deals, dealt, strict=True):
            current[rows] = new  # type: ignore[index]
        self._turns[rows] = 0
        self._started = True

    def step(
        self, actions: NDArray[np.int64], random: np.random.Generator
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_], NDArray[np.bool_]]:
        self._require_start()
        states = self._deals.states
        states[:], rewards = rules.step_each(states, actions, self._game.spec.size, _keys(random, len(states)))
        self._turns += 1
        terminated = rewards != 0
        return rewards, terminated, (self._turns >= self._max_turns) & ~terminated

    def observe(self) -> Observation:
        arrays = _observe(self._deals, self._words, *self._text_lengths, self._game.spec.size)
        return dict(zip(("manual", "goal", "inventory", "names", "positions", "valid"), arrays, strict=True))

    def scene(self, index: int) -> Scene:
        self._require_start()
        return self._game.scene(self._deals, range(len(self._turns))[index])

    def _require_start(self) -> None:
        if not self._started:
            raise gymnasium.error.ResetNeeded("call reset() first")


class RTFMEnv(gymnasium.Env[Observation, Any]):
    """Takes `variant`, `split`, `size` and `wording` (a file). `vocabulary[number]` is an observation's word."""

    metadata: ClassVar[dict[str, Any]] = _RENDERING  # type: ignore[misc]

    def __init__(self, *, render_mode: str | None = None, **game: Any) -> None:
        self.render_mode = _checked(render_mode)
        self._tables = _Tables(1, **game)
        self._over = False
        self.vocabulary = self._tables.vocabulary
        self.observation_space = self._tables.observation_space
        self.action_space = spaces.Discrete(rules.ACTIONS)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._tables.deal(slice(None), self.np_random)
        self._over = False
        return self._observe(), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._over:
            raise gymnasium.error.ResetNeeded("the episode is over; call reset()")
        actions = np.array([parse_integer("action", action, 0, rules.ACTIONS - 1)])
        rewards, terminated, truncated = self._tables.step(actions, self.np_random)
        self._over = bool(terminated[0] or truncated[0])
        return self._observe(), float(rewards[0]), bool(terminated[0]), bool(truncated[0]), {}

    def scene(self) -> dict[str, Any]:
        return self.whole_scene().as_dict()

    def whole_scene(self) -> Scene:
        """Objects keep their order through an episode, and those that have gone are still listed."""
        return self._tables.scene(0)

    def render(self) -> Any:
        return _render(self.whole_scene(), self.render_mode)

    def _observe(self) -> Observation:
        return {name: array[0] for name, array in self._tables.observe().items()}


class RTFMVectorEnv(VectorEnv[Observation, NDArray[np.int64], NDArray[Any]]):
    """Steps all its games in one kernel. The step after a game's last deals it anew, and ignores its action."""

    metadata: ClassVar[dict[str, Any]] = {"autoreset_mode": AutoresetMode.NEXT_STEP, **_RENDERING}  # type: ignore[misc]

    def __init__(self, num_envs: int = 1, *, render_mode: str | None = None, **game: Any) -> None:
        self.render_mode = _checked(render_mode)
        self.num_envs = parse_integer("num_envs", num_envs, 1, 1_000_000)
        self._tables = _Tables(self.num_envs, **game)
        self._over = np.zeros(self.num_envs, np.bool_)
        self.vocabulary = self._tables.vocabulary
        self.single_observation_space = self._tables.observation_space
        self.single_action_space = spaces.Discrete(rules.ACTIONS)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        rows = (options or {}).get("reset_mask", slice(None))
        self._tables.deal(rows, self.np_random)
        self._over[rows] = False
        return self._tables.observe(), {}

    def step(
        self, actions: NDArray[np.int64]
    ) -> tuple[Observation, NDArray[Any], NDArray[Any], NDArray[Any], dict[str, Any]]:
        actions = np.asarray(actions)
        well_formed = actions.shape == (self.num_envs,) and actions.dtype.kind in "iu"
        if not (well_formed and actions.min() >= 0 and actions.max() < rules.ACTIONS):
            raise InputError(f"actions must be {self.num_envs} whole numbers from 0 to 4, got {brief(actions)}")
        results = self._tables.step(actions.astype(np.int64), self.np_random)
        self._tables.deal(self._over, self.np_random)
        for result in results:
            result[self._over] = 0
        rewards, terminated, truncated = results
        self._over = terminated | truncated
        return self._tables.observe(), rewards, terminated, truncated, {}

    def scene(self, index: int) -> dict[str, Any]:
        return self._tables.scene(index).as_dict()

    def render(self) -> Any:
        return tuple(_render(self._tables.scene(index), self.render_mode) for index in range(self.num_envs))


def _checked(render_mode: str | None) -> str | None:
    if render_mode is not None:
        require_choice("render_mode", render_mode, _RENDERING["render_modes"])
    return render_mode


def _render(scene: Scene, mode: str | None) -> str | NDArray[np.uint8] | None:
    if mode == "rgb_array":
        from rayworld.envs.rtfm.room_picture import scene_images  # Deferred: matplotlib is slow to import.

        return next(scene_images([(scene, "")]))
    return mode and scene_text(scene)


def _keys(random: np.random.Generator, count: int) -> NDArray[np.int64]:
    return random.bit_generator.random_raw(count).view(np.int64)


@kernel
def _spell(words: Ragged, phrases: Indices, out: NDArray[np.int32]) -> None:
    length = 0
    for phrase in phrases:
        for index in range(words.starts[phrase], words.starts[phrase + 1]):
            out[length] = words.values[index]
            length += 1


@kernel
def _observe(deals: Deals, words: Ragged, manual_words: int, goal_words: int, size: int) -> tuple[NDArray[Any], ...]:
    count, objects = deals.pieces.shape
    manual, goal = np.zeros((count, manual_words), np.int32), np.zeros((count, goal_words), np.int32)
    inventory, names = np.zeros((count, _NAME_WORDS), np.int32), np.zeros((count, objects, _NAME_WORDS), np.int32)
    positions, valid = np.zeros((count, objects, 2), np.int32), np.zeros((count, rules.ACTIONS), np.int8)
    poses = rules.poses_of(deals.states, deals.pieces)
    for row in range(count):
        _spell(words, deals.manual[row], manual[row])
        _spell(words, deals.goal[row : row + 1], goal[row])
        for slot in range(objects):
            if poses[row, slot, PLACE] == HELD:
                _spell(words, deals.names[row, slot : slot + 1], inventory[row])
            elif poses[row, slot, PLACE] == ON_FLOOR:
                _spell(words, deals.names[row, slot : slot + 1], names[row, slot])
                positions[row, slot, 0], positions[row, slot, 1] = poses[row, slot, 0], poses[row, slot, 1]
        moves = rules.valid_moves(rules.cell_of(deals.states[row], rules.AGENT), size)
        for action in range(rules.ACTIONS):
            valid[row, action] = moves >> action & 1
    return manual, goal, inventory, names, positions, valid
