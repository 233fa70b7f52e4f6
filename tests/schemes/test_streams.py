"""R 4.2's draws after set.seed."""

import numpy as np
import pytest

from bootfold.schemes.streams import RSampler, Streams


@pytest.mark.parametrize(
    ("seed", "n", "in_r"),
    [
        (42, 10, [1, 5, 10, 8, 2, 4, 6, 9, 7, 3]),
        (7, 100_000, [91603, 4572, 51906, 63706]),
        (1, 20_000_000, [10938497, 17633234, 12201267]),
    ],
)
def test_sample(seed, n, in_r):
    assert list(RSampler(seed).without_replacement(n, len(in_r)) + 1) == in_r


def test_sample_with_replacement_continues_across_calls():
    sampler = RSampler(3)
    drawn = np.concatenate([sampler.with_replacement(70_000, 2), sampler.with_replacement(70_000, 3)])
    assert list(drawn + 1) == [52922, 41352, 36520, 66541, 6120]


def test_each_purpose_and_seed_has_its_own_stream():
    draws = {Streams(seed).generator(purpose).random() for seed in (0, 1, 2**70) for purpose in ("folds", "sample")}
    assert len(draws) == 6
