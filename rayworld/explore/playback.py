"""Making a trajectory's frames again from its actions."""

from collections.abc import Iterator

from rayworld.envs.pixels.game import Step
from rayworld.envs.pixels.opening import not_repeatable, open_game
from rayworld.explore.settings import ExploreSettings
from rayworld.explore.tree import ActionTree, Nodes

_SNAPSHOT_EVERY = 16


class Playback:
    """Where the game allows, it skips to the latest point of a path that it has played before."""

    def __init__(self, settings: ExploreSettings, tree: ActionTree) -> None:
        self.game = open_game(settings.env, sticky=settings.sticky, pooled=True)
        self.steps = 0
        self._env, self._rows = settings.env, tree.rows
        self._snapshots: dict[int, bytes] = {}

    def play(self, path: Nodes, first: int) -> Iterator[Step | None]:
        """Pauses with the game at each of `path[first:]`, giving the step that led there, or None for the reset."""
        skippable = range((first - 1) // _SNAPSHOT_EVERY * _SNAPSHOT_EVERY, 0, -_SNAPSHOT_EVERY)
        if depth := next((depth for depth in skippable if path[depth] in self._snapshots), 0):
            self.game.restore(self._snapshots[path[depth]])
        else:
            self.game.reset(int(self._rows[path[0]]["action"]))
        if first == 0:
            yield None
        for action, reward in self._rows[path[depth + 1 :]][["action", "reward"]].tolist():
            step, depth, self.steps = self.game.step(action), depth + 1, self.steps + 1
            if step.reward != reward or ((step.terminated or step.truncated) and depth < len(path) - 1):
                raise not_repeatable(self._env)
            if self.game.can_restore and depth % _SNAPSHOT_EVERY == 0:
                self._snapshots[path[depth]] = self.game.snapshot()
            if depth >= first:
                yield step
