import gymnasium
import numpy as np
import pytest

from rayworld.base.errors import InputError
from rayworld.data.scene import Scene
from rayworld.envs.rtfm.room_text import room_lines
from tests.support import scene


def test_objects_that_share_a_cell_are_all_shown():
    places = [("you", 1, 1), ("fire wolf", 3, 2), ("cold jaguar", 3, 2), ("blessed axe", 3, 2)]
    objects = [{"name": name, "x": x, "y": y} for name, x, y in places]
    assert room_lines(Scene.parse(scene(size=5, objects=objects, inventory="\x1b[2J sword"))) == [
        "##############   @ you",
        r"# @   .   .  #   A \x1b[2J sword (held)",
        "# .   .  BCD #   B blessed axe",
        "# .   .   .  #   C cold jaguar",
        "##############   D fire wolf",
    ]


def test_the_env_renders_as_text():
    env = gymnasium.make("rayworld/RTFM-v0", render_mode="ansi")
    env.reset(seed=0)
    shown, text = env.unwrapped.scene(), env.render()
    you = shown["objects"][0]
    assert text.splitlines()[you["y"]][3 * you["x"] - 1] == "@"
    assert all(
        words in " ".join(text.split()) for words in (shown["goal"], *(each["name"] for each in shown["objects"]))
    )


def test_the_picture_has_the_agent_in_its_cell():
    env = gymnasium.make_vec("rayworld/RTFM-v0", 3, render_mode="rgb_array", size=10)
    observation, _ = env.reset(seed=0)
    for frame, (x, y) in zip(env.render(), observation["positions"][:, 0], strict=True):
        assert (frame.shape, frame.dtype) == ((360, 720, 3), np.uint8)
        rows, columns = np.nonzero((frame[:, :350] == (0x9E, 0xCA, 0xE1)).all(2))
        assert ((columns.mean() - 28) * 8 / 305 + 0.5, (rows.mean() - 25) * 8 / 305 + 0.5) == pytest.approx(
            (x, y), abs=0.1
        )


def test_an_unknown_mode_is_refused():
    with pytest.warns(UserWarning), pytest.raises(InputError, match="choose from: ansi, rgb_array"):
        gymnasium.make("rayworld/RTFM-v0", render_mode="text")
