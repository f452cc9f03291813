"""Text as words."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayworld.base.arrays import Ragged, starts_of

_WORD = re.compile(r"\w+|[^\w\s]")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_WITHIN_WORDS = dict.fromkeys(map(ord, "\u00ad\u200c\u200d\u2060"))  # A soft hyphen, and the joiners.
_ROWS_AT_ONCE = 20_000  # Bounds the memory that splitting takes.


def split_words(text: str) -> list[str]:
    """Lower-case words and single punctuation marks; spacing and invisible characters make no difference."""
    text = unicodedata.normalize("NFKC", text.translate(_WITHIN_WORDS)).lower()
    # To `re`, a combining mark is no part of a word.
    shape = text if text.isascii() else "".join("a" if unicodedata.category(each)[0] == "M" else each for each in text)
    words = (text[found.start() : found.end()] for found in _WORD.finditer(shape))
    return [word for word in words if word.isprintable()]


def split_sentences(text: str) -> list[str]:
    """A sentence ends at a full stop or the like. One that lacks it ends with its line, unless lines are mere wraps."""
    lines = text.strip().splitlines()
    is_wrapped = any(_SENTENCE_END.search(line.rstrip()) for line in lines)
    parts = [part for line in ([" ".join(lines)] if is_wrapped else lines) for part in _SENTENCE_END.split(line)]
    return [part.strip() for part in parts if split_words(part)]


def punctuated(text: str) -> str:
    """Lines with no full stop among them are sentences, and get one each."""
    if "\n" not in text or re.search("[.!?]", text) or len(sentences := split_sentences(text)) < 2:
        return text
    return "\n".join(f"{sentence}." for sentence in sentences)


class Lexicon:
    """Numbers words from 1 in the order that it meets them; 0 is padding."""

    def __init__(self, words: Iterable[str] = ()) -> None:
        self.numbers = {word: number for number, word in enumerate(words, 1)}

    def encode(self, texts: pa.Array | pa.ChunkedArray) -> Ragged:
        values, lengths = [np.empty(0, np.int32)], [np.empty(0, np.int64)]
        for first in range(0, len(texts), _ROWS_AT_ONCE):
            chunks = pc.utf8_split_whitespace(pa.chunked_array(texts[first : first + _ROWS_AT_ONCE]).combine_chunks())
            # Few of the chunks between spaces are distinct, so only those pass through Python.
            distinct = chunks.flatten().dictionary_encode()
            words = pa.array([self._number(chunk) for chunk in distinct.dictionary.to_pylist()], pa.list_(pa.int32()))
            words = words.take(distinct.indices)
            values.append(words.flatten().to_numpy())
            lengths.append(np.diff(words.offsets.to_numpy()[chunks.offsets.to_numpy()]))
        return Ragged(np.concatenate(values), starts_of(np.concatenate(lengths)))

    def _number(self, text: str) -> list[int]:
        return [self.numbers.setdefault(word, len(self.numbers) + 1) for word in split_words(text)]
