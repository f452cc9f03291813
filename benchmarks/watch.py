"""Run a command, and report its wall time and the memory of all its processes together: the peak of each tenth.

python benchmarks/watch.py rayworld reader
"""

import sys
import time
from contextlib import suppress

import psutil

from rayworld.pipelines.bench.watching import memory_of


def main() -> int:
    started, samples = time.monotonic(), [0]
    command = psutil.Popen(sys.argv[1:])
    while True:
        with suppress(psutil.TimeoutExpired):
            status = command.wait(timeout=1)
            tenths = [samples[len(samples) * n // 10 : len(samples) * (n + 1) // 10] for n in range(10)]
            peaks = ", ".join(f"{max(tenth) / 1e9:.2f}" for tenth in tenths if tenth)
            print(f"{time.monotonic() - started:.0f} s, at most {max(samples) / 1e9:.2f} GB; by tenths: {peaks}")
            return status
        samples.append(memory_of(command))


if __name__ == "__main__":
    sys.exit(main())
