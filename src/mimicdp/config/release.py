"""The keys of `mimicdp release`."""

from pydantic import Field

from mimicdp.config.base import Section
from mimicdp.config.fields import Cells, Text


class ReleaseSettings(Section):
    # Column -> its categories. Those of the other categorical columns are selected privately.
    categories: dict[Text, Cells] = {}
    # The share of patients held out for the test score, where the data declares no test split.
    test_share: float = Field(default=0.15, ge=0, le=0.5)
