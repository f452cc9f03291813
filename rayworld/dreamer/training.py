"""A Dreamer's learner with its replay and its files. It makes the updates that the steps so far have earned."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch

from rayworld.base.devices import device_for
from rayworld.base.errors import InputError, RayworldError, StorageError
from rayworld.base.pacing import Pace
from rayworld.data.dataset import Dataset
from rayworld.data.recordings import NO_ACTION, Recording, best_recording, read_recordings
from rayworld.data.storage import Location
from rayworld.data.study import WEIGHTS
from rayworld.data.tensors import TensorFile, read_if_present, write_tensors
from rayworld.dreamer.guide import Guide
from rayworld.dreamer.jobs import CHECKPOINT, REPLAY, Briefing, DreamJob, Experience, Status
from rayworld.dreamer.journal import Journal
from rayworld.dreamer.learner import METRICS, Learner
from rayworld.dreamer.networks import Networks
from rayworld.dreamer.replay import Batch, Replay
from rayworld.report.returns import ReturnCurve

PRETRAINING_A_SPELL = 100
_FIRST_LOOK = 512  # Windows from which the vision takes its scale and its first backdrops.


class Training:
    def __init__(self, job: DreamJob) -> None:
        torch.set_num_threads(job.train.threads)
        torch.set_flush_denormal(True)  # Adam's moments decay into them, and a CPU is very slow there.
        torch.manual_seed(job.seed)
        self._job, self._device = job, device_for(gpu=job.gpu)
        self._networks = Networks(job.model, image=job.image, actions=job.actions)
        self._learner = Learner(self._networks, job.train, device=self._device)
        self._replay, self._best = (Replay(job.replay, job.train, job.image) for _ in range(2))
        self._journal = Journal(job.folder / REPLAY, {"image": list(job.image)}, job.replay.capacity)
        self._steps, self._curve = 0, ReturnCurve()
        self._pace = Pace(job.train.checkpoint_seconds)
        self._failure: RayworldError | None = None
        self._guide = Guide.read(job.guide) if job.guide else None
        if job.archive and job.train.loss.imitation:
            self._add(self._best, best_recording(job.archive).shrunk(*job.image[:2]))
        if found := self._furthest_checkpoint():
            self._resume(*found)
        elif job.archive:
            self._store(episode.shrunk(*job.image[:2]) for episode in read_recordings(Dataset.open(job.archive)))
            self._steps = job.prefill_steps + job.guide_steps
        self._rng = np.random.default_rng([job.seed, self._steps, self._learner.updates])
        torch.manual_seed(self._rng.integers(2**63))
        self._save()

    def _furthest_checkpoint(self) -> tuple[Location, TensorFile] | None:
        job, usable = self._job, []
        for folder in (job.folder, *job.relatives):
            stored = read_if_present(folder / CHECKPOINT)
            if stored and stored.about["steps"] <= job.steps and stored.about["updates"] <= job.updates_by(job.steps):
                usable.append((folder, stored))
        return max(usable, key=lambda found: (found[1].about["steps"], found[1].about["updates"]), default=None)

    def _resume(self, folder: Location, stored: TensorFile) -> None:
        self._learner.restore(stored)
        self._steps, self._curve = stored.about["steps"], ReturnCurve(stored.about["curve"])
        try:
            for episode in self._journal.reopen(folder / REPLAY, stored.about["replay"]):
                self._add(self._replay, episode)
        except StorageError as error:
            raise type(error)(f"{error}; restore it, or delete {folder / CHECKPOINT} to train afresh") from None

    def _store(self, episodes: Iterable[Recording]) -> None:
        for episode in filter(self._replay.takes, episodes):
            self._add(self._replay, episode)
            self._journal.add(episode)

    def _add(self, replay: Replay, episode: Recording) -> None:
        progress, advice = self._guide.judge(episode, is_best=replay is self._best) if self._guide else (0, NO_ACTION)
        replay.add(episode, bonus=self._job.replay.progress * progress, advice=advice)

    def learn(self, experiences: Sequence[Experience]) -> Status:
        """Pretraining goes in spells: call this with no experience until it is over."""
        job, learner = self._job, self._learner
        for experience in experiences:
            self._store(experience.recordings)
            self._steps += experience.steps
            self._curve.add(self._steps, experience.returns)
        due = job.updates_by(self._steps)
        if learner.updates < job.train.pretrain:
            due = min(due, learner.updates + PRETRAINING_A_SPELL)
        metrics = self._update_until(due) if learner.updates < due else {}
        if self._pace.is_due:
            self._save()
        return Status(self._steps, learner.updates, self._curve.latest() | metrics)

    def _update_until(self, due: int) -> dict[str, float]:
        job, learner = self._job, self._learner
        if not len(self._replay):
            raise InputError(
                f"the prefill has no episode of train.length = {job.train.length} steps, and shorter ones are thrown "
                "away; lower that, or give --replay.draw rows"
            )
        look = self._replay.windows(job.train.batch if learner.updates else _FIRST_LOOK, self._rng)
        self._networks.vision.adapt(torch.from_numpy(Batch.of(look).image).to(self._device))
        spell = [
            learner.update(self._batch(), imagines=done >= job.train.pretrain) for done in range(learner.updates, due)
        ]
        means = dict(zip(METRICS, torch.stack(spell).mean(0).tolist(), strict=True))
        if faulty := [name for name, mean in means.items() if not np.isfinite(mean)]:
            self._failure = RayworldError(
                f"training diverged by update {learner.updates:,}: the {faulty[0]} term is not finite. The last good "
                f"checkpoint, of update {self._saved_updates:,}, is {job.folder / CHECKPOINT}; try lower train.*_rate"
            )
            raise self._failure
        return {name: mean for name, mean in means.items() if mean}

    def _batch(self) -> Batch:
        size = self._job.train.batch
        demonstrated = round(size * self._job.replay.demonstrated) if len(self._best) else 0
        sources = ((self._replay, size - demonstrated), (self._best, demonstrated))
        return Batch.of(np.concatenate([replay.windows(count, self._rng) for replay, count in sources if count]))

    def briefing(self) -> Briefing:
        return Briefing(self._networks.arrays(for_acting=True), self._curve.latest().get("return", 0.0))

    def finish(self) -> dict[str, Any]:
        """Write the weights, and return what training measured."""
        self._save()
        arrays, about = self._networks.export()
        summary = {"steps": self._steps, "updates": self._learner.updates, "device": self._device}
        about = {**about, **self._job.about, "summary": summary, "curve": self._curve.points}
        write_tensors(self._job.folder / WEIGHTS, TensorFile(arrays, about))
        return summary

    def _save(self) -> None:
        if self._failure:  # Further calls may have been queued before it was seen.
            raise self._failure
        with self._pace.saving():
            arrays, about = self._learner.checkpoint()
            progress = {"steps": self._steps, "curve": self._curve.points, "replay": self._journal.commit()}
            write_tensors(self._job.folder / CHECKPOINT, TensorFile(arrays, {**about, **self._job.about, **progress}))
            self._journal.tidy()
        self._saved_updates = self._learner.updates
