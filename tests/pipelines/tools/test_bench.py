import subprocess
import sys
import time

import pytest

from rayworld.pipelines.bench.figures import Figure, in_turns
from rayworld.pipelines.tools.bench import row_of

WITHOUT_RAY = "import sys; sys.modules['ray'] = None; from rayworld import launch; sys.exit(launch.main())"


def bench(*arguments):
    command = [sys.executable, "-c", WITHOUT_RAY, "bench", *map(str, arguments), "--seconds", "0"]
    header, _, *lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    names, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in (header, *lines))
    return [dict(zip(names, row, strict=True)) for row in rows]


def test_works_take_turns_and_the_first_call_is_not_timed(monkeypatch):
    clock, costs = [0], iter([100, 100, 1, 5, 3, 7, 2, 6])
    monkeypatch.setattr(time, "perf_counter", lambda: clock[-1])
    assert in_turns(20, *[lambda: clock.append(clock[-1] + next(costs))] * 2) == [2, 6]


def test_a_row_gives_rates_and_their_ratio():
    row = row_of(Figure("env", "room 6", 1 / 24_680, "steps", ("peer", 1 / 1_000)), 2_500_000_000)
    assert list(row.values()) == ["env", "room 6", "24,700 steps/s", "2.50 GB", "peer, 1,000 steps/s", "24.7"]


def test_an_update_is_set_beside_its_arithmetic():
    small, large = bench("dreamer-update", "--preset", "tiny", "--device", "cpu")
    assert (small["input"], large["input"]) == ("16 × 2", "16 × 6")
    assert 0.01 < float(small["beside"].split()[1]) < float(large["beside"].split()[1]) < 0.1


@pytest.mark.slow
def test_features_are_timed_at_two_sizes(unbroken):
    rows = bench("env", "collect", "dataset", "checkpoint", "replay", "search", "act", "plan", "--run", unbroken)
    rows += bench("return-update", "report", "--run", unbroken)
    assert len({(row["feature"], row["input"]) for row in rows}) == 2 * len({row["feature"] for row in rows}) == 32
    assert all(0.05 < float(row["memory"].split()[0]) < 4 for row in rows)
