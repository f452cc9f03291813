"""The paper's methods, and a user's own, through the command."""

import re
from pathlib import Path

import pytest
import torch

import rayworld
from rayworld.data.storage import Location
from rayworld.data.tensors import read_tensors
from rayworld.envs.rtfm.env import RTFMEnv
from tests.commands import runs_of
from tests.support import scene

pytestmark = pytest.mark.slow
ONE_MONSTER = ("--variant", "one-sl", "--eval-split", "val")


def test_the_papers_networks_learn(commands, tmp_path):
    (config := tmp_path / "small.yaml").write_text(
        """
        frames: 20_000
        eval_episodes: 3
        model: {dropout: 0, width: 64, feedforward: 64}
        train: {updates: 300, batch: 24, learning_rate: 0.002, warm_up: 20, reseeding: 100}
        search.simulations: 4
        cases: [{preset: paper}, {method: transformer}]
        """
    )
    commands.reader("--config", config, *ONE_MONSTER, "--out", out := tmp_path / "out").succeed()
    reader, transformer = runs_of(out)
    assert reader["dataset"] == transformer["dataset"]
    assert max(run["dynamics_total_variation"] for run in (reader, transformer)) < 0.9  # Untrained, it is above 0.99.
    assert reader["reconstruction"] > 0.1


def test_txt2pi_learns_the_value_of_its_play_and_continues_with_more_cores(commands, tmp_path):
    flags = ("--method", "txt2pi", "--preset", "tiny", *ONE_MONSTER, "--out", out := tmp_path / "out")
    commands.reader(*flags, "--frames", "4000", "--cpus", "1").succeed()
    output = commands.reader(*flags, "--frames", "6000").succeed().output
    assert min(int(done.replace(",", "")) for done in re.findall(r"train: (\d[\d,]+)/", output)) >= 4_000
    (run,) = runs_of(out)
    assert 6_000 <= run["frames"] < 8_000
    checkpoint = read_tensors(Location.parse(out / run["path"] / "checkpoint.safetensors"))
    assert checkpoint.arrays["adam.0.step"] > 30
    agent, (observation, _) = rayworld.load(out), (env := RTFMEnv(variant="one-sl")).reset(seed=0)
    features = agent.network.observe({name: torch.tensor(each)[None] for name, each in observation.items()}, 6)
    assert agent.network.critic(features).item() < -0.25
    assert agent.act(env.scene()) in range(5)


def test_the_example_of_a_users_own_classes_runs_and_is_never_imported_unasked(commands, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "extending.md").read_text()
    (tmp_path / "mine.py").write_text(re.search("```python\n(.*?)```", page, re.DOTALL)[1])
    command = re.search("```sh\n(.*?)\n```", page, re.DOTALL)[1]
    commands.start("sh", "-c", f"{command} --out out").succeed()
    searching, greedy = runs_of(tmp_path / "out")
    assert (searching["reading_accuracy"], greedy["win_rate"]) == pytest.approx((0.5, 0.5), abs=0.15)
    assert searching["win_rate"] < greedy["win_rate"]  # A fight is worth nothing to it, so a deep search avoids one.

    run = tmp_path / "out" / greedy["path"]
    with pytest.raises(rayworld.InputError, match="import its module first"):
        rayworld.load(run).act(scene())
    evaluate = ("python", "-m", "rayworld.launch", "evaluate", run)
    assert commands.start(*evaluate).wait() == 2
    assert f"| {greedy['win_rate']:.3f} " in commands.start(*evaluate, "--trust", "mine").succeed().output
