"""Atari games. Gymnasium sets the emulator up, and it is then driven directly, which spares a frame for each step."""

import numpy as np
import pyarrow as pa
from ale_py import Action, ALEState
from ale_py.env import AtariEnv
from numpy.typing import NDArray

from rayworld.base.kernel import kernel
from rayworld.data.image_kernels import differ
from rayworld.data.images import Image
from rayworld.envs.pixels.game import Game, Step

TICKS_A_STEP = 4
_UNKNOWN = -1
_ZSTD = pa.Codec("zstd")


class AtariGame(Game):
    """Frames are grey. With `pooled`, each pixel is the brighter of a step's last two ticks, as DreamerV2 has it."""

    def __init__(self, env: AtariEnv, *, pooled: bool) -> None:
        self._env, self._ale, self._pooled = env, env.ale, pooled
        self._action_set = env._action_set
        self.actions = len(self._action_set)
        self.can_restore = self._ale.getFloat("repeat_action_probability") == 0
        self._colours, self._shown, self._screen, self._earlier = np.zeros((4, *self._ale.getScreenDims()), np.uint8)
        self._greys = np.full(256, _UNKNOWN, np.int16)  # The emulator does not say what its palette is.
        self._seed: int | None = None
        self.reset(0)
        self._usual = np.frombuffer(self._start.serialize().ljust(1 << 16), np.uint8)

    def reset(self, seed: int) -> None:
        if seed != self._seed:  # Seeding reloads the cartridge, which takes as long as 250 steps.
            self._env.reset(seed=seed)
            self._seed, self._start = seed, self._ale.cloneState(include_rng=True)
        else:
            self._ale.reset_game()  # A state holds neither the screen nor the action that might stick.
            self._ale.restoreState(self._start)
        self._earlier[:] = 0

    def restart(self, seed: int, *, idle_ticks: int) -> None:
        """The emulator's own random numbers run on from the last `reset`, so the seed is not needed."""
        self._ale.reset_game()
        for _ in range(idle_ticks):
            self._ale.act(Action.NOOP)
        self._earlier[:] = 0

    def step(self, action: int) -> Step:
        ale, pressed = self._ale, self._action_set[action]
        lives, reward = ale.lives(), 0.0
        for _ in range(TICKS_A_STEP - 1):
            reward += ale.act(pressed)
        if self._pooled:
            ale.getScreenGrayscale(self._earlier)
        reward += ale.act(pressed)
        return Step(reward, ale.lives() < lives, ale.game_over(with_truncation=False), ale.game_truncated())

    def frame(self) -> Image:
        self._ale.getScreen(self._colours)
        if not _repaint(self._screen, self._shown, self._colours, self._greys):
            self._ale.getScreenGrayscale(self._screen)
            self._shown[:], self._greys[self._colours] = self._colours, self._screen
        return (np.maximum(self._screen, self._earlier) if self._pooled else self._screen)[..., None]

    def picture(self) -> Image:
        return self._ale.getScreenRGB()

    def snapshot(self) -> bytes:
        state = self._ale.cloneState().serialize()
        return len(state).to_bytes(2) + _ZSTD.compress(self._against_usual(state), asbytes=True)

    def restore(self, snapshot: bytes) -> None:
        changes = _ZSTD.decompress(snapshot[2:], int.from_bytes(snapshot[:2]))
        self._ale.restoreState(ALEState(self._against_usual(changes).tobytes()))

    def _against_usual(self, state: bytes) -> NDArray[np.uint8]:
        """Most of a state never changes. This turns that part to zeros, or back, and saves 24 parts in 25."""
        return np.frombuffer(state, np.uint8) ^ self._usual[: len(state)]


@kernel
def _repaint(screen: Image, shown: Image, colours: Image, greys: NDArray[np.int16]) -> bool:
    """Turn to grey only the lines that are not already shown, which is four times as fast as all of them.

    Returns whether every colour's grey was known.
    """
    bits = 0
    for y in range(len(colours)):
        if differ(colours[y], shown[y]):
            for x in range(colours.shape[1]):
                shown[y, x], screen[y, x] = colours[y, x], greys[colours[y, x]]
                bits |= greys[colours[y, x]]
    return bits != _UNKNOWN
