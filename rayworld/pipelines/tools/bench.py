"""`rayworld bench`: the time of a Dreamer's update, with no Ray and no game."""

from dataclasses import dataclass

from rayworld.base.settings import Settings, setting
from rayworld.pipelines.pipeline import Tool, Values
from rayworld.pipelines.wodid.recipes import stacked_defaults
from rayworld.pipelines.wodid.settings import PRESETS, WodidSettings
from rayworld.report.table import as_markdown


@dataclass(frozen=True, kw_only=True)
class BenchSettings(Settings):
    preset: str = setting("paper", "the size of the networks and of a batch", choices=PRESETS)
    seconds: float = setting(10.0, "to time each path for, at least", within=(0, 3_600))
    threads: int = setting(0, "cores to use; 0 is all", within=(0, 1_024))
    device: str = setting("auto", "auto is a GPU if there is one", choices=("auto", "cpu", "cuda"))


class Bench(Tool):
    name = "bench"
    purpose = "Time one update of DreamerV2 on this machine, beside its rate of matrix products. Needs no Ray."
    settings = BenchSettings

    def run(self, stated: Values) -> str:
        from rayworld.dreamer.timing import time_updates  # Deferred: --help needs no torch.

        settings = BenchSettings.from_flat(stated)
        run = WodidSettings.from_flat(stacked_defaults({"preset": settings.preset}))
        timings = time_updates(
            run.model, run.train, device=settings.device, threads=settings.threads, seconds=settings.seconds
        )
        return as_markdown(
            [
                {
                    "preset": settings.preset,
                    "device": timing.device,
                    "path": timing.path,
                    "ms an update": f"{1e3 * timing.seconds:,.1f}",
                    "GFLOP an update": f"{timing.flops / 1e9:,.4g}",
                    "share of the float32 matrix rate": f"{timing.flops / timing.seconds / timing.matrix_rate:.0%}",
                }
                for timing in timings
            ]
        )
