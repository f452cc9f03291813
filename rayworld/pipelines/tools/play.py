"""`rayworld play`: RTFM by keyboard, or a film of an agent playing it."""

import functools
import sys
from dataclasses import dataclass

from rayworld.base.devices import use_one_thread
from rayworld.base.errors import InputError
from rayworld.base.settings import setting
from rayworld.data.storage import Location
from rayworld.envs.rtfm.spec import GameSpec
from rayworld.pipelines.pipeline import Tool, Values
from rayworld.pipelines.tools.files import target
from rayworld.pipelines.tools.saved import RUN, AgentSettings, DealSettings, Saved


@dataclass(frozen=True, kw_only=True)
class PlaySettings(AgentSettings, DealSettings):
    world: str = setting("game", "play in the true game, or inside the run's model", choices=("game", "model"))
    gif: str = setting("", "let the agent play instead, and save its episodes in this .gif file")
    episodes: int = setting(3, "how many that holds", within=(1, 100))


class Play(Tool):
    name = "play"
    purpose = "Play RTFM in the terminal, with a trained Reader's advice or inside its model; or film the agent."
    settings = PlaySettings
    operands = (RUN._replace(number="?"),)

    def run(self, stated: Values, *, run: str | None) -> str:
        saved = None if run is None else Saved.open(run)
        trained_on = saved.require_rtfm("`rayworld evaluate RUN --env ID --gif FILE` films it") if saved else None
        settings = PlaySettings.from_flat((saved.defaults(PlaySettings) if saved else {}) | stated)
        game = settings.spec(trained_on)
        if not saved and (settings.gif or settings.world == "model"):
            raise InputError(f"{'--gif' if settings.gif else '--world model'} needs a RUN")
        if not saved and (idle := [name for name, _ in AgentSettings.leaves() if name in stated]):
            raise InputError(f"{idle[0]} needs a RUN")
        if "episodes" in stated and not settings.gif:
            raise InputError("--episodes needs --gif; by keyboard, you play until you quit")
        if saved and settings.gif:
            return _film(saved, settings, game, target("gif", settings.gif, "gif"))
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            raise InputError("play needs a terminal; without one, `rayworld play RUN --gif FILE` films an agent")
        return _sit(saved, settings, game)


def _film(saved: Saved, settings: PlaySettings, game: GameSpec, file: Location) -> str:
    if settings.world == "model":
        raise InputError("--gif films the true game, so it cannot go with --world model")
    from rayworld.report.replays import replay  # Deferred: bad input is refused without matplotlib or numba.
    from rayworld.rollout.worker import evaluate

    use_one_thread()
    episodes = evaluate(saved.job(settings, game, settings.seed, range(settings.episodes)))
    file.write(replay(episodes))
    return f"The agent won {episodes.won.sum()} of {len(episodes)}. The film is in {file}\n"


def _sit(saved: Saved | None, settings: PlaySettings, game: GameSpec) -> str:
    import curses

    from rayworld.rollout.keyboard import sit
    from rayworld.rollout.sitting import Sitting

    dream, title = None, game.variant
    if saved and settings.world == "model":
        from rayworld.reader.foresight import dream_step

        dream, title = functools.partial(dream_step, saved.planning_agent(settings)), f"{title}, inside the model"
    sitting = Sitting(game, settings.seed, dream)
    adviser = saved.agent(settings).action_values if saved else None
    try:
        curses.wrapper(sit, sitting, title, adviser)
    except curses.error as error:
        raise InputError(f"cannot draw on this terminal: {error}") from None
    return f"You won {sitting.wins} of {sitting.games}.\n"
