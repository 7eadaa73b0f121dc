import numpy as np
import pytest
from opacus.accountants.analysis.rdp import compute_rdp

from mimicdp.privacy.tuning import step_divergences


@pytest.mark.parametrize("order", [1.1, 2, 5.7, 63])
def test_the_quadrature_gives_opacuss_divergences(order):
    generator = np.random.default_rng(0)
    rates = np.append(10 ** generator.uniform(-3, 0, 30), 1)
    noises = np.append(10 ** generator.uniform(-0.9, 1.5, 30), 2)
    for rate, noise in zip(rates, noises, strict=True):
        (expected,) = compute_rdp(q=rate, noise_multiplier=noise, steps=1, orders=[order])
        (found,) = step_divergences(np.array([rate]), np.array([noise]), order)
        assert found == pytest.approx(expected, rel=1e-6, abs=1e-11)
