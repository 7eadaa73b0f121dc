"""Secret samples and noise for DP-SGD in a release.

They come from AES-256 in counter mode. Its key is drawn from the system, and is never stored.
"""

import math
import secrets

import numpy as np
import torch
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from torch import Tensor

STEPS_PER_DEVIATION = 64  # of the grid on which noisy values lie
TAIL = 2.0**-20  # the chance of a normal value that is drawn again with finer resolution


class SecretRandomness:
    def __init__(self) -> None:
        self._cipher = Cipher(
            algorithms.AES(secrets.token_bytes(32)), modes.CTR(bytes(16))
        ).encryptor()

    def _words(self, count: int, kind: type) -> np.ndarray:
        size = count * np.dtype(kind).itemsize
        stream = np.empty(size + 15, np.uint8)  # the library asks for a block to spare
        self._cipher.update_into(bytes(size), stream.data)
        return stream[:size].view(kind)

    def coins(self, count: int, chance: float) -> np.ndarray:
        """Independent booleans. Their chance is rounded down to a multiple of 2**-32."""
        return self._words(count, np.uint32) < math.floor(chance * 2**32)

    def _uniform(self, count: int) -> Tensor:
        """The midpoints of 2**53 equal steps from -1 to 1."""
        whole = torch.from_numpy(self._words(count, np.int64)).bitwise_right_shift_(11)
        return whole.double().add_(0.5).mul_(2.0**-52)

    def normal(self, count: int, deviation: float = 1.0) -> Tensor:
        """Normal values in 64 bits, which are dense out to 9.5 deviations."""
        uniform = self._uniform(count)
        if max(-uniform.min(), uniform.max()) <= 1 - TAIL:
            return uniform.erfinv_().mul_(math.sqrt(2) * deviation)
        far = uniform.abs() > 1 - TAIL
        values = uniform.erfinv_().mul_(math.sqrt(2))
        beyond = torch.special.ndtri(self._uniform(int(far.sum())).abs_() * (TAIL / 2))
        values[far] = beyond.copysign(values[far])
        return values.mul_(deviation)

    def noisy(self, values: Tensor, deviation: float) -> Tensor:
        """The values plus Gaussian noise, rounded to a grid that depends on the deviation alone.

        Floating-point noise reaches only some numbers, and which ones can give away what it was
        added to (Mironov, 2012). Every point of this coarse grid is reached from any value nearby.
        Rounding a noisy value costs no privacy.
        """
        step = deviation / STEPS_PER_DEVIATION
        noise = self.normal(values.numel(), STEPS_PER_DEVIATION).view(values.shape)
        return noise.add_(values.double(), alpha=1 / step).round_().mul_(step)
