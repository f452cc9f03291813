"""`rayworld plan`: what a saved agent expects from one scene, and from the same room with other words."""

import dataclasses
import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rayworld.base.errors import InputError
from rayworld.base.settings import setting
from rayworld.data.scene import MAX_MANUAL_WORDS, MAX_PHRASE_WORDS, Scene, checked_text
from rayworld.data.text import punctuated
from rayworld.envs.rtfm.spec import GameSpec
from rayworld.pipelines.pipeline import Operand, Tool, Values
from rayworld.pipelines.tools.files import target, unused
from rayworld.pipelines.tools.saved import RUN, AgentSettings, DealSettings, Saved

_CHANGEABLE = {"goal": MAX_PHRASE_WORDS, "manual": MAX_MANUAL_WORDS}


@dataclass(frozen=True, kw_only=True)
class PlanSettings(AgentSettings, DealSettings):
    goal: str = setting("", "also plan for this goal")
    manual: str = setting("", "also plan with this manual")
    out: str = setting("", "draw the plans in this .png or .svg file")


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """It would take a fifth of the command's time, going through all that torch's import makes."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


class Plan(Tool):
    name = "plan"
    purpose = "Show what a trained Reader plans in a scene, and why. Every setting left out is the run's own."
    settings = PlanSettings
    operands = (RUN, Operand("scene", "a JSON or YAML file; without one, a scene is dealt and saved", "?"))

    @_without_garbage_collection()
    def run(self, stated: Values, *, run: str, scene: str | None) -> str:
        saved = Saved.open(run)
        trained_on = saved.require_rtfm("give a scene's file") if scene is None else saved.game
        settings = PlanSettings.from_flat(saved.defaults(PlanSettings) | stated)
        picture = target("out", settings.out, "png", "svg") if "out" in stated else None
        changes: Values = {
            name: checked_text(name, stated[name], limit) for name, limit in _CHANGEABLE.items() if name in stated
        }
        if "manual" in changes:
            changes["manual"] = punctuated(changes["manual"])
        if files := [name for name, text in changes.items() if os.path.isfile(text)]:
            raise InputError(f'--{files[0]} takes the text itself, not a file; give "$(cat FILE)"')
        if scene is not None and (dealing := [name for name, _ in DealSettings.leaves() if name in stated]):
            raise InputError(f"{dealing[0]} decides the scene that is dealt, so it cannot go with a scene's file")
        given = _dealt(settings.spec(trained_on), settings.seed) if scene is None else Scene.parse(scene)
        scenes = {"As given": given, **({"What if": dataclasses.replace(given, **changes)} if changes else {})}
        agent = saved.planning_agent(settings)

        from rayworld.reader.foresight import Foresight  # Deferred, as in `Saved.agent`.
        from rayworld.report.plan_text import plans_text

        plans = {title: Foresight(agent, each).plan() for title, each in scenes.items()}
        lines = [plans_text(plans)]
        if scene is None:
            (file := unused("scene", "yaml")).write(given.as_yaml().encode())
            lines.append(f"The scene is in {file}, to edit and plan again.")
        if picture:
            from rayworld.report.plan_picture import plans_picture

            picture.write(plans_picture(plans, picture.suffix))
        return "\n".join([*lines, f"The picture is in {picture}\n" if picture else "--out plan.png draws this.\n"])


def _dealt(spec: GameSpec, seed: int) -> Scene:
    from rayworld.envs.rtfm.game import game_of
    from rayworld.rollout.play import deal, evaluation_keys

    game = game_of(spec)
    return Scene.parse(game.scene(deal(game, evaluation_keys(seed, 0, 1)), 0, between="\n").as_dict())
