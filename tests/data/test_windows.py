import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mimicdp.data.windows import Summary

readings = st.lists(
    st.tuples(st.integers(0, 2), st.integers(0, 1), st.integers(0, 300), st.integers(-5, 400)),
    min_size=1,
    max_size=60,
)


def summarised(rows):
    table = pd.DataFrame(rows, columns=["stay", "variable", "minute", "tenths"])
    table = table.sort_values("minute").eval("hours = minute / 60").eval("value = tenths / 10")
    summary = Summary(3, ["a", "b"])
    summary.add(*(table[name].to_numpy() for name in ("stay", "variable", "hours", "value")))
    return table, summary


@given(readings)
def test_statistics_equal_numpy_and_scipy_on_exact_windows(rows):
    table, summary = summarised(rows)
    expected = np.full((3, 2, 7, 6), np.nan)
    for (stay, variable), group in table.groupby(["stay", "variable"]):
        since, span = 100 * (group["minute"] - group["minute"].min()), np.ptp(group["minute"])
        windows = [since <= p * span for p in (100, 10, 25, 50)]
        windows += [since >= (100 - p) * span for p in (10, 25, 50)]
        for index, inside in enumerate(windows):
            x = group["value"][inside].to_numpy()
            skew = stats.skew(x) if np.ptp(x) else 0
            expected[stay, variable, index] = x.min(), x.max(), x.mean(), x.std(), skew, len(x)
    np.testing.assert_allclose(summary.features, expected.reshape(3, -1), rtol=1e-6, atol=1e-9)


@given(readings)
def test_series_holds_the_last_value_of_each_hour(rows):
    table, summary = summarised(rows)
    last = table.groupby(["stay", table["minute"] // 60, "variable"])["value"].last()
    expected = last.unstack().reindex(columns=[0, 1])
    series = summary.series()
    assert list(zip(series.stay, series.hour, strict=True)) == list(expected.index)
    np.testing.assert_array_equal(series.values, expected.to_numpy(np.float32))
