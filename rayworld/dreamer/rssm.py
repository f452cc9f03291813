"""The recurrent state-space model: a deterministic memory, and a latent of categorical variables."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import elu

from rayworld.dreamer.layers import draw, glorot, mlp, one_hot
from rayworld.dreamer.settings import ModelSettings


class State(NamedTuple):
    latent: Tensor  # [..., groups × classes], one-hot in each group
    memory: Tensor  # [..., memory]

    def features(self) -> Tensor:
        return torch.cat(self, -1)


class RSSM(nn.Module):
    """Layers over two joined inputs are held as two parts, so that one can be applied to a whole window at once."""

    def __init__(self, settings: ModelSettings, *, actions: int, embedding: int) -> None:
        super().__init__()
        self.actions, self.groups, self.classes = actions, settings.groups, settings.classes
        self.sharpness = settings.sharpness
        latent, memory = self.sizes = settings.groups * settings.classes, settings.memory
        self.from_latent = glorot(nn.Linear(latent, memory), actions)
        self.from_action = glorot(nn.Linear(actions, memory, bias=False), latent)
        self.gates, self.norm = glorot(nn.Linear(2 * memory, 3 * memory)), nn.LayerNorm(3 * memory, eps=1e-3)
        self.prior = mlp(memory, memory, latent)
        self.from_memory = glorot(nn.Linear(memory, memory), embedding)
        self.from_embedding = glorot(nn.Linear(embedding, memory, bias=False), memory)
        self.posterior = glorot(nn.Linear(memory, latent))

    def compile_steps(self, backend: str = "inductor") -> None:
        """Fuse each step's many small operations. Whole windows would take many minutes to compile."""
        for name in ("filter", "imagine"):
            setattr(self, name, torch.compile(getattr(self, name), backend=backend, fullgraph=True, dynamic=False))

    def initial(self, count: int) -> State:
        return State(*(self.gates.weight.new_zeros(count, size) for size in self.sizes))

    def observe(
        self,
        state: State,  # [B], before the first row
        embeddings: Tensor,  # [T, B, E]
        actions: Tensor,  # [T, B], each of which led to its row
        is_first: Tensor,  # [T, B] bool; such a row forgets the state and the action before it
        uniform: Tensor,  # [T, B, groups]
    ) -> tuple[State, Tensor]:
        """The posterior states `[T, B]`, and their logits `[T, B, groups, classes]`."""
        kept = (~is_first).float()[..., None]
        moves = self.from_action(one_hot(actions, self.actions) * kept)
        rows = []
        for inputs in zip(self.from_embedding(embeddings), moves, kept, uniform, strict=True):
            state, logits = self.filter(state, *inputs)
            rows.append((*state, logits))
        latents, memories, logits = map(torch.stack, zip(*rows, strict=True))
        return State(latents, memories), logits

    def filter(self, state: State, sight: Tensor, move: Tensor, kept: Tensor, uniform: Tensor) -> tuple[State, Tensor]:
        memory = self._advance(state.latent * kept, state.memory * kept, move)
        logits = self._grouped(self.posterior(elu(self.from_memory(memory) + sight)))
        return State(self._sample(logits, uniform), memory), logits

    def imagine(self, state: State, action: Tensor, uniform: Tensor) -> State:
        """The next state, drawn from the prior."""
        memory = self._advance(*state, self.from_action(one_hot(action, self.actions)))
        return State(self._sample(self.prior_logits(memory) * self.sharpness, uniform), memory)

    def prior_logits(self, memory: Tensor) -> Tensor:
        return self._grouped(self.prior(memory))

    def _advance(self, latent: Tensor, memory: Tensor, move: Tensor) -> Tensor:
        joined = torch.cat([elu(self.from_latent(latent) + move), memory], -1)
        reset, candidate, update = self.norm(self.gates(joined).float()).chunk(3, -1)
        return torch.lerp(memory, (reset.sigmoid() * candidate).tanh(), (update - 1).sigmoid())

    def _grouped(self, logits: Tensor) -> Tensor:
        return logits.float().unflatten(-1, (self.groups, self.classes))

    def _sample(self, logits: Tensor, uniform: Tensor) -> Tensor:
        """Its value is one-hot, and its gradient is that of the probabilities."""
        probabilities = logits.softmax(-1)
        zeros = probabilities - probabilities.detach()
        return (zeros + torch.zeros_like(zeros).scatter_(-1, draw(probabilities, uniform)[..., None], 1.0)).flatten(-2)
