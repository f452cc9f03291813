"""The package as a stranger gets it: a wheel, in a new environment, away from the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.commands import runs_of

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_the_wheel_runs_every_command(commands, tmp_path):
    shutil.copytree(ROOT / "rayworld", (source := tmp_path / "source") / "rayworld")
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    pip, rayworld = (tmp_path / "venv" / "bin" / name for name in ("pip", "rayworld"))
    subprocess.run([pip, "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, source], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run([pip, "install", "--quiet", "--no-compile", "-c", ROOT / "constraints.txt", wheel], check=True)

    studies = {"reader": ("--preset", "tiny"), "explore": ("--steps", "2000"), "wodid": ("--preset", "tiny")}
    for name, flags in studies.items():
        commands.start(rayworld, name, *flags, "--out", name).succeed()
        assert [run["status"] for run in runs_of(tmp_path / name)] == ["finished"]
    commands.start(rayworld, "plan", "reader", "--out", "plan.png").succeed()
    assert (tmp_path / "plan.png").read_bytes().startswith(b"\x89PNG")
    commands.start(rayworld, "report", *studies, "--out", "all.html").succeed()
    assert all(f"rayworld {name} --" in (tmp_path / "all.html").read_text() for name in studies)
