import numpy as np
import pytest

from mimicdp.privacy.ledger import Ledger
from mimicdp.privacy.sums import ALLOWANCE


@pytest.fixture
def seeded_noise(monkeypatch):
    """Seeded noise of the scale that the ledger records, so that accuracy can be tested quickly."""
    generator = np.random.default_rng(0)

    def draw(self, mechanism, total):
        return total.values + generator.normal(
            0, self.entries[-1].noise * ALLOWANCE, total.values.shape
        )

    monkeypatch.setattr(Ledger, "_draw", draw)
