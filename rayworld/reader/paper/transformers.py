"""The paper's Transformers. The decoder is written out because torch's keeps no keys from one token to the next."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rayworld.reader.settings import HEADS

LAYERS = 2


def encoder(width: int, feedforward: int, dropout: float) -> nn.TransformerEncoder:
    layer = nn.TransformerEncoderLayer(width, HEADS, feedforward, dropout, activation="gelu", batch_first=True)
    return nn.TransformerEncoder(layer, LAYERS, enable_nested_tensor=False)


class Memory(NamedTuple):
    """What attention looks at."""

    layers: list[Tensor]  # each [R, T, 2W]: keys, then values
    padding: Tensor | None = None  # [R, T]

    def take(self, rows: Tensor) -> "Memory":
        padding = None if self.padding is None else self.padding[rows]
        return Memory([layer.index_select(0, rows) for layer in self.layers], padding)


class _Attention(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.queries, self.out = nn.Linear(width, width), nn.Linear(width, width)
        self.remember = nn.Linear(width, 2 * width)
        self.dropout, self.norm = nn.Dropout(dropout), nn.LayerNorm(width)

    def forward(self, tokens: Tensor, memory: Tensor, visible: Tensor | None) -> Tensor:
        queries, keys, values = (
            each.unflatten(2, (HEADS, -1)).transpose(1, 2) for each in (self.queries(tokens), *memory.chunk(2, 2))
        )
        mixed = F.scaled_dot_product_attention(queries, keys, values, visible, self.dropout.p * self.training)
        return self.norm(tokens + self.dropout(self.out(mixed.transpose(1, 2).flatten(2))))


class Decoder(nn.Module):
    def __init__(self, width: int, feedforward: int, dropout: float) -> None:
        super().__init__()

        def perceptron() -> nn.Module:
            inner = nn.Linear(width, feedforward), nn.GELU(), nn.Dropout(dropout)
            return nn.Sequential(*inner, nn.Linear(feedforward, width), nn.Dropout(dropout))

        self.own, self.cross = (nn.ModuleList(_Attention(width, dropout) for _ in range(LAYERS)) for _ in range(2))
        self.perceptrons = nn.ModuleList(perceptron() for _ in range(LAYERS))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(LAYERS))

    def remember(self, encoded: Tensor, padding: Tensor | None = None) -> Memory:
        return Memory([attention.get_submodule("remember")(encoded) for attention in self.cross], padding)

    def forward(self, tokens: Tensor, memory: Memory, past: Memory | None = None) -> tuple[Tensor, Memory]:
        """`tokens` is [R, T, W], and follows those of `past`. Returns their outputs, and the past with them in it."""
        earlier, kept = past.layers[0].shape[1] if past else 0, []
        causal = tokens.new_ones(tokens.shape[1], earlier + tokens.shape[1], dtype=torch.bool).tril(earlier)
        visible = None if memory.padding is None else ~memory.padding[:, None, None]
        for layer, own in enumerate(self.own):
            new = own.get_submodule("remember")(tokens)
            kept.append(torch.cat([past.layers[layer], new], 1) if past else new)
            tokens = self.cross[layer](own(tokens, kept[-1], causal), memory.layers[layer], visible)
            tokens = self.norms[layer](tokens + self.perceptrons[layer](tokens))
        return tokens, Memory(kept)
