"""A world model: dynamics, and reward with termination, each chosen by name."""

from typing import Any, NamedTuple, Self

import torch
from torch import nn

from rayworld.base.plugins import class_named
from rayworld.data.tensors import TensorFile
from rayworld.data.torch_state import arrays_of, load_arrays
from rayworld.reader.fast.dynamics import CellDynamics, ObjectDynamics
from rayworld.reader.fast.grounding import Grounding
from rayworld.reader.fast.pooled import PooledDynamics
from rayworld.reader.fast.rewards import ObjectRewards
from rayworld.reader.paper.autoregressive import Autoregressive
from rayworld.reader.paper.rewards import TransformerRewards, Txt2PiRewards
from rayworld.reader.paper.vqvae import GridVQVAE
from rayworld.reader.parts import Dynamics, Rewards
from rayworld.reader.settings import ModelSettings
from rayworld.reader.steps import Result
from rayworld.reader.text import Text

DYNAMICS: dict[str, type[Dynamics]] = {
    "objects": ObjectDynamics,
    "cells": CellDynamics,
    "pooled": PooledDynamics,
    "vqvae": GridVQVAE,
    "autoregressive": Autoregressive,
}
REWARDS: dict[str, type[Rewards]] = {
    "objects": ObjectRewards,
    "txt2pi": Txt2PiRewards,
    "transformer": TransformerRewards,
}


class Contexts(NamedTuple):
    dynamics: Any
    rewards: Any


class WorldModel(nn.Module):
    def __init__(self, settings: ModelSettings, actions: int) -> None:
        super().__init__()
        self.settings, self.actions = settings, actions
        self.vocabulary: list[str] = []
        self.dynamics = class_named(settings.dynamics, DYNAMICS, Dynamics)(settings, actions)
        self.rewards = class_named(settings.reward, REWARDS, Rewards)(settings, actions)
        self.grounding = Grounding(settings) if self.dynamics.is_grounded or self.rewards.is_grounded else None

    @property
    def results(self) -> list[Result]:
        return self.rewards.results

    def read(self, text: Text) -> Contexts:
        reading: Any = self.grounding and self.grounding(text)
        return Contexts(self.dynamics.read(text, reading), self.rewards.read(text, reading))

    def export(self) -> TensorFile:
        about = {"model": self.settings.flat(), "actions": self.actions}
        return TensorFile(
            arrays_of(self), {**about, "vocabulary": list(self.vocabulary), "results": list(self.results)}
        )

    @classmethod
    def restore(cls, stored: TensorFile) -> Self:
        about: Any = stored.about
        with torch.random.fork_rng([]):  # Opening an agent leaves the caller's random numbers alone.
            model = cls(ModelSettings.from_flat(about["model"]), about["actions"])
        model.vocabulary = list(about["vocabulary"])
        model.rewards.results = [Result(*result) for result in about["results"]]
        load_arrays(model, stored.arrays)
        return model
