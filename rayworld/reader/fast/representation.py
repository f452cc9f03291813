"""The representation model: a VQ-VAE (van den Oord et al., 2017) that gives each object's step one discrete code.

A change is the same wherever it happens, so a code decodes without context, and carries nothing of the reward.
"""

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from rayworld.data.scene import ON_FLOOR, PLACE
from rayworld.reader.changes import CHANGES, FIELD_SIZES, SHIFT, changes_between, fields_of
from rayworld.reader.steps import States, Steps, settled

_LATENT = 16
_COMMITMENT = 0.25
_STEPS_A_ROUND, _MAX_ROUNDS = 25, 20


class Representation(nn.Module):
    used: Tensor  # Codes come into use in order, as they are needed.
    fitted: Tensor  # How many distinct changes it has been trained on.
    table: Tensor  # [codes, 3]; the decoder's answers
    code_of: Tensor  # [CHANGES]; the encoder's

    def __init__(self, codes: int) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(nn.Embedding(size, _LATENT) for size in FIELD_SIZES)
        self.codebook = nn.Parameter(torch.zeros(codes, _LATENT))
        self.decoder = nn.Linear(_LATENT, sum(FIELD_SIZES))
        self.register_buffer("used", torch.tensor(0))
        self.register_buffer("fitted", torch.tensor(0))
        self.register_buffer("table", torch.zeros(codes, 3, dtype=torch.int8))
        self.register_buffer("code_of", torch.zeros(CHANGES, dtype=torch.int16))

    @property
    def changes(self) -> Tensor:  # [used, 3]
        return self.table[: int(self.used)]

    def study(self, counts: NDArray[np.int64]) -> None:  # [CHANGES]
        changes = torch.from_numpy(np.flatnonzero(counts)).to(self.used.device)
        if len(changes) > self.fitted:
            self._fit(changes, torch.from_numpy(counts).to(changes.device)[changes])
            self.fitted.fill_(len(changes))
            self.code_of[changes] = self._encode(changes).short()
            self.changes.copy_(self._decoded_fields() - changes.new_tensor(SHIFT))

    def codes(self, steps: Steps) -> Tensor:  # [S, N]
        poses = steps.frames.poses
        return self.code_of[changes_between(poses[steps.first], poses[steps.last])].long()

    def apply_codes(self, states: States, codes: Tensor) -> Tensor:  # [S, N] -> [S, N, 3]
        """The next poses. Nothing leaves the room, nor the agent the floor."""
        changes = self.table[codes]
        changes[:, 0, PLACE] = ON_FLOOR
        moved = (states.poses[..., :PLACE] + changes[..., :PLACE]).clamp(min=1)
        return settled(moved.minimum(states.sizes[:, None, None] - 2), changes[..., PLACE])

    def _encode(self, changes: Tensor) -> Tensor:  # [U] -> [U] codes
        return torch.cdist(self._latent(changes), self.codebook[: int(self.used)]).argmin(1)

    def _is_exact(self, changes: Tensor) -> Tensor:  # [U] -> [U]
        if not self.used:
            return torch.zeros_like(changes, dtype=torch.bool)
        return (self._decoded_fields()[self._encode(changes)] == fields_of(changes)).all(1)

    def _fit(self, changes: Tensor, counts: Tensor) -> None:
        """Train on the distinct changes until each comes back exactly, or the codes run out."""
        optimiser = torch.optim.Adam(self.parameters(), lr=0.02)
        weights = counts.sqrt() / counts.sqrt().sum()
        for _ in range(_MAX_ROUNDS):
            if self._is_exact(changes).all():
                return
            self._seed_codes(changes[counts.argsort(descending=True, stable=True)])
            for _ in range(_STEPS_A_ROUND):
                optimiser.zero_grad()
                (weights @ self._losses(changes)).backward()
                optimiser.step()

    @torch.no_grad()
    def _seed_codes(self, changes: Tensor) -> None:
        """Give a new code, at the encoder's output, to each change that shares one with a commoner change."""
        if self.used:
            shares = torch.ones_like(changes, dtype=torch.bool)
            shares[np.unique(self._encode(changes).cpu().numpy(), return_index=True)[1]] = False
            changes = changes[shares]
        seeds = self._latent(changes)[: len(self.codebook) - int(self.used)]
        self.codebook[int(self.used) :][: len(seeds)] = seeds
        self.used += len(seeds)

    def _losses(self, changes: Tensor) -> Tensor:  # [U]
        latent, nearest = self._latent(changes), self.codebook[self._encode(changes)]
        logits = self.decoder(latent + (nearest - latent).detach()).split(FIELD_SIZES, dim=1)
        losses = (nearest - latent.detach()).square().mean(1) + _COMMITMENT * (latent - nearest.detach()).square().mean(
            1
        )
        for field_logits, field in zip(logits, fields_of(changes).T, strict=True):
            losses = losses + F.cross_entropy(field_logits, field, reduction="none")
        return losses

    def _latent(self, changes: Tensor) -> Tensor:
        return torch.stack([table(field) for table, field in zip(self.encoder, fields_of(changes).T, strict=True)]).sum(
            0
        )

    def _decoded_fields(self) -> Tensor:
        logits = self.decoder(self.codebook[: int(self.used)]).split(FIELD_SIZES, dim=1)
        return torch.stack([field.argmax(1) for field in logits], 1)
