"""The planners, by name."""

from rayworld.base.plugins import class_named
from rayworld.search.bellman import BellmanPlanner
from rayworld.search.model import Model, Planner
from rayworld.search.settings import SearchSettings
from rayworld.search.uct import UCTPlanner


def planner_class(settings: SearchSettings) -> type[Planner]:
    built_in: dict[str, type[Planner]] = {"bellman": BellmanPlanner, "uct": UCTPlanner}
    return class_named(settings.planner, built_in, Planner)


def planner_for(model: Model, settings: SearchSettings) -> Planner:
    return planner_class(settings)(model, settings)
