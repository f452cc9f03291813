import json

import pytest

from tests import menagerie
from tests.commands import runs_of


@pytest.mark.slow
def test_the_tutorials_game_is_learned(commands, tmp_path):
    best = menagerie.optimum(menagerie.write_game(tmp_path))
    commands.start(
        "sh", "-c", f"{menagerie.COMMAND} --frames 30000 --collect.rounds 2 --train.updates 1000 --eval-episodes 200"
    ).succeed()
    (run,) = runs_of(out := tmp_path / "menagerie-study")
    assert run["simulator_calls"] == 0
    assert best - 0.1 < run["win_rate"] < best + 0.03  # With a third of the budget.

    evaluate = ("python", "-m", "rayworld.launch", "evaluate", out, "--eval-episodes", "25")
    assert (refused := commands.start(*evaluate)).wait() == 2
    assert "give that as --env" in refused.output
    assert "| menagerie:Menagerie-v0 " in commands.start(*evaluate, "--env", "menagerie:Menagerie-v0").succeed().output

    objects = [{"name": name, "x": x, "y": 1} for name, x in (("owl", 1), ("you", 2), ("hare", 3), ("fox", 5))]
    manual = "the fox chases you. the hare runs away. the prize is with the owl."
    (tmp_path / "scene.json").write_text(
        json.dumps({"size": 7, "manual": manual, "goal": "take the prize", "objects": objects})
    )
    assert "meet owl, win in" in commands.start("rayworld", "plan", out, "scene.json").succeed().output
