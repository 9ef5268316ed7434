"""A compiled table from words to consecutive numbers."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bytes, Hashes, Ints
from reviewfit.compiled import inlined, kernel, prefetch
from reviewfit.store import string_bytes, write_table

_SPREAD = np.uint64(0x9E3779B97F4A7C15)
# No UTF-8 text holds the byte 0xFF, so a key that ends in it is never a short word's own bytes.
_LONG = np.uint64(0xFF)
_AHEAD = np.uint64(24)  # words between asking for a slot and reading it


class Dictionary:
    """Numbers words in the order in which they are first seen.

    A word of up to eight bytes is its own key. A longer one is keyed by a hash, and its bytes are
    compared too, so two words never share a number.
    """

    def __init__(self) -> None:
        self.size = 0
        self._slots = np.zeros((1 << 12, 2), np.uint64)  # key, number + 1
        self._keys = np.zeros(1 << 11, np.uint64)
        self._offsets = np.zeros((1 << 11) + 1, np.int64)
        self._letters = np.zeros(1 << 14, np.uint8)

    def numbers(self, data: Bytes, starts: Ints, stops: Ints) -> tuple[Ints, Hashes]:
        """The number and key of each word data[start:stop]. `data` ends in eight spare bytes."""
        needed = self._offsets[self.size] + int(stops.sum() - starts.sum())  # words may overlap
        if needed > self._letters.size:
            self._letters = np.resize(self._letters, 2 * needed)
        numbers = np.empty(starts.size, np.uint32)
        done, keys = 0, _keys(data, starts, stops)
        while True:
            table = self._slots, self._keys, self._offsets, self._letters
            done, self.size = _intern(data, starts, stops, keys, numbers, done, self.size, *table)
            if done == numbers.size:
                return numbers, keys
            # Allocated here and not in the kernel, because numpy asks for huge pages.
            self._slots = np.zeros((2 * len(self._slots), 2), np.uint64)
            _rehash(self._keys, self._slots)
            self._keys = np.resize(self._keys, 2 * self.size)
            self._offsets = np.resize(self._offsets, 2 * self.size + 1)

    def numbers_of(self, words: pa.LargeStringArray) -> tuple[Ints, Hashes]:
        """The same for strings, each taken as it is."""
        data, offsets = string_bytes(words)
        bounds = offsets.astype(np.uint32)
        return self.numbers(np.pad(data, (0, 8)), bounds[:-1], bounds[1:])

    @property
    def keys(self) -> Hashes:
        """A 64-bit key for each word, which depends on its spelling alone."""
        return self._keys[: self.size]

    @property
    def words(self) -> pa.LargeStringArray:
        offsets = self._offsets[: self.size + 1]
        buffers = pa.py_buffer(offsets), pa.py_buffer(self._letters[: offsets[-1]])
        return pa.LargeStringArray.from_buffers(self.size, *buffers)

    def save(self, path: Path) -> None:
        write_table(path, {"word": self.words, "key": self.keys})


@inlined
def _eight_bytes(data: Bytes, at: np.uint64, size: np.uint64) -> np.uint64:
    """Up to `size` bytes as one number. The compiler turns the loop into a single load."""
    value = np.uint64(0)
    for i in range(8):
        value |= np.uint64(data[at + np.uint64(i)]) << np.uint64(8 * i)
    spare = np.uint64(64) - np.uint64(8) * min(size, np.uint64(8))
    return (value << spare) >> spare


@kernel
def _home(key: np.uint64, mask: np.uint64) -> np.uint64:
    return (((key ^ (key >> np.uint64(29))) * _SPREAD) >> np.uint64(32)) & mask


@kernel
def _keys(data: Bytes, starts: Ints, stops: Ints) -> Hashes:
    keys, eight = np.empty(starts.size, np.uint64), np.uint64(8)
    for i in range(starts.size):
        at, length = np.uint64(starts[i]), np.uint64(stops[i] - starts[i])
        key = _eight_bytes(data, at, length)
        if length > eight:
            for skip in range(eight, length, eight):
                key = (key ^ (key >> np.uint64(31))) * _SPREAD
                key += _eight_bytes(data, at + np.uint64(skip), length - np.uint64(skip))
            key = (key * _SPREAD) | _LONG
        keys[i] = key
    return keys


@kernel
def _intern(
    data: Bytes,
    starts: Ints,
    stops: Ints,
    wanted: Hashes,
    numbers: Ints,
    first: int,
    size: int,
    slots: Hashes,
    keys: Hashes,
    offsets: Ints,
    letters: Bytes,
) -> tuple[int, int]:
    """Number words from `first` on until the table is full. Returns the next word and the size."""
    mask, eight = np.uint64(len(slots) - 1), np.uint64(8)
    last = np.uint64(starts.size - 1)
    for i in range(np.uint64(first), np.uint64(starts.size)):
        prefetch(slots, np.uint64(2) * _home(wanted[min(i + _AHEAD, last)], mask))
        key, at, length = wanted[i], np.uint64(starts[i]), np.uint64(stops[i] - starts[i])
        slot = _home(key, mask)
        while slots[slot, 1]:
            if slots[slot, 0] == key:
                if length <= eight:
                    break
                stored = np.uint64(offsets[slots[slot, 1] - np.uint64(1)])
                same = np.uint64(offsets[slots[slot, 1]]) - stored == length
                for j in range(length if same else np.uint64(0)):
                    same &= letters[stored + j] == data[at + j]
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
        prefetch(slots, np.uint64(2) * _home(keys[min(number + 16, keys.size - 1)], mask))
        slot = _home(keys[number], mask)
        while slots[slot, 1]:
            slot = (slot + np.uint64(1)) & mask
        slots[slot, 0], slots[slot, 1] = keys[number], number + 1
