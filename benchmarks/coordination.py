"""What coordinating costs, on a private Ray: the sizes of messages, and the rates that one process sustains."""

import pickle
import tempfile
import time

import psutil

from rayworld.base.fingerprint import code_fingerprint
from rayworld.data.dataset import Shard
from rayworld.data.storage import Location
from rayworld.data.study import Results
from rayworld.pipelines.reader import collection
from rayworld.pipelines.reader.pipeline import Reader
from rayworld.pipelines.reader.run import ReaderRun
from rayworld.pipelines.request import read_request
from rayworld.report.progress import Display, Progress
from rayworld.rollout.jobs import OptimumJob, Played
from rayworld.runtime import cluster
from rayworld.runtime.actors import Site
from rayworld.runtime.study import Assignment, run_trials

COUNT = 2_000


def measure(run, crew):
    """Runs inside a trial."""
    process = psutil.Process()
    start_up = sum(process.cpu_times()[:2])
    times = [
        time.monotonic() for _ in crew.rollouts("idle", [OptimumJob(game=run.game, file=run.out / "none")] * COUNT)
    ]
    for done in range(COUNT):
        crew.tell(Progress("reports", done, COUNT + 1))
    return {
        "jobs a second, one trial and one actor": (COUNT - 1) / (times[-1] - times[0]),
        "progress reports a second, one trial": COUNT / (time.monotonic() - times[-1]),
        "a trial's start, CPU seconds": start_up,
        "a trial's own memory, MB": process.memory_full_info().uss / 1e6,
    }


def main():
    settings, game, _ = read_request(Reader(), {}).recipes[0]
    with tempfile.TemporaryDirectory() as folder, cluster.connect(1):
        out, record = Location.parse(folder), {"seconds": 0}
        Results("reader", code_fingerprint()).write(out)
        run = ReaderRun(settings=settings, game=game, data=None, out=out, path="run", relatives=())
        run_trials(
            [Assignment("run", lambda crew: measure(run, crew), record)],
            site=Site(out, code_fingerprint()),
            capacity=cluster.Capacity(cpus=1, gpus=0),
            threads=1,
            headline="status",
            display=Display(),
            save=lambda: None,
        )
    messages = {
        "a collection job": collection.jobs_for(run, 1)[0],
        "its answer": Played(Shard("part-00000.parquet", 50_000, 10_000), 4_000),
        "a progress report": Progress("train", 50, 2_000, "updates", {"transition": 2.1, "reward": 0.1}),
    }
    figures = {f"{name}, bytes": len(pickle.dumps(message)) for name, message in messages.items()}
    for name, value in (figures | record).items():
        if name not in ("status", "seconds"):
            print(f"{value:10,.1f}  {name}")


if __name__ == "__main__":
    main()
