"""Random streams: NumPy's, or the one that R draws after `set.seed`."""

import zlib
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from bootfold.core.columns import Ints
from bootfold.core.errors import BootfoldError

_LARGEST_R_SEED = 2**31 - 1


class Sampler(Protocol):
    def without_replacement(self, n: int, size: int) -> Ints:
        """R's `sample(n, size)`, counted from 0."""

    def with_replacement(self, n: int, size: int) -> Ints:
        """R's `sample.int(n, size, TRUE)`, counted from 0."""


@dataclass(frozen=True)
class Streams:
    """The streams of one seed. Each purpose has its own, so that one draw never shifts another."""

    seed: int
    rng: Literal["fast", "r"] = "fast"

    def sampler(self, purpose: str) -> Sampler:
        return RSampler(self.seed) if self.rng == "r" else _NumpySampler(self.generator(purpose))

    def generator(self, purpose: str, *counters: int) -> np.random.Generator:
        """A NumPy stream, for draws that R has no counterpart to."""
        key = (zlib.crc32(purpose.encode()), *counters)
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))


@dataclass(frozen=True)
class _NumpySampler:
    generator: np.random.Generator

    def without_replacement(self, n: int, size: int) -> Ints:
        return self.generator.permutation(n)[:size]

    def with_replacement(self, n: int, size: int) -> Ints:
        return self.generator.integers(n, size=size)


class RSampler:
    """R's default since 3.6: Mersenne-Twister, with indices drawn by rejection from 16-bit pieces."""

    def __init__(self, seed: int) -> None:
        if seed > _LARGEST_R_SEED:
            raise BootfoldError(f"seed is {seed}, but R's seeds end at {_LARGEST_R_SEED}. Use less, or drop rng: r.")
        words = []
        for _ in range(50 + 625):
            seed = (69069 * seed + 1) & 0xFFFFFFFF
            words.append(seed)
        self._twister = np.random.MT19937(0)
        self._twister.state = {
            "bit_generator": "MT19937",
            "state": {"key": np.array(words[51:], np.uint32), "pos": 624},
        }

    def _attempts(self, n: int, count: int) -> Ints:
        """Values below the first power of two that is at least n."""
        bits = (n - 1).bit_length()
        pieces = self._twister.random_raw((count, bits // 16 + 1)).view(np.int64)
        pieces >>= 16
        values = pieces[:, 0]
        for piece in pieces.T[1:]:
            values = values << 16 | piece
        return values & ((1 << bits) - 1)

    def with_replacement(self, n: int, size: int) -> Ints:
        drawn = np.empty(size, np.int64)
        filled = 0
        while filled < size:
            # Never more attempts than are still needed, so the stream stops exactly where R's does.
            attempts = self._attempts(n, min(size - filled, 1 << 16))
            accepted = attempts.compress(attempts < n)
            drawn[filled : filled + len(accepted)] = accepted
            filled += len(accepted)
        return drawn

    def without_replacement(self, n: int, size: int) -> Ints:
        if n > 10**7 and size <= n / 2:
            return self._by_discarding_repeats(n, size)
        remaining = list(range(n))
        drawn: list[int] = []
        while len(drawn) < size:
            left = len(remaining)
            until_fewer_bits = left - (1 << (left - 1).bit_length() >> 1)
            for attempt in self._attempts(left, min(size - len(drawn), until_fewer_bits)).tolist():
                if attempt < len(remaining):
                    drawn.append(remaining[attempt])
                    remaining[attempt] = remaining[-1]
                    remaining.pop()
        return np.array(drawn, np.int64)

    def _by_discarding_repeats(self, n: int, size: int) -> Ints:
        """R switches to this for a small share of more than ten million."""
        drawn: dict[int, None] = {}
        while len(drawn) < size:
            drawn.update(dict.fromkeys(self.with_replacement(n, size - len(drawn)).tolist()))
        return np.array(list(drawn), np.int64)
