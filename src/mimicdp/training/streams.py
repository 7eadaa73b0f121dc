"""Where a training's samples and noise come from."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np


def sampler_and_noise_seed(seed: int, stream: int) -> tuple[np.random.Generator, int]:
    sampler = np.random.default_rng([seed, stream])
    return sampler, int(sampler.integers(2**62))


@lru_cache(maxsize=2**17)
def _noise_state(seed: int, stream: int) -> int:
    return sampler_and_noise_seed(seed, stream)[1] % 2**32


def unshared_stream(streams: Sequence[int], seeds: Sequence[int]) -> int:
    """The last of a study's streams, moved on if it would repeat an earlier training's noise.

    torch's CPU generator keeps 32 bits of its seed, so that happens once in some 5,000 studies.
    """
    taken: set[int] = set()
    for stream in streams:
        while len(states := {_noise_state(seed, stream) for seed in seeds} - taken) < len({*seeds}):
            stream += 1
        taken |= states
    return stream
