"""The reward and termination model of `fast`.

A step's logits are those of leaving its state by its action, plus those of arriving in the next. So each state is
evaluated once, however many steps lead to it.
"""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from rayworld.base.arrays import with_room
from rayworld.base.kernel import kernel
from rayworld.data.episodes import MAX_RESULTS
from rayworld.reader.fast.interaction import Context, Interaction, first_classes, states_at_once
from rayworld.reader.parts import Judge, Judgement, Rewards, Verdict
from rayworld.reader.settings import ModelSettings
from rayworld.reader.steps import KnownStates, States, Steps
from rayworld.reader.text import Reading, Text
from rayworld.search.states import Nodes

Floats = NDArray[np.float32]
_NO_CHANCE = -12.0


class ObjectRewards(Rewards):
    is_grounded = True

    def __init__(self, settings: ModelSettings, actions: int) -> None:
        super().__init__(settings, actions)
        self.network = Interaction(settings, settings.reward_width)
        self.head = nn.Linear(settings.reward_width, MAX_RESULTS * (1 + actions))

    def read(self, text: Text, reading: Reading) -> Context:
        return self.network.context(reading)

    def _logits(self, context: Context, states: States) -> Tensor:  # [S, 1 + actions, results]; arriving comes first
        hidden = (self.network(context, states) * states.present[..., None]).sum(1)
        return first_classes(self.head, hidden, len(self.results), 1 + self.actions)

    def forward(self, context: Context, steps: Steps) -> Verdict:
        logits = self._logits(context, steps.frames)
        return Verdict(logits[steps.first, 1 + steps.actions] + logits[steps.last, 0])

    def judge(self, context: Context, known: KnownStates) -> Judge:
        logits = np.empty((0, 1 + self.actions, len(self.results)), np.float32)
        done, generation, most = 0, known.generation, states_at_once(context.objects.shape[1])

        def judged(nodes: Nodes, starts: NDArray[np.int64], child: Nodes) -> Judgement:
            nonlocal logits, done, generation
            if generation != known.generation:
                done, generation = 0, known.generation
            logits = with_room(logits, known.count)
            while done < known.count:
                new = np.arange(done, min(done + most, known.count), dtype=np.int32)
                logits[done : done + len(new)] = self._logits(context, known.at(new)).numpy()
                done += len(new)
            return Judgement(_result_chances(logits, nodes, starts, child))

        return judged


@kernel
def _result_chances(logits: Floats, nodes: Nodes, starts: NDArray[np.int64], child: Nodes) -> Floats:
    actions, results = logits.shape[1] - 1, logits.shape[2]
    chances = np.empty((len(child), results), np.float32)
    for row in range(len(starts) - 1):
        node, action = np.uint64(nodes[row // actions]), np.uint64(1 + row % actions)
        for edge in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            for result in range(results):
                chances[edge, result] = logits[np.uint32(child[edge]), 0, result] + logits[node, action, result]
    for edge in range(len(child)):  # Apart from those loads, whose cache misses then overlap.
        highest, total = np.float32(-np.inf), np.float32(0)
        for result in range(results):
            highest = max(highest, chances[edge, result])
        for result in range(results):
            gap = chances[edge, result] - highest  # Most results are certain, and then need no exponential.
            chances[edge, result] = np.exp(gap) if _NO_CHANCE < gap < 0 else np.float32(gap == 0)
            total += chances[edge, result]
        if total != 1:
            for result in range(results):
                chances[edge, result] /= total
    return chances
