"""Vector quantisation (van den Oord et al., 2017), of a vector's equal parts by separate codebooks."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

COMMITMENT = 0.25
_LLOYD_STEPS = 5


class Quantised(NamedTuple):
    codes: Tensor  # [S, codebooks]
    vectors: Tensor  # [S, W]; gradients pass straight through them
    loss: Tensor  # the codebook and commitment terms


class Quantiser(nn.Module):
    def __init__(self, codebooks: int, codes: int, width: int) -> None:
        super().__init__()
        self.codebooks = nn.Parameter(torch.randn(codebooks, codes, width // codebooks))

    def forward(self, latent: Tensor) -> Quantised:  # [S, W]
        codes = torch.cdist(self._parts(latent.detach()), self.codebooks.detach()).argmin(2).T
        nearest = self.vectors(codes)
        loss = F.mse_loss(nearest, latent.detach()) + COMMITMENT * F.mse_loss(latent, nearest.detach())
        return Quantised(codes, latent + (nearest - latent).detach(), loss)

    def vectors(self, codes: Tensor) -> Tensor:
        return self.codebooks[torch.arange(len(self.codebooks), device=codes.device), codes].flatten(1)

    @torch.no_grad()
    def reseed(self, latent: Tensor) -> None:
        """Put the codes at the k-means centres of these outputs of the encoder (Łańcucki et al., 2020)."""
        for codebook, points in zip(self.codebooks, self._parts(latent), strict=True):
            codebook.copy_(_k_means(points, len(codebook)))

    def _parts(self, latent: Tensor) -> Tensor:  # [codebooks, S, W / codebooks]
        return latent.unflatten(1, (len(self.codebooks), -1)).transpose(0, 1)


def _k_means(points: Tensor, count: int) -> Tensor:
    """Seeded by k-means++. scipy's seeding takes time quadratic in `count`."""
    centres, distances = points.new_empty(count, points.shape[1]), torch.ones_like(points[:, 0])
    for index in range(count):
        centres[index] = points[torch.multinomial(distances + 1e-12, 1)[0]]
        new = (points - centres[index]).square().sum(1)
        distances = distances.minimum(new) if index else new
    for _ in range(_LLOYD_STEPS):
        nearest = torch.cdist(points, centres).argmin(1)
        centres.scatter_reduce_(0, nearest[:, None].expand_as(points), points, "mean", include_self=False)
    return centres
