"""txt2π (Zhong, Rocktäschel and Grefenstette, 2020): five layers in which the text and the grid modulate each other.

It is the trunk of both the model-free agent and the paper's reward model.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rayworld.data.scene import HELD, PLACE
from rayworld.reader.paper.grid import contents, side_of
from rayworld.reader.steps import States
from rayworld.reader.text import PADDING

EMBEDDING, SMALL_RNN, LARGE_RNN, REPRESENTATION = 30, 10, 100, 400
CHANNELS = (16, 32, 64, 64, 64)
_WORD = 2 * LARGE_RNN


class Digest(NamedTuple):
    """All that depends on the text alone."""

    names: Tensor  # [B, N, EMBEDDING]
    held: Tensor  # [B, N, 2 * SMALL_RNN]; each name, read as an inventory
    manual: Tensor  # [B, L, 2 * LARGE_RNN]
    silence: Tensor  # [B, 1, L]; added to attention's scores
    on_goal: Tensor  # [B, 2 * LARGE_RNN]; what the manual says of the goal


class Bidirectional(nn.Module):
    """Reverses each row within its length. Packed sequences would do the same, without the fused kernels."""

    def __init__(self, kind: type[nn.LSTM | nn.GRU], units: int) -> None:
        super().__init__()
        self.onward, self.backward = (kind(EMBEDDING, units, batch_first=True) for _ in range(2))

    def forward(self, embedded: Tensor, is_word: Tensor) -> Tensor:  # [B, L, EMBEDDING], [B, L] -> [B, L, 2 * units]
        count, length = is_word.shape
        mirrored = (is_word.sum(1, keepdim=True) - 1 - torch.arange(length, device=is_word.device)) % length
        rows = (mirrored + length * torch.arange(count, device=is_word.device)[:, None]).flatten()

        def mirror(each: Tensor) -> Tensor:
            return each.flatten(0, 1).index_select(0, rows).unflatten(0, (count, length))

        return torch.cat([self.onward(embedded)[0], mirror(self.backward(mirror(embedded))[0])], 2)


class FiLM2(nn.Module):
    """Each side gives its own features, and a scale and a shift for the other's."""

    def __init__(self, inputs: int, text: int, channels: int) -> None:
        super().__init__()
        self.seen, self.read = nn.Conv2d(inputs, 3 * channels, 3, padding=1), nn.Linear(text, 3 * channels)

    def forward(self, grid: Tensor, text: Tensor) -> Tensor:  # [S, H, W, inputs], [S, text] -> [S, H, W, channels]
        seen, seen_scale, seen_shift = self.seen(grid.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).chunk(3, 3)
        read, read_scale, read_shift = self.read(text)[:, None, None].chunk(3, 3)
        return read_shift.addcmul(seen, 1 + read_scale).relu_() + (seen_shift + read).addcmul(seen_scale, read).relu_()


class Txt2Pi(nn.Module):
    def __init__(self, vocabulary: int, *, frames: int, relative: bool) -> None:
        """It sees `frames` states at once and, if `relative`, how each cell lies from the agent."""
        super().__init__()
        self._relative, extra = relative, 2 * relative
        self.words = nn.Embedding(vocabulary + 2, EMBEDDING, padding_idx=PADDING)
        self.inventory, self.inventory_score = Bidirectional(nn.GRU, SMALL_RNN), nn.Linear(2 * SMALL_RNN, 1)
        self.for_goal, self.goal_score = Bidirectional(nn.LSTM, LARGE_RNN), nn.Linear(_WORD, 1)
        self.for_grid = Bidirectional(nn.LSTM, LARGE_RNN)
        inputs, text = (frames * EMBEDDING, *CHANNELS[:-1]), 2 * _WORD + frames * 2 * SMALL_RNN
        self.summaries = nn.ModuleList(nn.Linear(size, _WORD) for size in (inputs[0] + extra, *inputs[1:]))
        self.layers = nn.ModuleList(FiLM2(size + extra, text, out) for size, out in zip(inputs, CHANNELS, strict=True))
        self.out = nn.Linear(CHANNELS[-1], REPRESENTATION)

    def read(self, manual: Tensor, goal: Tensor, names: Tensor) -> Digest:  # [B, L], [B, G], [B, N, K]
        manual, goal, spelling = _trimmed(manual), _trimmed(goal), _trimmed(names.flatten(0, 1))
        words, letters, silence = self.words(manual), self.words(spelling), _silence(manual)
        held = self.inventory(letters, spelling != PADDING)
        held = _mix(self.inventory_score(held).mT + _silence(spelling), held)
        task = self.for_goal(self.words(goal), goal != PADDING)
        task = _mix(self.goal_score(task).mT + _silence(goal), task)
        return Digest(
            names=letters.sum(1).unflatten(0, names.shape[:2]),
            held=held.unflatten(0, names.shape[:2]),
            manual=self.for_grid(words, manual != PADDING),
            silence=silence,
            on_goal=_attend(task, self.for_goal(words, manual != PADDING), silence),
        )

    def forward(self, digest: Digest, frames: Sequence[States]) -> Tensor:  # [S, REPRESENTATION], before its tanh
        names, held, manual, silence, on_goal = (each.index_select(0, frames[0].episode) for each in digest)
        side = side_of(frames[0])
        grid = torch.cat([contents(names, frame)[:, :-2] for frame in frames], 2).unflatten(1, (side, side))
        inventories = [(held * (frame.poses[..., PLACE:] == HELD)).sum(1) for frame in frames]
        offsets = [_offsets(frames[0])] if self._relative else []
        outputs = [grid]
        for index, (summary, layer) in enumerate(zip(self.summaries, self.layers, strict=True)):
            grid = torch.cat([outputs[-1] + outputs[-2] if layer is self.layers[-1] else outputs[-1], *offsets], 3)
            on_grid = _attend(summary(_pooled(outputs[-1] if index else grid)), manual, silence)
            outputs.append(layer(grid, torch.cat([on_grid, *inventories, on_goal], 1)))
        return self.out(_pooled(outputs[-1]))


def _trimmed(words: Tensor) -> Tensor:
    return words[:, : max(int((words != PADDING).sum(1).max()), 1)]


def _silence(words: Tensor) -> Tensor:
    """The first position is always heard, so that an empty text reads the same however it is padded."""
    return F.pad((words[:, None, 1:] == PADDING) * -1e9, (1, 0))


def _mix(scores: Tensor, words: Tensor) -> Tensor:  # [B, 1, L], [B, L, W] -> [B, W]
    return (scores.softmax(2) @ words)[:, 0]


def _attend(query: Tensor, words: Tensor, silence: Tensor) -> Tensor:
    words = words[:, None]
    return F.scaled_dot_product_attention(query[:, None, None], words, words, silence[:, None], scale=1)[:, 0, 0]


def _pooled(grid: Tensor) -> Tensor:
    return F.max_pool2d(grid.permute(0, 3, 1, 2), grid.shape[1]).flatten(1)


def _offsets(states: States) -> Tensor:  # [S, H, W, 2]
    line = torch.arange(1, side_of(states) + 1, device=states.poses.device)
    cells = torch.stack(torch.meshgrid(line, line, indexing="xy"), 2)
    return (cells - states.poses[:, 0, None, None, :PLACE]) / states.sizes[0]
