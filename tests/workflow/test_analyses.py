import numpy as np
import pytest
import torch
from helpers import examples, write_dataset
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from mimicdp.config import analyses
from mimicdp.config.analyses import AnalysisTask, GradientNorms
from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.core.files import read_json
from mimicdp.search.analyses import gradient_boosting, gradient_norms, logistic_regression
from mimicdp.search.analyses.job import AnalysisJob
from mimicdp.training.model import build_model


@pytest.mark.parametrize("private", [True, False])
def test_gradient_norms_are_per_stay_over_the_whole_model_before_clipping(private):
    data, settings = (
        examples(),
        {"batch_size": "full", "clipping_bound": 0.001, "noise_multiplier": 5},
    )
    task = AnalysisTask("gradient_norms", GradientNorms(settings=settings), "", delta=1e-5)
    (norms,) = gradient_norms.norms_by_step(task, data, private=private)
    model = build_model(Hyperparameters(), data.shape, seed=0, private=False).to(data.x)
    expected = []
    for x, y in zip(data.x, data.y, strict=True):
        loss = torch.nn.functional.binary_cross_entropy_with_logits(model(x), y)
        gradient = torch.nn.utils.parameters_to_vector(
            torch.autograd.grad(loss, model.parameters())
        )
        expected.append(float(gradient.norm()))
    assert norms == pytest.approx(expected)


def test_logistic_regression_takes_the_c_that_is_best_on_validation(finished):
    data = read_json(finished.results / "data/dataset.json")["id"]
    options = analyses.LogisticRegression.model_construct(C=(1e-4, 0.1, 1e-3))
    job = AnalysisJob(AnalysisTask("logistic_regression", options, data), finished.results)
    tables, dataset = logistic_regression.run(job), job.dataset
    assert tables["logistic_regression"].chosen.tolist() == [False, True, False]
    peer = LogisticRegression(C=0.1, l1_ratio=1, solver="saga", random_state=0)
    expected = [
        peer.fit(dataset.x("train"), y).decision_function(dataset.x("test"))
        for y in dataset.y("train").T
    ]
    ours = roc_auc_score(dataset.y("test"), tables["logistic_predictions"])
    assert ours == pytest.approx(roc_auc_score(dataset.y("test"), np.array(expected).T), abs=0.01)


@pytest.mark.parametrize(
    ("module", "options", "table"),
    [
        (gradient_boosting, analyses.GradientBoosting(trees=40), "boosting_predictions"),
        (
            logistic_regression,
            analyses.LogisticRegression(penalty="l2", solver="lbfgs", feature_limit=1),
            "logistic_predictions",
        ),
    ],
)
def test_a_baseline_leaves_out_unknown_labels(tmp_path, module, options, table):
    job = AnalysisJob(AnalysisTask("", options, write_dataset(tmp_path / "data")), tmp_path)
    labels, train = job.dataset.labels, job.dataset.rows("train")
    prevalence = labels[train, 0].mean()
    labels[train[::2], 0] = np.nan
    risks = module.run(job)[table].to_numpy()
    assert roc_auc_score(job.dataset.y("test"), risks) > 0.7
    assert risks[:, 0].mean() == pytest.approx(prevalence, abs=0.1)
