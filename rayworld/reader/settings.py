"""What a world model is made of, and how it is trained."""

from dataclasses import dataclass

from rayworld.base.errors import InputError
from rayworld.base.settings import Settings, setting

HEADS = 4


@dataclass(frozen=True, kw_only=True)
class ModelSettings(Settings):
    dynamics: str = setting(
        "objects",
        "what predicts the next state: fast's; its two ablations; the paper's; the paper's baseline",
        choices=("objects", "cells", "pooled", "vqvae", "autoregressive"),
        importable=True,
    )
    reward: str = setting(
        "objects",
        "what predicts reward and ending: fast's; the paper's; the paper's ablation",
        choices=("objects", "txt2pi", "transformer"),
        importable=True,
    )
    vocabulary: int = setting(2_048, "words with an embedding; any others are only matched", within=(1, 1_000_000))
    matching: bool = setting(True, "link names to the manual by their words; if not, by learned attention")
    text_width: int = setting(32, "channels that read the manual", within=(2, 1_024))
    relations: int = setting(4, "kinds of link that the manual can draw between two phrases", within=(1, 64))
    codes: int = setting(16, "discrete codes in a codebook", within=(2, 1_024))
    codebooks: int = setting(2, "vqvae and pooled: codes that a step gets, each from its own book", within=(1, 16))
    transition_width: int = setting(48, "channels of fast's transition model", within=(2, 1_024))
    reward_width: int = setting(32, "channels of fast's reward and termination model", within=(2, 1_024))
    width: int = setting(128, "channels of the paper's Transformers, and of a step's codes together", within=(4, 4_096))
    feedforward: int = setting(256, "hidden channels of their perceptrons", within=(1, 16_384))
    dropout: float = setting(0.1, "their dropout", within=(0, 0.9))

    @property
    def has_default_parts(self) -> bool:
        return self.dynamics == self.reward == "objects"

    def __post_init__(self) -> None:
        super().__post_init__()
        needs = [("width", HEADS, "the attention heads"), ("width", self.codebooks, "model.codebooks")]
        needs += [("transition_width", HEADS, "the attention heads")] * (self.dynamics == "cells")
        for name, parts, what in needs:
            if (value := getattr(self, name)) % parts:
                raise InputError(f"model.{name} must be a multiple of {what}, {parts}, got {value}")


@dataclass(frozen=True, kw_only=True)
class TrainSettings(Settings):
    updates: int = setting(1_500, "gradient steps", within=(1, 100_000_000))
    batch: int = setting(96, "stretches or steps in an update", within=(1, 65_536))
    sampling: str = setting(
        "stretches",
        "up to 16 steps of an episode at a time; single steps; or equally many with each reward",
        choices=("stretches", "steps", "balanced"),
    )
    optimiser: str = setting("adamw", "ours, with clipping; or Adam with torch's defaults", choices=("adamw", "adam"))
    learning_rate: float = setting(0.01, "the rate, after warm-up and before the final decay", within=(1e-7, 1))
    reward_rate: float = setting(1.0, "multiplies it for the reward model", within=(1e-4, 1_000))
    warm_up: int = setting(50, "updates over which the rate rises", within=(1, 100_000_000))
    decay: float = setting(0.5, "last share of the updates, over which it falls to 0", within=(0, 1))
    reseeding: int = setting(300, "vqvae and pooled: first updates, in which k-means resets the codes", within=(0, 1e8))
    unfamiliar: float = setting(0.5, "share of episodes whose text is reworded at random", within=(0, 1))
    unroll: int = setting(16, "txt2pi: consecutive steps of one game in a batch", within=(2, 1_000))
    entropy: float = setting(0.005, "txt2pi: weight of the policy's entropy", within=(0, 1))
    threads: int = setting(1, "CPU cores of the learner", within=(1, 256))
