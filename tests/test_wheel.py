"""The package as a stranger gets it: installed in a new environment, away from the checkout."""

import os

import pytest

from tests.commands import runs_of


@pytest.mark.slow
@pytest.mark.skipif("INSTALLED_RAYWORLD" not in os.environ, reason=".ci/run installs a wheel, and names its command")
def test_the_installed_package_runs_every_command(commands, tmp_path):
    rayworld = os.environ["INSTALLED_RAYWORLD"]
    studies = {"reader": ("--preset", "tiny"), "explore": ("--steps", "2000"), "wodid": ("--preset", "tiny")}
    for name, flags in studies.items():
        commands.start(rayworld, name, *flags, "--out", name).succeed()
        assert [run["status"] for run in runs_of(tmp_path / name)] == ["finished"]
    commands.start(rayworld, "plan", "reader", "--out", "plan.png").succeed()
    assert (tmp_path / "plan.png").read_bytes().startswith(b"\x89PNG")
    commands.start(rayworld, "report", *studies, "--out", "all.html").succeed()
    assert all(f"rayworld {name} --" in (tmp_path / "all.html").read_text() for name in studies)
