"""The learner's side of returning by policy: PPO on the explorers' returns, and imitation of their finds."""

from itertools import islice
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from rayworld.base.devices import device_for
from rayworld.base.errors import RayworldError
from rayworld.base.settings import flatten, group
from rayworld.data.tensors import TensorFile, columns_of, read_if_present
from rayworld.data.torch_state import arrays_of, load_arrays
from rayworld.explore.jobs import POLICY, PolicyJob
from rayworld.explore.navigator import Experience, Lesson
from rayworld.explore.policy import PLACE, SAMPLE, ReturnPolicy, as_batch, imitation_loss, ppo_loss
from rayworld.explore.snapshots import Snapshots, furthest_archive
from rayworld.explore.tree import Rows

EPOCHS, MINIBATCH = 3, 128
DEMONSTRATIONS_KEPT = 30_000
SHOWN_AN_UPDATE, MOST_REHEARSALS = 8, 100
"""New demonstrations earn updates of their own, so that their cells can be reached when they are first chosen."""
VALUE_WEIGHT, ENTROPY_WEIGHT = 0.1, 0.01


class PolicyTraining:
    def __init__(self, job: PolicyJob) -> None:
        settings, folder = job.exploration.settings, job.exploration.folder
        torch.set_num_threads(1)
        torch.manual_seed(settings.seed)
        self._settings, self._rng = settings.policy, np.random.default_rng(settings.seed)
        self._device = device_for(gpu=job.gpu)
        self._policy = ReturnPolicy(job.actions, settings.policy.width).to(self._device)
        continued = furthest_archive(job.exploration)
        self._atlas: dict[int, NDArray[np.uint8]] = {}
        if stored := read_if_present(folder / POLICY) or (continued and read_if_present(continued[0] / POLICY)):
            load_arrays(self._policy, group(stored.arrays, "weights"))
            self._atlas.update(zip(stored.arrays["places.mark"].tolist(), stored.arrays["places.view"], strict=True))
        self._optimiser = torch.optim.Adam(self._policy.parameters(), settings.policy.learning_rate, fused=True)
        self._returns: list[Rows] = []
        self._rehearsed = 0
        self._demonstrations, self._shown = np.zeros(DEMONSTRATIONS_KEPT, SAMPLE), 0
        self._snapshots = Snapshots(folder / POLICY, lambda: TensorFile(self._arrays(), {"settings": settings.flat()}))
        if stored:  # Once this run has an archive of its own, a relative's policy is no longer looked for.
            self._snapshots.save()

    def learn(self, experience: Experience) -> Lesson:
        self._atlas.update(zip(experience.places["mark"].tolist(), experience.places["view"].copy(), strict=True))
        shown = experience.demonstrations[-DEMONSTRATIONS_KEPT:]
        self._demonstrations[(self._shown + np.arange(len(shown))) % DEMONSTRATIONS_KEPT] = shown
        self._shown += len(shown)
        self._returns.append(experience.returns.copy())
        if sum(map(len, self._returns)) >= self._settings.batch:
            self._train(np.concatenate(self._returns))
            self._returns.clear()
            self._snapshots.save_if_due()
        rounds = int(self._policy.rounds)
        weights = None if rounds == experience.rounds_known else arrays_of(self._policy)
        return Lesson(rounds, weights, self._places(experience.places_known), len(self._atlas))

    def finish(self) -> dict[str, Any]:
        self._snapshots.save()
        return {"policy_rounds": int(self._policy.rounds)}

    def _places(self, known: int) -> Rows:
        return np.array(list(islice(reversed(self._atlas.items()), len(self._atlas) - known)), PLACE)

    def _arrays(self) -> dict[str, NDArray[Any]]:
        return flatten({"weights": arrays_of(self._policy)}) | columns_of("places", self._places(0))

    def _train(self, returns: Rows) -> None:
        returns["advantage"] = (returns["advantage"] - returns["advantage"].mean()) / (
            returns["advantage"].std() + 1e-3
        )
        self._policy.adapt(torch.from_numpy(returns["views"].copy()).to(self._device))
        shown = self._demonstrations[: self._shown if self._settings.imitation else 0]
        for _ in range(EPOCHS):
            for chosen in np.array_split(self._rng.permutation(len(returns)), max(len(returns) // MINIBATCH, 1)):
                imitated = self._rng.choice(shown, MINIBATCH if len(shown) else 0)
                self.update(np.concatenate([returns[chosen], imitated]), len(chosen))
        rehearsals, self._rehearsed = (
            min((self._shown - self._rehearsed) // SHOWN_AN_UPDATE, MOST_REHEARSALS),
            self._shown,
        )
        for _ in range(rehearsals if len(shown) else 0):
            self.update(self._rng.choice(shown, MINIBATCH), 0)

    def update(self, samples: Rows, returns: int) -> None:
        """The first `returns` samples are for PPO, and any others for imitation."""
        batch = as_batch(samples, self._device)
        logits, values = self._policy(batch["views"], batch["marks"], batch["last_action"])

        def part(rows: slice) -> tuple[Any, ...]:
            return logits[rows], values[rows], {name: column[rows] for name, column in batch.items()}

        loss = values.new_zeros(())
        if returns:
            ppo = ppo_loss(*part(slice(returns)))
            loss = ppo.policy + VALUE_WEIGHT * ppo.value - ENTROPY_WEIGHT * ppo.entropy
        if len(samples) > returns:
            loss = loss + self._settings.imitation * imitation_loss(*part(slice(returns, None)))
        self._optimiser.zero_grad()
        loss.backward()
        if not torch.nn.utils.clip_grad_norm_(self._policy.parameters(), 1.0).isfinite():
            raise RayworldError("the returning policy has diverged; lower policy.learning_rate")
        self._optimiser.step()
