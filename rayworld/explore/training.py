"""The learner's side of returning by policy: PPO on the explorers' returns, and imitation of their finds."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from rayworld.base.errors import RayworldError
from rayworld.data.tensors import TensorFile
from rayworld.explore.jobs import POLICY, PolicyJob
from rayworld.explore.navigator import Experience
from rayworld.explore.policy import SAMPLE, ReturnPolicy, as_batch, imitation_loss, ppo_loss
from rayworld.explore.snapshots import Snapshots, furthest_archive, read_snapshot
from rayworld.explore.tree import Rows

EPOCHS, MINIBATCH = 3, 128
DEMONSTRATIONS_KEPT = 30_000
VALUE_WEIGHT, ENTROPY_WEIGHT, IMITATED_VALUE_WEIGHT = 0.1, 0.01, 0.01


class PolicyTraining:
    def __init__(self, job: PolicyJob) -> None:
        settings, folder = job.exploration.settings, job.exploration.folder
        torch.set_num_threads(1)
        torch.manual_seed(settings.seed)
        self._settings, self._rng = settings.policy, np.random.default_rng(settings.seed)
        self._device = "cuda" if job.gpu and torch.cuda.is_available() else "cpu"
        self._policy = ReturnPolicy(job.actions, settings.policy.width).to(self._device)
        continued = furthest_archive(job.exploration)
        if stored := read_snapshot(folder / POLICY) or (continued and read_snapshot(continued[0] / POLICY)):
            self._policy.load_state_dict({name: torch.tensor(array) for name, array in stored.arrays.items()})
        self._optimiser = torch.optim.Adam(self._policy.parameters(), settings.policy.learning_rate, fused=True)
        self._returns: list[Rows] = []
        self._demonstrations, self._shown = np.zeros(DEMONSTRATIONS_KEPT, SAMPLE), 0
        self._snapshots = Snapshots(folder / POLICY, lambda: TensorFile(self._weights(), {"settings": settings.flat()}))

    def learn(self, experience: Experience, rounds_known: int) -> tuple[int, dict[str, NDArray[Any]] | None]:
        """The rounds of training so far, and the weights unless the explorer already has them."""
        shown = experience.demonstrations[-DEMONSTRATIONS_KEPT:]
        self._demonstrations[(self._shown + np.arange(len(shown))) % DEMONSTRATIONS_KEPT] = shown
        self._shown += len(shown)
        self._returns.append(experience.returns.copy())
        if sum(map(len, self._returns)) >= self._settings.batch:
            self._train(np.concatenate(self._returns))
            self._returns.clear()
            self._snapshots.save_if_due()
        rounds = int(self._policy.rounds)
        return rounds, None if rounds == rounds_known else self._weights()

    def finish(self) -> dict[str, Any]:
        self._snapshots.save()
        return {"policy_rounds": int(self._policy.rounds)}

    def _weights(self) -> dict[str, NDArray[Any]]:
        return {name: tensor.cpu().numpy().copy() for name, tensor in self._policy.state_dict().items()}

    def _train(self, returns: Rows) -> None:
        returns["advantage"] = (returns["advantage"] - returns["advantage"].mean()) / (
            returns["advantage"].std() + 1e-3
        )
        self._policy.adapt(torch.from_numpy(returns["views"].copy()).to(self._device))
        shown = self._demonstrations[: self._shown]
        for _ in range(EPOCHS):
            for chosen in np.array_split(self._rng.permutation(len(returns)), max(len(returns) // MINIBATCH, 1)):
                imitated = self._rng.choice(shown, MINIBATCH if len(shown) and self._settings.imitation else 0)
                self._update(np.concatenate([returns[chosen], imitated]), len(chosen))

    def _update(self, samples: Rows, returns: int) -> None:
        """The first `returns` samples are for PPO, and any others for imitation."""
        batch = as_batch(samples, self._device)
        logits, values = self._policy(batch["views"], batch["marks"], batch["last_action"])

        def part(rows: slice) -> tuple[Any, ...]:
            return logits[rows], values[rows], {name: column[rows] for name, column in batch.items()}

        ppo = ppo_loss(*part(slice(returns)))
        loss = ppo.policy + VALUE_WEIGHT * ppo.value - ENTROPY_WEIGHT * ppo.entropy
        if len(samples) > returns:
            imitation = imitation_loss(*part(slice(returns, None)))
            loss = loss + self._settings.imitation * (imitation.policy + IMITATED_VALUE_WEIGHT * imitation.value)
        self._optimiser.zero_grad()
        loss.backward()
        if not torch.nn.utils.clip_grad_norm_(self._policy.parameters(), 1.0).isfinite():
            raise RayworldError("the returning policy has diverged; lower policy.learning_rate")
        self._optimiser.step()
