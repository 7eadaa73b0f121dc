import numpy as np
import pandas as pd
import pytest

from mimicdp.core.errors import InputError
from mimicdp.data.predictions import read_predictions

STAYS = [f"{number}_episode1_timeseries.csv" for number in (901, 902, 903)]
LABELS = np.array([[0, 1], [1, 1], [0, 0]])
SCORES = np.array([[0.125, 0.9], [0.7, 1 / 3], [1e-7, 0.2]])
FILE = pd.DataFrame({"stay": STAYS, "period_length": 30.5})
FILE[["pred_1", "pred_2"]], FILE[["label_1", "label_2"]] = SCORES, LABELS


@pytest.mark.parametrize("form", [{}, {"sep": ";", "decimal": ",", "encoding": "utf-16"}])
def test_rows_are_matched_by_name(tmp_path, form):
    FILE.iloc[[1, 2, 0], ::-1].to_csv(tmp_path / "p.csv", index=False, **form)
    np.testing.assert_array_equal(read_predictions(tmp_path / "p.csv", STAYS, LABELS), SCORES)


def test_mortality_format(tmp_path):
    table = FILE[["stay", "pred_1", "label_1"]]
    table.to_csv(tmp_path / "p.csv", index=False, header=["stay", "prediction", "y_true"])
    found = read_predictions(tmp_path / "p.csv", STAYS, LABELS[:, :1])
    np.testing.assert_array_equal(found, SCORES[:, :1])


def test_a_label_that_is_unknown_here_is_not_compared(tmp_path):
    FILE.assign(label_2=[None, 1, 0]).to_csv(tmp_path / "p.csv", index=False)
    with pytest.raises(InputError, match="data row 1, disagrees"):
        read_predictions(tmp_path / "p.csv", STAYS, LABELS)
    labels = np.array([[0, np.nan], [1, np.nan], [0, 0]])
    np.testing.assert_array_equal(read_predictions(tmp_path / "p.csv", STAYS, labels), SCORES)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (FILE[:2], "missing 1 of the 3"),
        (FILE.iloc[[0, 1, 2, 2]], "duplicate"),
        (pd.concat([FILE, FILE[:1].assign(stay="other")]), "row 4, is not a test stay"),
        (FILE.assign(pred_3=0.5), "3 labels, and this data has 2"),
        (FILE.assign(pred_2=np.nan), "finite"),
        (FILE.assign(pred_2=np.inf), "infinite"),
        (FILE.assign(label_2=1), "'label_2', data row 3, disagrees"),
    ],
)
def test_refusals(tmp_path, table, cause):
    table.to_csv(tmp_path / "p.csv", index=False)
    with pytest.raises(InputError, match=cause) as caught:
        read_predictions(tmp_path / "p.csv", STAYS, LABELS)
    assert "episode" not in str(caught.value)
