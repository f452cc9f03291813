"""Noise for the text that a model trains on, so that it learns to read words and sentences that it has never seen.

The noise knows no language. It never removes a word that links the manual to the goal or to a name, and the links
that it adds mean nothing. Each reworded episode draws its own rates, from 0 up to the bounds here.
"""

import numpy as np
from numpy.typing import NDArray

from rayworld.base.kernel import kernel
from rayworld.reader.text import PADDING, Words

INSERTED = 0.7
DELETED = 0.5
STRAYS = 3
"""The most words that are added to the goal, and the most times that each is added to the manual."""
GROWTH = 1.6
"""Of the longest manual: padding costs time."""
ALL_NAMES = 0.4
"""The share of reworded episodes in which every name is unfamiliar."""
COMMON = 4.0
"""A word that the average manual has this often stays as it is, since any other text would have it too."""
_FILLER, _STRAY, _FORGOTTEN = 1 << 28, 1 << 29, 1 << 30  # Beyond any lexicon's numbers.
Numbers = NDArray[np.int32]


def reworded(words: Words, frequency: NDArray[np.float32], share: float, random: np.random.Generator) -> Words:
    """`frequency[number]` is how often a manual has each word that has an embedding. Larger numbers have none."""
    manuals = np.pad(words.manual, ((0, 0), (0, int((GROWTH - 1) * words.manual.shape[1]) + STRAYS**2)))
    phrases = np.pad(words.phrases, ((0, 0), (0, 0), (0, STRAYS)))
    _reword(manuals, phrases, frequency >= COMMON, np.flatnonzero(random.random(len(manuals)) < share), random)
    return Words(manuals, phrases)


@kernel
def _reword(
    manuals: Numbers,
    phrases: Numbers,
    is_common: NDArray[np.bool_],
    rows: NDArray[np.int64],
    random: np.random.Generator,
) -> None:
    for row in rows:
        length = _respace(manuals[row], phrases[row], is_common, random)
        _add_strays(manuals[row], length, phrases[row, 0], random)
        _forget(manuals[row], phrases[row], is_common, random)


@kernel
def _respace(manual: Numbers, phrases: Numbers, is_common: NDArray[np.bool_], random: np.random.Generator) -> int:
    """Insert and delete words, leaving room for strays. Returns the new length."""
    words, length = manual[manual != PADDING], 0
    inserted, deleted = INSERTED * random.random(), DELETED * random.random()
    manual[:] = PADDING
    for index, word in enumerate(words):
        while length + len(words) - index < len(manual) - STRAYS**2 and random.random() < inserted:
            filler = int(random.random() * 2 * len(is_common))  # Half have no embedding.
            is_harmless = PADDING < filler < len(is_common) and not is_common[filler] and filler not in phrases
            manual[length] = filler if is_harmless else _FILLER
            length += 1
        if (word < len(is_common) and is_common[word]) or word in phrases or random.random() >= deleted:
            manual[length] = word
            length += 1
    return length


@kernel
def _add_strays(manual: Numbers, length: int, goal: Numbers, random: np.random.Generator) -> None:
    """As when a goal shares "is" or "must" with some sentences."""
    end = np.count_nonzero(goal)
    for stray in range(int(random.random() * (STRAYS + 1))):
        goal[end + stray] = _STRAY + stray
        for _ in range(int(random.random() * (STRAYS + 1))):
            place = int(random.random() * (length + 1))
            for index in range(length, place, -1):
                manual[index] = manual[index - 1]
            manual[place] = _STRAY + stray
            length += 1


@kernel
def _forget(manual: Numbers, phrases: Numbers, is_common: NDArray[np.bool_], random: np.random.Generator) -> None:
    """Renumber some words throughout, so that they still match but have no embedding."""
    of_names = 1.0 if random.random() < ALL_NAMES else random.random()
    chances = np.full(len(is_common), random.random())
    for word in phrases[1:].flat:
        if word < len(chances):
            chances[word] = of_names
    is_forgotten = (random.random(len(chances)) < chances) & ~is_common
    for words in (manual, phrases.ravel()):
        for index, word in enumerate(words):
            if PADDING < word < len(chances) and is_forgotten[word]:
                words[index] += _FORGOTTEN
