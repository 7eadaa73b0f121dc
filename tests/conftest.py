import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """The folder of open reference data and the benchmark's outputs for it."""
    if not os.environ.get("MIMICDP_REFERENCE_DATA"):
        pytest.skip("MIMICDP_REFERENCE_DATA is unset; see docs/architecture.md")
    return Path(os.environ["MIMICDP_REFERENCE_DATA"]).resolve()
