"""Running the real commands as a user would, and ending whatever they started."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from rayworld.data.dataset import Dataset
from rayworld.data.storage import Location
from rayworld.data.tensors import read_tensors
from tests.support import same_arrays

SMALL = ("--preset", "tiny", "--frames", "220000", "--eval-episodes", "500", "--eval-split", "val")
TIMEOUT = 400


def wait_for(condition):
    deadline = time.monotonic() + TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def runs_of(out):
    return json.loads((Location.parse(out) / "results.json").read())["runs"]


def assert_same_study(out, expected):
    """The same frames, weights, evaluation episodes and figures."""
    (run,), (expected_run,) = runs_of(out), runs_of(expected)
    ignored = {"seconds": None, "path": None}
    assert run | ignored == expected_run | ignored

    def content(study, record):
        folder = Location.parse(study)
        datasets = (Dataset.open(folder / name) for name in (record["dataset"], f"{record['path']}/evaluation"))
        tables = [episodes.table for dataset in datasets for episodes in dataset.read(dataset.frames)]
        return tables, read_tensors(folder / record["path"] / "weights.safetensors").arrays

    (tables, weights), (expected_tables, expected_weights) = content(out, run), content(expected, expected_run)
    assert tables == expected_tables
    assert same_arrays(weights, expected_weights)


class Command:
    def __init__(self, arguments, log, environment, folder):
        self._log, self._seen = log, set()
        with log.open("w") as file:
            self.process = psutil.Popen(
                [str(argument) for argument in arguments],
                stdout=file,
                stderr=subprocess.STDOUT,
                env=environment,
                cwd=folder,
                start_new_session=True,
            )

    @property
    def output(self):
        return self._log.read_text()

    def descendants(self):
        """Those alive, even if their parents are not."""
        with suppress(psutil.Error):
            self._seen.update(self.process.children(recursive=True))
        alive = []
        for process in self._seen:
            with suppress(psutil.Error):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    alive.append(process)
        return alive

    def titled(self, title):
        """Ray titles a worker's process after the task that it is running."""
        for process in self.descendants():
            with suppress(psutil.Error):
                if title in " ".join(process.cmdline())[:60]:
                    return process
        return None

    def until(self, condition):
        def check():
            self.descendants()
            running = self.process.poll() is None
            value = condition()
            assert value or running, self.output
            return value

        return wait_for(check)

    def says(self, text):
        self.until(lambda: text in self.output)

    def wait(self):
        self.until(lambda: self.process.poll() is not None)
        return self.process.returncode

    def succeed(self):
        assert self.wait() == 0, self.output
        return self

    def press_ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)

    def kill(self):
        for process in (self.process, *self.descendants()):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()


class Commands:
    """Every command gets a scratch home, with no credentials, in which Ray does not ask which cloud it is on."""

    def __init__(self, folder):
        self.folder, self._started = folder, []
        self._short_temp = tempfile.mkdtemp(prefix="r", dir="/tmp")  # Ray's socket paths must be short.
        (home := folder / "home").mkdir()
        (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        self.environment = {
            "HOME": str(home),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "NUMBA_CACHE_DIR": os.environ.get("NUMBA_CACHE_DIR", ""),
            "RAY_TMPDIR": self._short_temp,
            "PYTHONUNBUFFERED": "1",
            "TMPDIR": self._short_temp,
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for command in reversed(self._started):
            command.kill()
        shutil.rmtree(self._short_temp, ignore_errors=True)

    def start(self, *arguments):
        self._started.append(Command(arguments, self.folder / f"{uuid.uuid4().hex}.log", self.environment, self.folder))
        return self._started[-1]

    def reader(self, *arguments):
        return self.start("python", "-m", "rayworld.launch", "reader", *arguments)

    def explore(self, *arguments):
        return self._with_games("explore", *arguments)

    def wodid(self, *arguments):
        return self._with_games("wodid", *arguments)

    def _with_games(self, *arguments):
        self.environment["PYTHONPATH"] = str(Path(__file__).parents[1])  # For the games of tests/games.py.
        return self.start("python", "-m", "rayworld.launch", *arguments)

    def head(self, *arguments):
        """Start a cluster that later commands join."""
        port, dashboard = free_port(), free_port()
        self.environment |= {
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        }
        self.start("ray", "get-auth-token", "--generate").succeed()
        ports = [f"--port={port}", f"--dashboard-port={dashboard}", f"--dashboard-agent-listen-port={free_port()}"]
        ports += ["--min-worker-port=0", "--max-worker-port=0"]
        head = self.start("ray", "start", "--head", "--block", "--object-store-memory=100000000", *ports, *arguments)
        head.says("Ray runtime started")
        self.environment["RAY_ADDRESS"] = f"127.0.0.1:{port}"
        self.environment["RAY_API_SERVER_ADDRESS"] = f"http://127.0.0.1:{dashboard}"
        return head

    def worker(self, prefix=(), **resources):
        options = json.dumps({"dashboard_agent_listen_port": free_port(), **resources})
        node = self.start(*prefix, "python", Path(__file__).with_name("worker_node.py"), options)
        node.says("Node started")
        return node


def on_own_disk(folder, megabytes):
    """A prefix under which a command sees an empty disk of that size in place of the folder."""
    folder.mkdir(exist_ok=True)
    prefix = ("unshare", "--mount", "sh", "-c", f'mount -t tmpfs -o size={megabytes}m none "$0" && exec "$@"', folder)
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("this user may not mount a file system")
    return prefix
