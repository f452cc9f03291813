"""A learner with its files: it trains in short spells, and after any interruption continues as if unbroken."""

import itertools
import math

import torch

from rayworld.base.devices import device_for
from rayworld.base.errors import RayworldError
from rayworld.base.pacing import Pace
from rayworld.base.plugins import import_plugins
from rayworld.data.dataset import Dataset
from rayworld.data.episodes import Episodes
from rayworld.data.tensors import TensorFile, read_if_whole, write_tensors
from rayworld.reader.jobs import TrainJob
from rayworld.reader.learner import Learner, steady_until

LATEST, STEADY = "checkpoint.safetensors", "checkpoint-before-decay.safetensors"
UPDATES_A_SPELL = 50
CHECKPOINT_SECONDS = 5.0


class Training:
    def __init__(self, job: TrainJob) -> None:
        torch.set_num_threads(job.train.threads)
        import_plugins([job.model.dynamics, job.model.reward])
        self._job = job
        self.device = device_for(gpu=job.gpu)
        dataset = Dataset.open(job.data)
        self._learner = Learner(
            job.model,
            job.train,
            actions=dataset.about["actions"],
            seed=job.seed,
            device=self.device,
            spare_core=job.spare_core,
        )
        if checkpoint := self._usable_checkpoint():
            self._learner.restore(checkpoint)
        self._frames = self._simulator_calls = 0
        self._learner.study(map(self._count, dataset.read(job.frames)))
        self._pace = Pace(CHECKPOINT_SECONDS)

    def _count(self, episodes: Episodes) -> Episodes:
        self._frames += episodes.frames
        self._simulator_calls += episodes.simulator_calls
        return episodes

    def _usable_checkpoint(self) -> TensorFile | None:
        """The furthest one that this job would itself have passed through. A damaged one only costs time."""
        job, usable = self._job, []
        for folder, name in itertools.product((job.folder, *job.relatives), (LATEST, STEADY)):
            if (stored := read_if_whole(folder / name)) and stored.about["lineage"] == job.lineage:
                updates, is_steady = stored.about["updates"], stored.about["steady"]
                same_rates = stored.about["budget"] == job.train.updates or (
                    is_steady and updates <= steady_until(job.train)
                )
                if same_rates and updates <= job.until:
                    usable.append(stored)
        return max(usable, key=lambda stored: stored.about["updates"], default=None)

    def advance(self) -> tuple[int, dict[str, float]]:
        """The number of updates made so far, and this spell's mean losses. The last spell writes the weights."""
        job, learner, spell = self._job, self._learner, []
        for _ in range(min(UPDATES_A_SPELL, job.until - learner.updates)):
            spell.append(learner.update())
            if learner.updates == steady_until(job.train):
                self._save(STEADY)
        means = {name: float(torch.stack([terms[name] for terms in spell]).mean()) for name in next(iter(spell), ())}
        if not all(map(math.isfinite, means.values())):
            raise RayworldError(f"training diverged by update {learner.updates:,}; lower train.learning_rate")
        if learner.updates == job.until or self._pace.is_due:
            self._save(LATEST)
        if learner.updates == job.until:
            arrays, about = learner.model.export()
            summary = {
                "frames": self._frames,
                "simulator_calls": self._simulator_calls,
                "updates": learner.updates,
                "device": self.device,
            }
            write_tensors(job.weights, TensorFile(arrays, {**about, **job.about, "summary": summary}))
        return learner.updates, means

    def _save(self, name: str) -> None:
        job, (arrays, about) = self._job, self._learner.checkpoint()
        steady = self._learner.updates <= steady_until(job.train)
        about = {**about, "lineage": job.lineage, "budget": job.train.updates, "steady": steady}
        with self._pace.saving():
            write_tensors(job.folder / name, TensorFile(arrays, about))
