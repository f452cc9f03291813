"""A plan in words."""

from collections.abc import Mapping, Sequence

import numpy as np

from rayworld.base.escaping import visible
from rayworld.data.plan import Plan
from rayworld.envs.rtfm.room_text import marks_of, room_lines, wrapped
from rayworld.envs.rtfm.spec import MOVES

_SHIFTS = dict(zip(((0, 0), (0, -1), (0, 1), (-1, 0), (1, 0)), MOVES, strict=True))


def intent(plan: Plan) -> str:
    last, parts = plan.steps[-1], [f"take {name}" for name in plan.taken]
    if plan.met:
        parts.append(f"meet {' and '.join(plan.met)}")
    moves = f"{len(plan.steps)} move{'s' * (len(plan.steps) > 1)}"
    ending = f"{'win' if last.reward > 0 else 'lose'} in {moves}" if last.ends else f"no end after {moves}"
    return visible(", ".join([*parts, ending]))


def odds(plan: Plan) -> str:
    rest = 1 - plan.win - plan.loss
    return f"{plan.win:.0%} to win, {plan.loss:.0%} to lose" + (f", {rest:.0%} undecided" if rest > 0.01 else "")


def value_text(value: float) -> str:
    """UCT gives minus infinity for an action that it never tried."""
    return f"{value:+.2f}" if np.isfinite(value) else "untried"


def values_line(actions: Sequence[str], values: list[float]) -> str:
    best = np.argmax(values)
    entries = (f"{move} {value_text(value)}" for move, value in zip(actions, values, strict=True))
    return "  ".join(f"[{entry}]" if action == best else entry for action, entry in enumerate(entries))


def plans_text(plans: Mapping[str, Plan]) -> str:
    return "\n".join(f"== {title} ==\n{_plan_text(plan)}" for title, plan in plans.items())


def _plan_text(plan: Plan) -> str:
    scene, marks = plan.scene, marks_of(plan.scene)
    lines = [*room_lines(scene), *wrapped("Goal:   ", scene.goal), *wrapped("Plan:   ", intent(plan))]
    lines += wrapped("Moves:  ", ", ".join(plan.actions[step.action] for step in plan.steps))
    lines += [f"Chance: {odds(plan)}", f"Values: {values_line(plan.actions, plan.values)}"]
    for index, chances in plan.moves.items():
        moves = ", ".join(f"{_SHIFTS.get(shift, f'by {shift}')} {chance:.0%}" for shift, chance in chances.items())
        lines += wrapped(f"{marks[index]} next: ", moves)
    lines.append("Manual, with each sentence's influence; > marks those that the plan depends on:")
    for sentence in plan.sentences:
        lines += wrapped(f"{'>' if sentence in plan.decisive else ' '} {sentence.influence:.2f}  ", sentence.text)
    return "\n".join([*lines, ""])
