"""Atari games. Gymnasium sets the emulator up, and it is then driven directly, which spares a frame for each step."""

import zlib

import numpy as np
from ale_py import ALEState
from ale_py.env import AtariEnv

from rayworld.data.images import Image
from rayworld.envs.pixels.game import Game, Step

TICKS_A_STEP = 4


class AtariGame(Game):
    """Frames are grey. With `pooled`, each pixel is the brighter of a step's last two ticks, as DreamerV2 has it."""

    def __init__(self, env: AtariEnv, *, pooled: bool) -> None:
        self._env, self._ale, self._pooled = env, env.ale, pooled
        self._action_set = env._action_set
        self.actions = len(self._action_set)
        self.can_restore = self._ale.getFloat("repeat_action_probability") == 0
        self._screen, self._earlier = np.zeros((2, *self._ale.getScreenDims()), np.uint8)
        self._seed: int | None = None
        self.reset(0)
        self._usual = self._start.serialize()  # Most of a state never changes, so snapshots shrink 25-fold against it.

    def reset(self, seed: int) -> None:
        if seed != self._seed:  # Seeding reloads the cartridge, which takes as long as 250 steps.
            self._env.reset(seed=seed)
            self._seed, self._start = seed, self._ale.cloneState(include_rng=True)
        else:
            self._ale.reset_game()  # A state holds neither the screen nor the action that might stick.
            self._ale.restoreState(self._start)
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
        self._ale.getScreenGrayscale(self._screen)
        return (np.maximum(self._screen, self._earlier) if self._pooled else self._screen)[..., None]

    def picture(self) -> Image:
        return self._ale.getScreenRGB()

    def snapshot(self) -> bytes:
        packer = zlib.compressobj(1, zdict=self._usual)
        return packer.compress(self._ale.cloneState().serialize()) + packer.flush()

    def restore(self, snapshot: bytes) -> None:
        self._ale.restoreState(ALEState(zlib.decompressobj(zdict=self._usual).decompress(snapshot)))
