"""`rayworld explore` beside the bare emulator, which on one core only acts: at random, or as the run's best trajectory.

python benchmarks/exploration.py --steps 400000
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np
import psutil

BARE_SECONDS = 10


def bare_rate(env_id: str, actions: list[int]) -> float:
    """With no actions, it plays at random."""
    ale = gymnasium.make(f"ale_py:{env_id}", repeat_action_probability=0.0).unwrapped.ale
    choices = ale.getMinimalActionSet()
    actions = actions or np.random.default_rng(0).integers(len(choices), size=200).tolist()
    ticks = [choices[action] for action in actions for _ in range(4)]
    steps, seconds = 0, 0.0
    while seconds < BARE_SECONDS:
        ale.reset_game()
        began = time.perf_counter()
        for action in ticks:
            ale.act(action)
        steps, seconds = steps + len(ticks) // 4, seconds + time.perf_counter() - began
    return steps / seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        arguments = ["explore", *sys.argv[1:]] + ([] if "--out" in sys.argv else ["--out", scratch])
        began = time.monotonic()
        subprocess.run([sys.executable, "-m", "rayworld.launch", *arguments], check=True)
        seconds, out = time.monotonic() - began, Path(arguments[arguments.index("--out") + 1])
        (run,) = json.loads((out / "results.json").read_text())["runs"]
    cores = len(psutil.Process().cpu_affinity())
    at_random, at_best = bare_rate(run["env"], []), bare_rate(run["env"], run["best_actions"])
    rates = {
        "while exploring": run["steps_per_second"],
        "the whole command, with the export's steps": (run["steps"] + run["replayed_steps"]) / seconds,
    }
    print(f"{at_random:7,.0f} and {at_best:,.0f} steps/s  the bare emulator at random, and on the best trajectory")
    for name, rate in rates.items():
        shares = " and ".join(f"{rate / bare / cores:.1%}" for bare in (at_random, at_best))
        print(f"{rate:7,.0f} steps/s  {name}: {shares} of {cores} times those")
    print(f"The explorers waited for {run['waited_seconds']} s in all.")


if __name__ == "__main__":
    main()
