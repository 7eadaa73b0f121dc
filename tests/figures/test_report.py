import base64
import re
from html.parser import HTMLParser
from types import SimpleNamespace

import pandas as pd
import pytest
from figures.constructed import Constructed

from mimicdp.config.analyses import ANALYSES
from mimicdp.config.settings import Settings
from mimicdp.evaluation.catalogue import GROUPS, experiment_group
from mimicdp.evaluation.tables import write_tables
from mimicdp.privacy.statement import NOT_COVERED_IN_RESEARCH
from mimicdp.report.figures.catalogue import figures_to_draw
from mimicdp.report.page import write_report

# As much of a PNG as the report reads: the header of an image 680 pixels wide.
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + (680).to_bytes(4)
MARKUP = '<script>alert("x")</script>'


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.source, self.tags, self.text = source, [], ""
        self.feed(source)
        self.text = " ".join(self.text.split())
        self.by_id = {tag["id"]: tag for tag in self.tags if "id" in tag}

    def handle_starttag(self, tag, attrs):
        self.tags.append({"tag": tag, **dict(attrs)})

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def report(tmp_path):
    def report(tables, figures=("depth",), warnings=(), **config):
        (tables.write(tmp_path) / "figures").mkdir(exist_ok=True)
        mine = {name: {"values": [{"name": "a"}]} for name in figures if name not in ANALYSES}
        settings = Settings(run=figures, experiments=mine, **config)
        for name in figures_to_draw(settings):
            (tmp_path / "figures" / f"{name}.png").write_bytes(PNG)
        write_report(tmp_path, settings, warnings)
        return Page((tmp_path / "report.html").read_text(encoding="utf-8"))

    return report


def test_sections_and_their_content(report):
    page = report(Constructed(), ["depth", "gradient_norms", "my_own"], delta=1e-5)
    sections = [tag["id"] for tag in page.tags if tag["tag"] == "h2"]
    assert sections[:2] == ["summary", "contents"]
    listed = page.source[page.source.index('id="contents"') : page.source.index('id="claims"')]
    assert all(f'href="#{id}"' in listed for id in [*sections[2:], "figure-my_own"])
    expected = ["Little noise is worse.", "+0.0100 to +0.0300", "Thesis figure 5.9", "My own."]
    expected += [
        "Test macro AUC-ROC",
        "delta: 1.0e-05",
        "2.13.0",
        "Add the experiment.",
        *NOT_COVERED_IN_RESEARCH,
    ]
    assert [each for each in expected if each not in page.text] == []
    assert re.search(r"Gradient norms\. [^·]* not covered by the privacy guarantee", page.text)
    assert "Batches grow" not in page.text and "slope of the batch" not in page.text  # not run
    assert not any("banner" in tag.get("class", "") for tag in page.tags)


def test_it_needs_nothing_outside_itself(report):
    page = report(Constructed())
    sources = [tag["src"] for tag in page.tags if "src" in tag]
    assert {*sources} == {"data:image/png;base64," + base64.b64encode(PNG).decode()}
    assert {tag["href"] for tag in page.tags if "href" in tag} <= {f"#{id}" for id in page.by_id}
    assert not re.search(r"https?:|url\(|@import|<script|<link", page.source)


def test_text_is_escaped_wherever_it_comes_from(report):
    tables = Constructed(labels=(MARKUP, "Shock"))
    tables.info["label"] = tables.info["data"]["name"] = MARKUP
    tables.info["data"]["warnings"] = [MARKUP]
    tables.tables["claims"]["condition"] = MARKUP
    page = report(tables, data_dir=MARKUP)
    assert "<script" not in page.source
    assert f"Data warning. {MARKUP}" in page.text and f"We used {MARKUP}" in page.text


def test_banners(report):
    tables = Constructed()
    tables.info |= {"partial": True, "select_on": "test"}
    tables.info["data"] |= {"synthetic": True, "warnings": ["Delta is large."]}
    studies = tables.tables["studies"]
    studies.loc[0, ["still_rising", "under_tuned"]] = (
        "epochs high; width low",
        "2 trials are too few",
    )
    assert "Result warning" not in report(tables).text  # one study in ninety may be chance
    studies.loc[1:29, ["still_rising", "under_tuned"]] = "epochs high", "2 trials are too few"
    text = report(tables.fail("value == '6'", "diverged")).text
    expected = ["Synthetic data.", "Partial results.", "selected on the test split"]
    expected += ["Delta is large.", "epochs high in 30; width low in 1", "Read the 4 warnings"]
    expected += ["are under-tuned", "noise_multiplier at 1, epsilon 1: 2 trials are too few"]
    expected += ["every training diverged (depth at 6, epsilon 1; depth at 6, epsilon 9). Lower"]
    assert [each for each in expected if each not in text] == []


def test_long_tables_are_collapsed_and_capped_and_empty_ones_omitted(report):
    tables = Constructed()
    tables.tables["trials"] = pd.DataFrame({"study": [f"study-{n}-" for n in range(1500)]})
    tables.tables["dropped_values"] = pd.DataFrame()
    page = report(tables)
    assert "open" in page.by_id["table-privacy_utility"]
    assert "open" not in page.by_id["table-trials"]
    assert "The first 200 of 1,500 rows. All are in tables/trials.csv" in page.text
    assert "study-199-" in page.text and "study-200-" not in page.text
    assert "table-dropped_values" not in page.by_id
    assert "table-audit" not in page.by_id  # left from a run that listed the audit


def test_a_run_without_results(report):
    tables = Constructed()
    tables.tables = {}
    assert "No model was compared." in report(tables, figures=()).text


def test_a_reward_search_alone_shows_no_unused_epsilons_or_claims(report):
    tables = Constructed()
    assert "ε = 1 and 9 " in report(tables).text
    for name in ("studies", "privacy_utility", "subgroups"):
        tables.tables[name] = tables.tables[name].head(0)
    tables.tables["claims"]["verdict"] = "not run"
    text = report(tables).text
    assert "ε = " not in text and "Claim" not in text and "thesis's claims" not in text


def test_the_summary_answers_from_the_tables(report):
    tables = Constructed()
    studies = tables.tables["studies"]
    studies.loc[(studies.experiment == "depth") & (studies.value == "1"), "test_auc"] -= 0.1
    summary = report(tables).text.split("Methods, ready to paste")[0]
    expected = [
        "Ward 7 has 3,000 training, 600 validation and 500 test rows.",
        "15.0% are positive",
        "Without privacy, the best model (Logistic regression) has a test macro AUC-ROC of 0.800",
        "At ε = 1, the best model (MLP with layer norm) has a test macro AUC-ROC of 0.746 (0.736 "
        "to 0.756). Against the same kind of model without privacy, privacy "
        "costs 0.044 (0.034 to 0.054). Against the best non-private model of any kind (Logistic "
        "regression), it is 0.054 (0.044 to 0.064) behind.",
        "mean risk from 4.0% to 12.0%",
        # Depth 2 has the best test score, but 6 is best on validation.
        "most Depth: a value of 6 beat a value of 1 by 0.100 at ε = ",
        "“Sex: female”: 0.084 (0.074 to 0.094), against 0.054 for everyone",
        "For 1 group the loss exceeds everyone's",
    ]
    assert [each for each in expected if each not in summary] == []


@pytest.mark.parametrize(
    ("loss", "reach", "said"),
    [
        (0.004, 0.05, "we cannot tell what privacy costs: the loss is 0.004"),
        (0.001, 0.002, "privacy costs little or nothing: 0.001"),
        (-0.02, 0.01, "it is 0.020 (0.010 to 0.030) ahead"),
    ],
)
def test_a_cost_is_claimed_only_where_its_interval_shows_one(report, loss, reach, said):
    tables, columns = Constructed(epsilons=(1,)), ["loss", "low", "high"]
    values = loss, loss - reach, loss + reach
    tables.tables["privacy_utility"][[f"same_model_{name}" for name in columns]] = values
    text = report(tables).text
    assert said in text and "privacy costs 0" not in text


@pytest.mark.parametrize("is_on", [False, True])
def test_advice_names_no_setting_that_is_on_already(report, is_on):
    tables = Constructed().fail("experiment == 'width'")
    tables.tables["studies"]["under_tuned"] = "2 trials are too few"
    defaults = {"noise_multiplier": "calibrated"} if is_on else {}
    text = report(tables, warm_start=is_on, defaults=defaults).text
    assert ["set warm_start" in text, "set it to calibrated" in text] == [not is_on] * 2


def test_the_release_recipe_is_reported_beside_the_best_model(report):
    tables = Constructed(epsilons=(1,))
    rows = tables.tables["privacy_utility"]
    released = rows.query("model == 'mlp_eps1'").assign(selection_rank=None, same_model=None)
    tables.tables["privacy_utility"] = pd.concat([rows, released.assign(model="released", auc=0.7)])
    text = report(tables).text
    assert "At ε = 1, the recipe of mimicdp release has a test macro AUC-ROC of 0.700" in text
    assert "At ε = 1, the best model" in text and "We also ran the recipe" in text


def test_a_baseline_that_could_not_be_recalibrated_is_named(report):
    tables = Constructed()
    assert "its risks are raw" not in report(tables).text
    metrics = tables.tables["metrics"]
    metrics.loc[metrics.model == "logistic_regression", "calibrated"] = False
    assert "delete analyses/logistic_regression-*" in report(tables).text


def test_the_methods_cite_what_this_run_used_and_list_all_that_they_cite(report):
    tables = Constructed()
    run = ["depth", "logistic_regression"]
    text = report(tables, run, source="physionet2012", privacy_unit="patient").text
    paragraph, references = text.split("We used ")[1].split("(Mölder et al., 2021).")
    assert "one training patient" in paragraph and "Mironov, 2017" in paragraph
    assert "perceptrons (2 hidden layers of 13 to 23 units, ReLU or tempered sigmoid" in paragraph
    assert "logistic regression (L1 penalty, C = 0.1, the best of 2 on validation)" in paragraph
    assert "Doroshenko" not in text and "Johnson" not in text
    cited = set(re.findall(r"(\w+)(?: et al\.)?, (\d{4})", paragraph))
    assert ("Silva", "2012") in cited
    assert all(re.search(rf"{author} \w+\b.{{20,220}}{year}", references) for author, year in cited)
    tables.tables["studies"]["accountant"] = "prv"
    assert "pilot search" not in text and "selected by AUC-ROC" in text
    text = report(tables, warm_start=True, select_metric="brier").text
    assert all(each in text for each in ("Doroshenko V", "pilot search", "selected by Brier"))


def test_each_warning_is_in_the_report_and_is_logged_once(report, caplog, monkeypatch, tmp_path):
    tables = Constructed().fail("experiment == 'width'")
    metrics = tables.tables["metrics"]
    metrics.loc[metrics.metric == "mean_risk", ["value", "low", "high"]] = 0.025, 0.02, 0.03
    monkeypatch.setattr("mimicdp.evaluation.tables.resolve_name", lambda _: lambda *_: built)
    built = {name: tables.tables[name] for name in ("studies", "metrics")}
    results = SimpleNamespace(overview=SimpleNamespace(label=""), settings=Settings(run=[]))
    for group in (*GROUPS.values(), experiment_group("width")):
        write_tables(group, results, tmp_path / "built")
    text = report(tables, warnings=["Delta is large."]).text
    infeasible, miscalibrated = caplog.messages
    assert "epsilon allowed no step" in infeasible and "2.5% on average" in miscalibrated
    assert infeasible in text and miscalibrated in text and "Config warning. Delta is" in text


def test_a_run_in_which_no_private_study_found_a_model(report):
    tables = Constructed().fail("epsilon < 100")
    for name in ("privacy_utility", "subgroups"):
        tables.tables[name] = tables.tables[name].query("not epsilon < 100")
    text = report(tables).text
    assert "Without privacy, the best" in text and "epsilon allowed no step" in text
    assert not any(each in text for each in ("At ε =", "mattered most", "Abadi"))
