"""Training a world model, whatever its parts. Nothing here needs Ray."""

from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import torch

from rayworld.data.episodes import Episodes
from rayworld.data.tensors import TensorFile
from rayworld.data.torch_state import load_arrays, moments_of, restore_moments
from rayworld.reader.experience import Batch, Experience
from rayworld.reader.gradients import Passes
from rayworld.reader.model import WorldModel
from rayworld.reader.parts import Terms
from rayworld.reader.settings import ModelSettings, TrainSettings
from rayworld.reader.steps import Steps

REWORDING_RISE = 600
"""Updates until `unfamiliar` is reached. Where rewards are rare, reading is never learned from noisy text."""
WEIGHT_DECAY, WEIGHT_DECAYS = 6_000, (0.01, 0.3)
"""Over the number of frames, and its bounds: a few frames would be learned by heart."""
RESEED_EVERY = 50
_MAX_GRADIENT = 1.0


def steady_until(settings: TrainSettings) -> int:
    """The rate is the same for every budget up to this update, so a larger budget can continue from there."""
    return int(settings.updates * (1 - settings.decay))


def learning_rate(settings: TrainSettings, update: int) -> float:
    decay = (settings.updates - update) / max(settings.updates - steady_until(settings), 1)
    return settings.learning_rate * min((update + 1) / settings.warm_up, 1) * min(decay, 1)


def _optimiser(model: WorldModel, settings: TrainSettings) -> torch.optim.Optimizer:
    by_rate = defaultdict(list, {1.0: list(model.grounding.parameters())} if model.grounding else {})
    for part, factor in ((model.dynamics, 1.0), (model.rewards, settings.reward_rate)):
        for name, parameter in part.named_parameters():
            by_rate[factor * part.rate_of(name)].append(parameter)
    groups = [{"params": parameters, "factor": factor} for factor, parameters in by_rate.items() if factor]
    if settings.optimiser == "adam":
        return torch.optim.Adam(groups, fused=True)
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)


class Learner:
    """Update `n` draws its random numbers from the seed and `n` alone, so a checkpoint needs no other state."""

    def __init__(
        self,
        model: ModelSettings,
        settings: TrainSettings,
        *,
        actions: int,
        seed: int,
        device: str,
        spare_core: bool = False,
    ) -> None:
        self._settings, self._seed, self._device = settings, seed, torch.device(device)
        torch.manual_seed(seed)
        self.model = WorldModel(model, actions).to(self._device)
        self.updates = 0
        self._optimiser = _optimiser(self.model, settings)
        self._parameters = [parameter for group in self._optimiser.param_groups for parameter in group["params"]]
        # These parts take no random numbers from torch, so a second thread changes no bit of what they learn.
        self._helper = ThreadPoolExecutor(1) if spare_core and model.has_default_parts else None

    def study(self, shards: Iterable[Episodes]) -> None:
        """Train from now on with these episodes, which begin with any given before."""
        self._experience = experience = Experience(shards)
        self._next: Future[Batch] | None = None
        model = self.model
        model.vocabulary = list(experience.lexicon.numbers)[: model.settings.vocabulary]
        model.rewards.results = experience.results
        model.dynamics.study(experience)
        model.rewards.study(experience)
        for group in self._optimiser.param_groups if self._settings.optimiser == "adamw" else ():
            group["weight_decay"] = float(np.clip(WEIGHT_DECAY / experience.frames, *WEIGHT_DECAYS))

    def _prepare(self, update: int) -> Batch:
        """All that is random in an update."""
        settings, model, random = self._settings, self.model, np.random.default_rng([self._seed, update])
        unfamiliar = settings.unfamiliar * min(update / REWORDING_RISE, 1) ** 3
        torch.manual_seed(int(random.integers(2**63)))

        def sample(count: int) -> Batch:
            known = len(model.vocabulary)
            return self._experience.sample(random, count, settings.sampling, unfamiliar, known).to(self._device)

        def draw(count: int) -> tuple[Any, Steps]:
            batch = sample(count)
            return model.read(batch.text).dynamics, batch.steps

        if update < settings.reseeding and update % RESEED_EVERY == 0:
            model.dynamics.reseed(draw)
        return sample(settings.batch)

    def update(self) -> Terms:
        settings, helper = self._settings, self._helper
        if not self.model.training:
            self.model.train()
        self._optimiser.zero_grad()
        passes = Passes(self.model, self._next.result() if self._next else self._prepare(self.updates))
        rewards = helper.submit(passes.rewards).result if helper else passes.rewards
        terms = passes.dynamics() | rewards()
        self._next = helper.submit(self._prepare, self.updates + 1) if helper else None
        passes.grounding()
        for group in self._optimiser.param_groups:
            group["lr"] = group["factor"] * learning_rate(settings, self.updates)
        if settings.optimiser == "adamw":
            torch.nn.utils.clip_grad_norm_(self._parameters, _MAX_GRADIENT, foreach=True)
        self._optimiser.step()
        self.updates += 1
        return terms

    def checkpoint(self) -> TensorFile:
        arrays, about = self.model.export()
        return TensorFile({**arrays, **moments_of(self._optimiser)}, {**about, "updates": self.updates})

    def restore(self, checkpoint: TensorFile) -> None:
        """Call this before `study`."""
        load_arrays(self.model, checkpoint.arrays)
        restore_moments(self._optimiser, checkpoint.arrays)
        self.updates = checkpoint.about["updates"]
