"""`rayworld play` in tmux."""

import re
import shutil
import subprocess
import sys

import PIL.Image
import pytest

from rayworld.envs.rtfm.env import RTFMEnv
from rayworld.envs.rtfm.room_text import room_lines
from tests.commands import wait_for


class Terminal:
    def __init__(self, socket):
        self._socket = socket

    def tmux(self, *arguments):
        command = ["tmux", "-f", "/dev/null", "-S", self._socket, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def play(self, *arguments):
        shell = (
            "sh",
            "-c",
            'trap : INT; "$@"; echo "status $?"; stty -a; cat',
            "sh",
            sys.executable,
            "-m",
            "rayworld.launch",
        )
        unsized = ("env", "-u", "LINES", "-u", "COLUMNS")  # readline exports these, and curses then ignores a resize.
        self.tmux("new-session", "-d", "-x", "80", "-y", "24", *unsized, *shell, "play", *arguments)
        return self.shows("q quits")

    def shows(self, pattern):
        def screen():
            text = self.tmux("capture-pane", "-p")
            assert "Traceback" not in text
            return re.search(pattern, text, re.DOTALL) and text

        return wait_for(screen)

    def press(self, key, until):
        self.tmux("send-keys", key)
        return self.shows(until)


@pytest.fixture
def terminal(tmp_path_factory):
    if not shutil.which("tmux"):
        pytest.skip("tmux is not installed")
    yield (terminal := Terminal(tmp_path_factory.mktemp("tmux") / "s"))
    terminal.tmux("kill-server")


def test_keys_play_the_real_game_and_the_terminal_is_restored(terminal):
    env = RTFMEnv(split="test", size=10)
    env.reset(seed=1)
    terminal.play("--size", "10", "--seed", "1")
    for turn, (key, action) in enumerate((("Up", 1), ("d", 4), ("Space", 0)), 1):
        env.step(action)
        terminal.press(key, until=f"Turn {turn}.*" + re.escape("\n".join(room_lines(env.whole_scene()))))
    terminal.tmux("resize-window", "-x", "50", "-y", "8")
    terminal.shows("too small")
    terminal.tmux("resize-window", "-x", "80", "-y", "24")
    terminal.press("n", until="Turn 0.*q quits")
    screen = terminal.press("q", until="status 0.*echoke")
    assert "You won 0 of" in screen and " icanon" in screen and " echo " in screen


@pytest.mark.parametrize("world", ["game", "model"])
def test_taking_the_advice_wins(terminal, unbroken, world):
    screen, turn = terminal.play(unbroken, "--world", world), 0
    assert "Advice: " in screen and ("inside the model" in screen) == (world == "model")
    while " of 6." not in screen:
        turn = 0 if "Enter deals again" in screen else turn + 1
        screen = terminal.press("Enter", until=rf"Turn {turn}\..*q quits")
    assert int(re.search(r"Won (\d)", screen)[1]) >= 3
    terminal.press("C-c", until="status 130")


def test_an_agent_is_filmed_with_no_terminal(unbroken, call, tmp_path):
    assert re.match("The agent won [012] of 2", call("play", unbroken, "--gif", "a.gif", "--episodes", "2"))
    film = PIL.Image.open(tmp_path / "a.gif")
    assert film.size == (720, 360) and film.n_frames >= 4
    assert "needs a terminal" in call("play", status=2)
    assert "--world model needs a RUN" in call("play", "--world", "model", status=2)
