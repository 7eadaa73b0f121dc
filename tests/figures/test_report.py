import base64
import re
from html.parser import HTMLParser

import pandas as pd
import pytest
from figures.constructed import Constructed

from mimicdp.config.settings import Settings
from mimicdp.figures.catalogue import figures_to_draw
from mimicdp.privacy.statement import NOT_COVERED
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
    def report(tables, figures=("depth",), **config):
        (tables.write(tmp_path) / "figures").mkdir(exist_ok=True)
        mine = {name: {"values": [{"name": "a"}]} for name in figures if name != "gradient_norms"}
        settings = Settings(run=figures, experiments=mine, **config)
        for name in figures_to_draw(settings):
            (tmp_path / "figures" / f"{name}.png").write_bytes(PNG)
        write_report(tmp_path, settings)
        return Page((tmp_path / "report.html").read_text(encoding="utf-8"))

    return report


def test_sections_and_their_content(report):
    page = report(Constructed(), ["depth", "gradient_norms", "my_own"], delta=1e-5)
    sections = [tag["id"] for tag in page.tags if tag["tag"] == "h2"]
    assert sections == ["claims", "privacy", "figures", "tables", "config", "versions"]
    expected = ["Little noise is worse.", "+0.0100 to +0.0300", "Thesis figure 5.9", "My own."]
    expected += ["Test macro AUC-ROC", "delta: 1.0e-05", "2.13.0", *NOT_COVERED]
    assert [each for each in expected if each not in page.text] == []
    assert re.search(r"Gradient norms\. [^·]* not covered by the privacy guarantee", page.text)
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
    assert page.text.count(MARKUP) == 15  # title, bar, heading, warning, 2 claims, 8 models, config


def test_banners(report):
    tables = Constructed()
    tables.info |= {"partial": True, "select_on": "test"}
    tables.info["data"] |= {"synthetic": True, "warnings": ["Delta is large."]}
    tables.tables["studies"].loc[:1, "at_edge"] = ["epochs high", "epochs high; width low"]
    text = report(tables).text
    expected = ["Synthetic data.", "Partial results.", "selected on the test split"]
    expected += ["Delta is large.", "In 2 of", "epochs high (2), width low (1)."]
    assert [each for each in expected if each not in text] == []


def test_long_tables_are_collapsed_and_capped_and_empty_ones_omitted(report):
    tables = Constructed()
    tables.tables["trials"] = pd.DataFrame({"study": [f"study-{n}-" for n in range(1500)]})
    page = report(tables)
    assert "open" in page.by_id["table-audit"] and "open" not in page.by_id["table-trials"]
    assert "The first 200 of 1,500 rows. All are in tables/trials.csv" in page.text
    assert "study-199-" in page.text and "study-200-" not in page.text
    assert "table-split_stability" not in page.by_id


def test_a_run_without_results(report):
    tables = Constructed()
    tables.tables = {}
    assert "No claim was tested." in report(tables, figures=()).text


def test_a_reward_search_alone_shows_no_unused_epsilons_or_claims(report):
    tables = Constructed()
    assert "ε = 1, 9 " in report(tables).text
    tables.tables["studies"] = tables.tables["studies"].head(0)
    tables.tables["claims"]["verdict"] = "not run"
    text = report(tables).text
    assert "ε = " not in text and "No claim was tested." in text
