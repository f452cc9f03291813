"""A script: one update of sheeprl's DreamerV2, at the published size, for each line that it reads.

sheeprl needs older packages than rayworld, so it has a process of its own.
"""

import sys

import gymnasium
import hydra
import omegaconf
import torch
from lightning import Fabric
from sheeprl.algos.dreamer_v2.agent import build_agent
from sheeprl.algos.dreamer_v2.dreamer_v2 import train
from sheeprl.utils.utils import dotdict

_ACTIONS, _FRAME = 18, (1, 64, 64)
_AT_PAPER_SIZE = (
    "exp=dreamer_v2_ms_pacman",
    "algo.world_model.recurrent_model.dense_units=600",
    "algo.cnn_keys.encoder=[rgb]",
    "env.screen_size=64",
)


def serve(count: int, length: int, device: str) -> None:
    shape = (f"algo.per_rank_batch_size={count}", f"algo.per_rank_sequence_length={length}")
    with hydra.initialize_config_module("sheeprl.configs", version_base="1.3"):
        composed = hydra.compose("config", [*_AT_PAPER_SIZE, *shape])
    config = dotdict(omegaconf.OmegaConf.to_container(composed, resolve=True))
    # As its own launcher does.
    torch.distributions.Distribution.set_default_validate_args(False)
    torch.set_float32_matmul_precision(config.float32_matmul_precision)
    torch.backends.cudnn.benchmark = config.torch_backends_cudnn_benchmark
    fabric, frames = Fabric(accelerator=device, devices=1), gymnasium.spaces.Box(0, 255, _FRAME, "uint8")  # type: ignore[arg-type]
    *networks, _ = build_agent(fabric, [_ACTIONS], False, config, gymnasium.spaces.Dict(rgb=frames))
    sections = (config.algo.world_model, config.algo.actor, config.algo.critic)
    optimisers = [
        fabric.setup_optimizers(hydra.utils.instantiate(section.optimizer, network.parameters(), _convert_="all"))
        for section, network in zip(sections, networks, strict=False)
    ]
    batch = {name: torch.zeros(length, count, 1) for name in ("rewards", "terminated", "truncated", "is_first")}
    batch["rgb"] = 255 * torch.rand(length, count, *_FRAME)
    batch["actions"] = torch.eye(_ACTIONS)[torch.randint(_ACTIONS, (length, count))]
    batch = fabric.to_device(batch)
    for _ in sys.stdin:
        train(fabric, *networks, *optimisers, batch, None, config, [_ACTIONS])
        torch.get_device_module(device).synchronize()
        print(flush=True)


if __name__ == "__main__":
    torch.set_num_threads(int(sys.argv[4]))
    serve(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
