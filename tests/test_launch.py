import subprocess
import sys

import pytest

from rayworld import launch
from rayworld.pipelines import trials


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--variant two-nl-shufle", "did you mean 'two-nl-shuffle'?); choose from: one-sl, "),
        ("--method best", "choose from: reader, transformer, txt2pi, oracle, random"),
        ("--frames many", "frames must be a whole number from 1 to 100000000, got 'many'"),
        ("--seed -1", "seed must be a whole number from 0"),
        ("--size 4", "size must be a whole number from 5 to 64"),
        ("--train.learning-rate nan", "train.learning_rate must be a number from 1e-07 to 1"),
        ("--gpus -0.5", "gpus must be 0, or at least 0.01"),
        ("--cpus 1 --train.threads 2", "train.threads is 2, which is more than cpus"),
        ("--config typo.yaml --config empty.yaml", "given more than once"),
        ("--out s3:/bucket", "give a folder or s3://BUCKET/PREFIX"),
        ("--out=", "--out is given an empty value"),
        ("--eval-episodes=", "--eval-episodes is given an empty value"),
        ("--variant own", "name that with --env"),
        ("--config ~nobody.yaml", "cannot read the config file ~nobody.yaml: No such file"),
        ("--wording s3://bucket/wording.yaml", "must be on this machine"),
        ("--out .", "would overwrite its table.csv"),
        ("--seeds 1", "did you mean '--seed'"),
        ("--seed", "expected at least one argument"),
        ("--config absent.yaml", "cannot read the config file absent.yaml: No such file"),
        ("--config typo.yaml", "config file typo.yaml: unknown setting 'train.update' (did you mean 'train.updates'?)"),
        ("--config empty.yaml", "frames has no value"),
        ("--wording typo.yaml", "unknown key in a wording: 'train'"),
        ("--data .", "is not a dataset"),
        ("--out typo.yaml/runs", "Not a directory; give another --out"),
        ("--out gs://bucket", "give a folder or s3://BUCKET/PREFIX"),
        ("--out runtime_resources/working_dir_files/copy/runs", "Ray's temporary copy of --working-dir"),
        ("explore --env ALE/Pitfal-v5", "Did you mean: `Pitfall`?"),
        ("explore --env absent:Game-v0", "No module named 'absent'; install it, or add it to PYTHONPATH"),
        ("explore --env Pendulum-v1", "needs Discrete ones, 10,000 at most; register it with a wrapper"),
        ("explore --env Blackjack-v1 --sticky 0.25", "Blackjack-v1 is not a plain Atari game"),
        ("explore --env tests.games:Unseeded-v0", "is not deterministic"),
        ("explore --env tests.games:Undefined-v0", "gave the reward nan"),
        ("explore --env tests.games:Blind-v0", "has no pixels; make its observations images"),
        ("explore --env tests.games:Slippery-v0", "not deterministic: the same seed and actions gave other frames"),
        ("explore --env tests.games:Corridor-v0 --return-by snapshot", "give --return-by replay"),
        ("explore --sticky 0.25 --return-by replay", "only a policy can return"),
        ("explore --return-by policy --cells.kind tiles", "needs cells.kind fixed"),
        ("explore --walk.patience 5", "no visit could prove safe"),
        ("explore --steps 0", "steps must be a whole number from 1"),
        ("wodid --prefill archiv", "did you mean 'archive'"),
        ("wodid --env Pendulum-v1", "needs Discrete ones"),
        ("wodid --env tests.games:Unseeded-v0", "or give --prefill random"),
        ("wodid --env tests.games:Cue-v0 --game.sticky 0.1", "is not a plain Atari game"),
        ("wodid --env tests.games:Cue-v0 --game.noops 3", "game.noops is a setting of the Atari emulator"),
        ("wodid --steps 100 --prefill-steps 200", "must include the prefill's 200"),
        ("wodid --prefill random --collect.starts 0.5", "collect.starts needs an archive"),
        ("wodid --archive .", "holds no exported archive"),
        ("wodid --explore.export.side 8", "explore.export.side at least model.side"),
        ("wodid --explore.sticky 0.25", "explored with sticky actions"),
        ("wodid --method plain --train.world-model no", "only imitation to learn from"),
        ("wodid --steps 20000 --train.pretrain 500", "more than train.pretrain = 500 updates"),
        ("wodid --train.actor-rate 0", "actor_rate must be a number from 1e-09"),
        ("wodid --collect.games 1", "collect.games of 2 or more"),
        ("wodid --preset paper --game.time-limit 20", "the replay would drop all play"),
        ("evaluate absent", "holds no trained agent: there is no such folder"),
        ("bench --preset huge", "choose from: small, paper, tiny"),
        ("bench serch", "did you mean 'search'"),
        ("bench --run absent", "holds no trained agent"),
    ],
)
def test_bad_input_gets_one_line_before_ray_starts(arguments, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RAYWORLD_OUT", str(tmp_path / "runs"))
    monkeypatch.setattr(trials, "run_on_ray", lambda *_: pytest.fail("Ray was started"))
    monkeypatch.setattr(launch, "interrupt_on_signals", lambda: None)
    (tmp_path / "typo.yaml").write_text("train:\n  update: 5\n")
    (tmp_path / "empty.yaml").write_text("frames:\n")
    (tmp_path / "table.csv").write_text("mine")
    assert launch.main(["reader", *arguments.split()] if arguments.startswith("-") else arguments.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "runs").exists()


def test_a_flag_before_the_command_is_not_dropped(monkeypatch, capsys):
    monkeypatch.setattr(launch, "interrupt_on_signals", lambda: None)
    monkeypatch.setattr(launch, "run_study", lambda *_: pytest.fail("the study began"))
    assert launch.main(["--seed=3", "reader"]) == 2
    assert "put '--seed=3' after the command" in capsys.readouterr().err


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "rayworld.launch", "reader", "--help"]
    answer = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--eval-episodes N" in answer.stdout
    assert not {line.split("|")[-1].strip() for line in answer.stderr.splitlines()} & {"ray", "torch", "numba"}
