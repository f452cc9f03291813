"""Everything that decides what a Dreamer learns. The defaults are the `small` preset."""

from dataclasses import dataclass

from rayworld.base.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class ModelSettings(Settings):
    vision: str = setting(
        "dense",
        "DreamerV2's convolutions, or dense layers over what differs from a backdrop",
        choices=("conv", "dense"),
    )
    side: int = setting(32, "of the frames that it sees, at most", within=(4, 256))
    width: int = setting(192, "dense: units of the encoder and decoder; conv: first channels", within=(1, 4_096))
    memory: int = setting(128, "size of the recurrent state, and of the layers around it", within=(4, 8_192))
    groups: int = setting(12, "categorical variables in a latent", within=(1, 128))
    classes: int = setting(16, "values of each", within=(2, 128))
    sharpness: float = setting(2.0, "multiplies the prior's logits in imagination", within=(0.01, 100))
    layers: int = setting(2, "hidden layers of the reward, discount, actor and critic heads", within=(1, 16))
    units: int = setting(96, "of each of those", within=(4, 8_192))


@dataclass(frozen=True, kw_only=True)
class LossSettings(Settings):
    reward: float = setting(30.0, "weight of the reward loss, where the image's is 1", within=(0, 1e6))
    discount: float = setting(15.0, "weight of the discount loss", within=(0, 1e6))
    kl: float = setting(0.5, "weight of the KL divergence", within=(0, 1e6))
    balance: float = setting(0.8, "the share of it that moves the prior", within=(0, 1))
    reinforce: float = setting(1.0, "weight of the actor's loss in imagination", within=(0, 100))
    entropy: float = setting(3e-3, "weight of the actor's entropy", within=(0, 100))
    imitation: float = setting(0.0, "weight of copying the archive's best trajectory", within=(0, 100))
    grounding: float = setting(0.0, "share of the critic's loss that is on real steps, not imagined", within=(0, 1))
    shaping: float = setting(10.0, "weight of the actor's and critic's losses beside the image's", within=(1e-6, 1e6))
    self_imitation: float = setting(0.0, "weight of copying actions that beat the critic's value", within=(0, 100))


@dataclass(frozen=True, kw_only=True)
class TrainSettings(Settings):
    every: float = setting(16.0, "steps after the prefill for each update", within=(0.01, 1e9))
    pretrain: int = setting(2, "of those updates, how many are made first, without imagining", within=(1, 1e9))
    batch: int = setting(32, "windows in an update", within=(1, 4_096))
    length: int = setting(10, "rows in a window", within=(2, 1_024))
    dreams: int = setting(128, "rows of a batch that imagination starts from, at most", within=(1, 1e7))
    horizon: int = setting(10, "steps imagined from each", within=(2, 1_024))
    discount: float = setting(0.98, "weight of a reward one step later", within=(0, 0.9999))
    trace: float = setting(0.95, "λ of the λ-returns", within=(0, 1))
    model_rate: float = setting(2e-3, "Adam's rate for the world model", within=(1e-9, 1e30))
    actor_rate: float = setting(1e-3, "and for the actor", within=(1e-9, 1e30))
    critic_rate: float = setting(1e-3, "and for the critic", within=(1e-9, 1e30))
    slow_critic: int = setting(20, "updates between copies of the critic", within=(1, 1e9))
    world_model: bool = setting(True, "false leaves only imitation to train the policy's networks")
    accelerated: bool = setting(True, "on a GPU: bfloat16 if it has that, compilation, and a CUDA graph")
    checkpoint_seconds: float = setting(15.0, "between checkpoints, at least", within=(0, 1e9))
    threads: int = setting(1, "cores for the learner", within=(1, 1_024))
    loss: LossSettings = LossSettings()


@dataclass(frozen=True, kw_only=True)
class ReplaySettings(Settings):
    capacity: int = setting(400_000, "rows that it holds; the oldest episodes make room", within=(1_000, 1e9))
    draw: str = setting(
        "rows",
        "every row is as likely, or every episode that is longer than a window, as in DreamerV2",
        choices=("rows", "episodes"),
    )
    rewarded: float = setting(0.0, "share of a batch that is drawn from on or before a reward", within=(0, 1))
    demonstrated: float = setting(0.1, "share from the best trajectory, if that is imitated", within=(0, 1))
    progress: float = setting(0.0, "reward in training for each place gained on the best trajectory", within=(0, 1))
    mortal: bool = setting(False, "whether the learner takes a lost life for the end of the game")
