"""A saved agent, and the game to set it in."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from rayworld.base.devices import use_one_thread
from rayworld.base.errors import InputError, StorageError, brief
from rayworld.base.plugins import import_plugins
from rayworld.base.settings import Settings, setting
from rayworld.data.scene import MAX_SIZE
from rayworld.data.storage import Location
from rayworld.data.study import find_weights
from rayworld.data.tensors import TensorFile, read_tensors
from rayworld.envs.rtfm.spec import HARDEST, MIN_SIZE, PAPER_SIZE, SPLITS, VARIANTS, GameSpec, has_natural_language
from rayworld.envs.rtfm.wording import Wording
from rayworld.pipelines.pipeline import Operand, Values
from rayworld.rollout.jobs import AnyGame, EvaluateJob, Player
from rayworld.search.settings import SearchSettings

if TYPE_CHECKING:
    from rayworld.reader.agent import Agent, SceneAgent

RUN = Operand("run", "a run's folder, a study that holds one run, or a file of weights")


@dataclass(frozen=True, kw_only=True)
class DealSettings(Settings):
    variant: str = setting(HARDEST, "the game to deal", choices=VARIANTS)
    size: int = setting(PAPER_SIZE, "side of its room, wall included", within=(MIN_SIZE, MAX_SIZE))
    wording: str = setting("", "a file of sentence templates or names for the nl variants")
    eval_split: str = setting("test", "its rule sets", choices=SPLITS)
    seed: int = setting(0, "decides the deals", within=(0, 2**32 - 1))

    def spec(self, trained_on: GameSpec | None = None) -> GameSpec:
        """A run's own wording serves wherever it can."""
        wording = Wording.read(self.wording) if self.wording else None
        if trained_on and not wording and has_natural_language(self.variant):
            wording = trained_on.wording
        return GameSpec(variant=self.variant, size=self.size, split=self.eval_split, wording=wording)


@dataclass(frozen=True, kw_only=True)
class AgentSettings(Settings):
    trust: str = setting("", "import this module, which defines a class that the run uses")
    search: SearchSettings = SearchSettings()  # noqa: RUF009


@dataclass(frozen=True)
class Saved:
    file: Location
    stored: TensorFile

    @classmethod
    def open(cls, run: str) -> "Saved":
        file = find_weights(Location.parse(run))
        if "settings" not in (stored := read_tensors(file)).about:
            raise StorageError(f"{file} does not hold a trained agent")
        return cls(file, stored)

    @property
    def is_dreamer(self) -> bool:
        return self.stored.about.get("agent") == "dreamer"

    @property
    def game(self) -> GameSpec | None:
        """None for a user's own, which is imported only if the user names it."""
        if self.is_dreamer:
            raise InputError(f"{self.file} is a policy of `rayworld wodid`; this needs a run of `rayworld reader`")
        if "game" not in self.stored.about:
            raise StorageError(f"{self.file} does not say which game it was trained on")
        return None if self.stored.about["settings"].get("env") else GameSpec.described(self.stored.about["game"])

    def defaults(self, kind: type[Settings]) -> Values:
        """The run's own values of these settings. Its wording is stored as a digest, so that comes with `game`."""
        own = self.stored.about["settings"]
        left_out = ["wording"] if self.is_dreamer else ["wording", "env", *["variant"] * bool(own.get("env"))]
        return {name: own[name] for name, _ in kind.leaves() if name in own and name not in left_out}

    def require_rtfm(self, otherwise: str) -> GameSpec:
        if not (game := self.game):
            raise InputError(f"this run's game is {brief(self.stored.about['game']['id'])}, not RTFM; {otherwise}")
        return game

    def _plugins(self, settings: AgentSettings) -> tuple[str, ...]:
        """Only what the user has typed."""
        is_typed = settings.search.planner != self.stored.about["settings"]["search.planner"]
        return (settings.trust and f"{settings.trust}:", settings.search.planner * is_typed)

    def job(self, settings: AgentSettings, game: AnyGame, seed: int, episodes: range) -> EvaluateJob:
        method, plugins = self.stored.about["settings"]["method"], self._plugins(settings)
        player = Player(method=method, search=settings.search, weights=self.file, plugins=plugins)
        return EvaluateJob(game=game, seed=seed, player=player, episodes=episodes)

    def agent(self, settings: AgentSettings) -> "SceneAgent":
        from rayworld.pipelines.loading import agent_from  # Deferred: bad input needs no torch.

        use_one_thread()
        import_plugins(self._plugins(settings))
        return cast("SceneAgent", agent_from(self.file, self.stored, **settings.search.flat()))

    def planning_agent(self, settings: AgentSettings) -> "Agent":
        if self.stored.about["settings"]["method"] == "txt2pi":
            raise InputError(f"{self.file} is txt2pi, which has no model to plan or play in")
        return cast("Agent", self.agent(settings))


@dataclass(frozen=True, kw_only=True)
class EpisodeSettings(Settings):
    eval_episodes: int = setting(50, "episodes, each from a true reset", within=(1, 1_000_000))
    seed: int = setting(0, "decides the deals", within=(0, 2**32 - 1))
    env: str = setting("", "another game with the same actions, and for a Dreamer the same frames")
    gif: str = setting("", "save the first episode, or Reader's first three, in this .gif file")
