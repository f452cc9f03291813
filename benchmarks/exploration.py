"""`rayworld explore` beside the bare emulator, which plays the run's own best trajectory on one core and nothing else.

python benchmarks/exploration.py --steps 400000
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import psutil

BARE_SECONDS = 10


def bare_rate(env_id: str, actions: list[int]) -> float:
    ale = gymnasium.make(f"ale_py:{env_id}", repeat_action_probability=0.0).unwrapped.ale
    ticks = [ale.getMinimalActionSet()[action] for action in actions or [0] * 1_000 for _ in range(4)]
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
    bare, cores = bare_rate(run["env"], run["best_actions"]), len(psutil.Process().cpu_affinity())
    rates = {
        "while exploring": run["steps_per_second"],
        "the whole command, with the export's steps": (run["steps"] + run["replayed_steps"]) / seconds,
    }
    print(f"{bare:7,.0f} steps/s  the bare emulator, one core")
    for name, rate in rates.items():
        print(f"{rate:7,.0f} steps/s  {name}: {rate / bare / cores:.1%} of {cores} times that")
    print(f"The explorers waited for {run['waited_seconds']} s in all.")


if __name__ == "__main__":
    main()
