import subprocess
import sys


def test_bench_counts_an_updates_work_without_ray():
    script = "import sys; sys.modules['ray'] = None; from rayworld import launch; sys.exit(launch.main())"
    flags = ["bench", "--preset", "tiny", "--seconds", "0", "--threads", "1", "--device", "cpu"]
    done = subprocess.run([sys.executable, "-c", script, *flags], capture_output=True, text=True, check=True)
    preset, device, path, milliseconds, work, _ = map(str.strip, done.stdout.splitlines()[2].strip("|").split("|"))
    assert (preset, device, path) == ("tiny", "CPU, 1 thread", "eager")
    assert float(milliseconds) > 0 and 0.01 < float(work) < 0.1
