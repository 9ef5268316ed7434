"""A compiled hash table from words to consecutive numbers."""

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bytes, Hashes, Ints, Strings
from reviewfit.compiled import inlined, kernel, prefetch
from reviewfit.store import string_bytes

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# UTF-8 never contains the byte 0xFF, so a hash with this tag cannot equal a short word's key.
_LONG_WORD_TAG = np.uint64(0xFF)
_PREFETCH_DISTANCE = np.uint64(24)  # in words


class Dictionary:
    """A table that numbers words in the order in which they are first seen.

    The key of a word of up to eight bytes is those bytes. The key of a longer word is a hash, and
    its bytes are compared too, so two words never share a number.
    """

    def __init__(self, expected_words: int = 2000) -> None:
        self.size, room = 0, 1 << expected_words.bit_length()
        self._slots = np.zeros((2 * room, 2), np.uint64)  # key, number + 1
        self._keys = np.zeros(room, np.uint64)
        self._offsets = np.zeros(room + 1, np.int64)
        self._letters = np.zeros(1 << 14, np.uint8)

    def numbers(self, data: Bytes, starts: Ints, stops: Ints) -> tuple[Ints, Hashes]:
        """Return the number and key of each word data[start:stop]. `data` needs 8 spare bytes."""
        needed = self._offsets[self.size] + int(stops.sum() - starts.sum())  # words may overlap
        if needed > self._letters.size:
            self._letters = np.resize(self._letters, 2 * needed)
        numbers = np.empty(starts.size, np.uint32)
        done, keys = 0, _word_keys(data, starts, stops)
        while True:
            table = self._slots, self._keys, self._offsets, self._letters
            done, self.size = _intern(data, starts, stops, keys, numbers, done, self.size, *table)
            if done == numbers.size:
                return numbers, keys
            # The table is full. It grows here, not in the kernel, because numpy uses huge pages.
            self._slots = np.zeros((2 * len(self._slots), 2), np.uint64)
            _rehash(self._keys, self._slots)
            self._keys = np.resize(self._keys, 2 * self.size)
            self._offsets = np.resize(self._offsets, 2 * self.size + 1)

    def numbers_of(self, words: Strings) -> tuple[Ints, Hashes]:
        """Return the number and key of each string, without tokenising it."""
        data, offsets = string_bytes(words)
        bounds = offsets.astype(np.uint32)
        return self.numbers(np.pad(data, (0, 8)), bounds[:-1], bounds[1:])

    @property
    def keys(self) -> Hashes:
        """Return a 64-bit key for each word, which depends only on its spelling."""
        return self._keys[: self.size]

    @property
    def words(self) -> Strings:
        offsets = self._offsets[: self.size + 1]
        buffers = pa.py_buffer(offsets), pa.py_buffer(self._letters[: offsets[-1]])
        return pa.LargeStringArray.from_buffers(self.size, *buffers)

    def entries(self) -> pa.RecordBatch:
        return pa.record_batch({"word": self.words, "key": self.keys})


@inlined
def load_bytes(data: Bytes, at: np.uint64, size: np.uint64) -> np.uint64:
    """Return up to eight bytes as a little-endian number. The loop compiles to a single load."""
    value = np.uint64(0)
    for i in range(8):
        value |= np.uint64(data[at + np.uint64(i)]) << np.uint64(8 * i)
    spare = np.uint64(64) - np.uint64(8) * min(size, np.uint64(8))
    return (value << spare) >> spare


@kernel
def _home_slot(key: np.uint64, mask: np.uint64) -> np.uint64:
    return (((key ^ (key >> np.uint64(29))) * _MULTIPLIER) >> np.uint64(32)) & mask


@kernel
def _word_keys(data: Bytes, starts: Ints, stops: Ints) -> Hashes:
    keys, eight = np.empty(starts.size, np.uint64), np.uint64(8)
    for i in range(starts.size):
        at, length = np.uint64(starts[i]), np.uint64(stops[i] - starts[i])
        key = load_bytes(data, at, length)
        if length > eight:
            for skip in range(eight, length, eight):
                key = (key ^ (key >> np.uint64(31))) * _MULTIPLIER
                key += load_bytes(data, at + np.uint64(skip), length - np.uint64(skip))
            key = (key * _MULTIPLIER) | _LONG_WORD_TAG
        keys[i] = key
    return keys


@kernel
def _intern(
    data: Bytes,
    starts: Ints,
    stops: Ints,
    word_keys: Hashes,
    numbers: Ints,
    first: int,
    size: int,
    slots: Hashes,
    keys: Hashes,
    offsets: Ints,
    letters: Bytes,
) -> tuple[int, int]:
    """Number the words from `first` on. Return (next word, table size) when done or full."""
    mask, eight = np.uint64(len(slots) - 1), np.uint64(8)
    last = np.uint64(starts.size - 1)
    for i in range(np.uint64(first), np.uint64(starts.size)):
        upcoming = word_keys[min(i + _PREFETCH_DISTANCE, last)]
        prefetch(slots, np.uint64(2) * _home_slot(upcoming, mask))
        key, at, length = word_keys[i], np.uint64(starts[i]), np.uint64(stops[i] - starts[i])
        slot = _home_slot(key, mask)
        while slots[slot, 1]:
            if slots[slot, 0] == key:
                if length <= eight:
                    break
                stored_at = np.uint64(offsets[slots[slot, 1] - np.uint64(1)])
                same = np.uint64(offsets[slots[slot, 1]]) - stored_at == length
                for j in range(length if same else np.uint64(0)):
                    same &= letters[stored_at + j] == data[at + j]
                if same:
                    break
            slot = (slot + np.uint64(1)) & mask
        if not slots[slot, 1]:
            if size == keys.size:
                return np.int64(i), size  # type: ignore[return-value]
            for j in range(length):
                letters[np.uint64(offsets[size]) + j] = data[at + j]
            keys[size] = key
            size += 1
            offsets[size] = offsets[size - 1] + np.int64(length)
            slots[slot, 0], slots[slot, 1] = key, size
        numbers[i] = slots[slot, 1] - np.uint64(1)
    return starts.size, size


@kernel
def _rehash(keys: Hashes, slots: Hashes) -> None:
    mask = np.uint64(len(slots) - 1)
    for number in range(keys.size):
        prefetch(slots, np.uint64(2) * _home_slot(keys[min(number + 16, keys.size - 1)], mask))
        slot = _home_slot(keys[number], mask)
        while slots[slot, 1]:
            slot = (slot + np.uint64(1)) & mask
        slots[slot, 0], slots[slot, 1] = keys[number], number + 1
