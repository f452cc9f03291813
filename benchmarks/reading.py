"""Play through `act(scene)` alone, with the scene's objects shuffled and its manual kept, blanked or swapped.

python benchmarks/reading.py RUN
"""

import argparse
import random
import statistics
import time

import gymnasium

import rayworld
from rayworld.report.win_rates import wilson_interval


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--variant", default="two-nl-shuffle")
    parser.add_argument("--split", default="test")
    parser.add_argument("--episodes", type=int, default=1_000)
    parser.add_argument("--manual", nargs="+", default=["own", "blank", "swapped"])
    arguments = parser.parse_args()
    agent, order = rayworld.load(arguments.run), random.Random(0)
    env, other = (gymnasium.make("rayworld/RTFM-v0", variant=arguments.variant, split=arguments.split) for _ in "ab")

    for condition in arguments.manual:
        wins, seconds = 0, []
        for episode in range(arguments.episodes):
            env.reset(seed=episode)
            other.reset(seed=episode + arguments.episodes)
            manuals = {
                "own": env.unwrapped.scene()["manual"],
                "blank": "",
                "swapped": other.unwrapped.scene()["manual"],
            }
            over = False
            while not over:
                scene = env.unwrapped.scene() | {"manual": manuals[condition]}
                order.shuffle(scene["objects"])
                started = time.perf_counter()
                action = agent.act(scene)
                seconds.append(time.perf_counter() - started)
                _, reward, terminated, truncated, _ = env.step(action)
                over = terminated or truncated
            wins += reward > 0
        low, high = wilson_interval(wins, arguments.episodes)
        rate, median = wins / arguments.episodes, statistics.median(seconds)
        print(f"{condition} manual: {rate:.3f} ({low:.3f} to {high:.3f}); median act {median * 1e3:.1f} ms", flush=True)


if __name__ == "__main__":
    main()
