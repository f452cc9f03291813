"""One update at the `paper` size beside sheeprl's DreamerV2, on the same cores, in turns.

python benchmarks/updates.py --peer FOLDER…

sheeprl needs older packages than rayworld, so it runs in a process of its own, with the folders on its PYTHONPATH.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time

SHEEPRL_AT_PAPER_SIZE = [
    "exp=dreamer_v2_ms_pacman",
    "algo.per_rank_batch_size=16",
    "algo.per_rank_sequence_length=50",
    "algo.world_model.recurrent_model.dense_units=600",
    "algo.cnn_keys.encoder=[rgb]",
    "env.screen_size=64",
]


def ours(device):
    from rayworld.dreamer.timing import updater
    from rayworld.pipelines.wodid.recipes import stacked_defaults
    from rayworld.pipelines.wodid.settings import WodidSettings

    paper = WodidSettings.from_flat(stacked_defaults({"preset": "paper"}))
    return updater(paper.model, paper.train, device=device)


def sheeprl(device):
    import gymnasium
    import hydra
    import omegaconf
    import torch
    from lightning import Fabric
    from sheeprl.algos.dreamer_v2.agent import build_agent
    from sheeprl.algos.dreamer_v2.dreamer_v2 import train
    from sheeprl.utils.utils import dotdict

    with hydra.initialize_config_module("sheeprl.configs", version_base="1.3"):
        composed = hydra.compose("config", SHEEPRL_AT_PAPER_SIZE)
    config = dotdict(omegaconf.OmegaConf.to_container(composed, resolve=True))
    # As its own launcher does.
    torch.distributions.Distribution.set_default_validate_args(False)
    torch.set_float32_matmul_precision(config.float32_matmul_precision)
    torch.backends.cudnn.benchmark = config.torch_backends_cudnn_benchmark
    fabric, frames = Fabric(accelerator=device, devices=1), gymnasium.spaces.Box(0, 255, (1, 64, 64), "uint8")
    *networks, _ = build_agent(fabric, [18], False, config, gymnasium.spaces.Dict(rgb=frames))
    sections = (config.algo.world_model, config.algo.actor, config.algo.critic)
    optimisers = [
        fabric.setup_optimizers(hydra.utils.instantiate(section.optimizer, network.parameters(), _convert_="all"))
        for section, network in zip(sections, networks, strict=False)
    ]
    batch = {name: torch.zeros(50, 16, 1) for name in ("rewards", "terminated", "truncated", "is_first")}
    batch |= {"rgb": 255 * torch.rand(50, 16, 1, 64, 64), "actions": torch.eye(18)[torch.randint(18, (50, 16))]}
    batch = fabric.to_device(batch)
    return lambda: train(fabric, *networks, *optimisers, batch, None, config, [18])


def serve(name, threads, device):
    """Time one update for each line that is read."""
    import torch

    torch.set_num_threads(threads)
    update = {"rayworld": ours, "sheeprl": sheeprl}[name](device)
    for _ in range(10 * (device == "cuda")):  # Compiles and captures.
        update()
    for _ in sys.stdin:
        torch.get_device_module(device).synchronize()
        began = time.perf_counter()
        update()
        torch.get_device_module(device).synchronize()
        print(time.perf_counter() - began, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", nargs="+", default=[], help="folders that hold sheeprl and what it needs")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--updates", type=int, default=3, help="after one that warms up")
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.serve:
        return serve(arguments.serve, arguments.threads, arguments.device)

    environments = {"rayworld": os.environ, "sheeprl": os.environ | {"PYTHONPATH": os.pathsep.join(arguments.peer)}}
    servers, seconds = {}, {name: [] for name in environments}
    for name, environment in environments.items():
        command = [sys.executable, __file__, *sys.argv[1:], "--serve", name]
        servers[name] = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
    for _ in range(arguments.updates + 1):
        for name, server in servers.items():
            server.stdin.write(b"\n")
            server.stdin.flush()
            seconds[name].append(float(server.stdout.readline()))
    for name, server in servers.items():
        server.communicate()
        print(f"{name}: {1000 * statistics.median(seconds[name][1:]):,.1f} ms an update")
    ratio = statistics.median(seconds["sheeprl"][1:]) / statistics.median(seconds["rayworld"][1:])
    return print(f"rayworld is {ratio:.2f} times as fast, on {arguments.device} with {arguments.threads} threads")


if __name__ == "__main__":
    main()
