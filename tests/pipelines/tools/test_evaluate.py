import json

import PIL.Image
import pytest

from tests.commands import runs_of


def table(output):
    header, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in output.splitlines())
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_with_no_flags_it_repeats_the_runs_own_evaluation(unbroken, commands):
    (row,) = table(commands.start("rayworld", "evaluate", unbroken).succeed().output)
    assert float(row["win rate"]) == runs_of(unbroken)[0]["win_rate"]


def test_several_values_make_a_grid(unbroken, call):
    rows = table(
        call("evaluate", unbroken, "--size", "5", "7", "--search.simulations", "1", "32", "--eval-episodes", "25")
    )
    rates = {(row["size"], row["search.simulations"]): float(row["win rate"]) for row in rows}
    assert list(rates) == [("5", "1"), ("5", "32"), ("7", "1"), ("7", "32")]
    assert rates["7", "32"] > 0.6 and len(set(rates.values())) > 1


def test_a_wording_that_misleads_costs_games(unbroken, call, tmp_path):
    noise = {
        "beats": ["{element}. . . . . . {modifiers}"],
        "team": ["{team}. . . . . . {monsters}"],
        "goal": ["{team}"],
    }
    (tmp_path / "noise.json").write_text(json.dumps(noise))
    (row,) = table(call("evaluate", unbroken, "--wording", "noise.json", "--eval-episodes", "40", "--gif", "a.gif"))
    assert float(row["win rate"]) < 0.6
    assert PIL.Image.open(tmp_path / "a.gif").n_frames >= 6


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--greedy yes", "greedy does not apply to a run of `rayworld reader`"),
        ("--variant one-sl two-s", "did you mean 'two-sl'"),
        ("--variant all --gif a.gif", "these settings make several"),
    ],
)
def test_bad_input_is_named(unbroken, call, flags, cause):
    assert cause in call("evaluate", unbroken, *flags.split(), status=2)
