"""Every panel, drawn without a browser for ordinary and awkward views."""

import json
import re
from types import SimpleNamespace

import pandas as pd
import plotly.graph_objects as go
import pytest
from dash import html
from plotly.io.json import to_json_plotly

from components import numbers
from components.static import packed
from components.theme import BETTER, WORSE
from core.atlas.store import Store
from core.errors import AnalysisError
from core.queries import set_scores, sets
from core.queries.curves import CurveOptions
from core.queries.fetching import computed
from core.queries.genes import gene_profile
from core.queries.makeup import covariate_summary
from core.queries.pooled import pool
from core.queries.search import find_set, only_match, search
from core.recipes.predictions import choose_splits
from core.recipes.recipe import Recipe
from pages.frame.routing import PANELS, locate, panel_view
from precompute.ingest.importer import import_folder
from tests.simulate import PLANTED_SET, write_cohort


@pytest.fixture(autouse=True)
def without_a_worker(monkeypatch):
    monkeypatch.setattr(Recipe, "get_or_queue", Recipe.get)


def draw(store, name, subject, **params):
    return PANELS[name].body(panel_view(store, PANELS[name], subject, params))


def words_of(body):
    return to_json_plotly([body.lead, body.aside, body.below, body.exhibit and body.exhibit.methods_with_sources])


@pytest.mark.parametrize(
    ("path", "params"),
    [
        ("/", {"q": "hypoxia"}),
        ("/gene/MKI67", {}),
        ("/gene/MKI67", {"cutoff": "quartiles", "adjust": "age,stage", "subgroup": "stage:IV", "unit": "days"}),
        ("/gene/MAGEA4", {}),
        ("/gene/KRAS", {"layer": "mutations", "adjust": "sex"}),
        ("/gene/BRAF", {"layer": "mutations"}),
        ("/gene/OR4F5", {"layer": "protein"}),
        ("/gene/TP53", {"endpoint": "DFI", "sets_page": "999", "sets_sort": "-genes"}),
        ("/gene/TP53", {"endpoint": "DSS", "cutoff": "value", "sets_find": "[("}),
        ("/cancer/LAB", {"layer": "mutations", "by": "sex", "model": "clinical+expression"}),
        ("/cancer/PANEL", {"endpoint": "DFI", "by": "everyone"}),
        ("/cancer/LAB", {"genes": "KRAS, OR4F5", "track": "sex", "hypermutated": "out", "classes": "96"}),
        ("/actionable", {"drug": "imatinib"}),
        ("/actionable", {"panel": "2014", "count": "any", "rows": "100", "pathway": "Wnt", "enrol": "1"}),
        ("/actionable", {"count": "therapy", "hypermutated": "out", "basket": "ROS1", "table_find": "melanoma"}),
        ("/actionable/TP53", {"compare": "hotspot", "mirror": "PANEL", "adjust": "age"}),
        ("/actionable/KRAS", {"variant": "G12D", "endpoint": "PFI"}),
        ("/actionable/BRAF", {"variant": "amplification", "cohort": "LAB"}),
        ("/actionable/EPHA3", {"compare": "pair", "partner": "TP53", "endpoint": "DSS"}),
        ("/actionable/OR4F5", {"compare": "truncating"}),
        (f"/gene-set/{PLANTED_SET}", {}),
        ("/gene-set/MT", {"cohort": "PANEL"}),
        ("/gene-set/P53_DN.V1_UP", {"score": "cges", "subgroup": "TP53:mutated", "cutoff": "tertiles"}),
        ("/signature/Mine=mki67,ESR1:-1,her2:0.5,nonsense", {"endpoint": "PFI", "adjust": "age"}),
        ("/signature/Mine=MKI67,MAGEA4", {"cohort": "THIRD", "endpoint": "DFI"}),
        ("/gene-sets", {"modules": "specific", "least": "1", "edit": "Mine=MKI67,ESR1:-1"}),
    ],
)
def test_each_panel_gives_a_valid_figure_or_words(lab_store, path, params):
    choose_splits(lab_store.cohort("LAB"), 10)
    page, subject = locate(path)
    for panel, tab in [(one, tab) for one in page.panels for tab in one.tabs or [None]]:
        view = panel_view(lab_store, panel, subject, {**params, panel.params[0]: tab} if tab else params)
        try:
            body = panel.body(view)
        except AnalysisError as error:
            assert len(str(error).split()) > 3
            continue
        assert not re.search(r"\b(nan|inf|<NA>)\b", words_of(body)), panel.name
        assert not panel.controls or isinstance(panel.controls(view), list)
        if body.exhibit:
            go.Figure(body.exhibit.figure)
            json.dumps(body.exhibit.figure, allow_nan=False, default=float)
            assert len(body.numbers)


@pytest.mark.parametrize(("gene", "colours"), [("MKI67", [BETTER, WORSE]), ("ESR1", [WORSE, BETTER])])
def test_the_worse_group_always_has_the_same_colour(lab_store, gene, colours):
    traces = draw(lab_store, "gene-curves", gene, cohort="LAB").exhibit.figure["data"]
    assert [trace["line"]["color"] for trace in traces if trace["mode"] == "lines"] == colours


def test_the_risk_table_counts_everyone_still_followed(lab_store):
    body = draw(lab_store, "gene-curves", "TP53", cohort="LAB", layer="mutations", unit="days")
    cells = [label for label in body.exhibit.figure["layout"]["annotations"] if label["xref"] == "x"]
    days = {group: rows["days"] for group, rows in body.numbers.groupby("group")}
    ticks = body.exhibit.figure["layout"]["xaxis"]["tickvals"]
    assert [int(cell["text"]) for cell in cells] == [
        (days[g] >= tick).sum() for g in ("Wild type", "Mutated") for tick in ticks
    ]
    assert "20 patients, left out of both groups" in words_of(body)


def test_set_curves_show_the_stored_numbers(lab_store):
    cohort, chosen = lab_store.cohort("LAB"), find_set(lab_store, PLANTED_SET)
    curves, row = set_scores.composite_curves(set_scores.Scored(cohort, chosen, "cges", "OS", computed), CurveOptions())
    effect = curves.comparison.effect
    assert [effect.hr, effect.ci_low, effect.ci_high] == pytest.approx(
        [row["hr"], row["ci_low"], row["ci_high"]], rel=1e-9
    )
    for method, curves_of in (("mps", set_scores.module_curves), ("signature", set_scores.signature_curves)):
        effect = curves_of(set_scores.Scored(cohort, chosen, method, "OS", computed), CurveOptions()).continuous
        row = sets.set_table(cohort, method, computed).iloc[chosen.number]
        assert [effect.hr, effect.p] == pytest.approx([row["hr"], row["p"]], rel=1e-9, abs=0)
        assert row["prognostic"]


def test_pooling_counts_no_patient_twice_and_uses_groups_without_events(store, lab_folder, tmp_path):
    folders = [
        lab_folder,
        *(write_cohort(tmp_path / site, seed=n, n_genes=20, site=site) for n, site in enumerate(("BB", "CC"), 1)),
    ]
    cohorts = [*(import_folder(store, folder) for folder in folders), import_folder(store, lab_folder, name="TWIN")]
    rows = gene_profile(store, "KRAS", cohorts, computed).table.query("layer == 'mutations'")
    assert rows["hr"].isna().all()
    assert pool(rows, cohorts)["OS", ""].n_cohorts == 3
    assert pool(rows, cohorts)["OS", ""].hr < 0.3
    assert pool(rows.assign(endpoint=["OS", "OS", "PFI", "PFI"]), cohorts) == {}
    assert pool(rows.assign(adjusted_for=["", "age", "", ""]), cohorts) == {}


def test_markup_in_a_users_file_stays_text_in_figures(tmp_path):
    folder, store = write_cohort(tmp_path / "TAGS", n_genes=20), Store(tmp_path / "home")
    clinical = pd.read_csv(folder / "clinical.tsv", sep="\t").assign(arm=["<a href='x'>A</a>", "<b>B"] * 90)
    clinical.to_csv(folder / "clinical.tsv", sep="\t", index=False)
    import_folder(store, folder)
    drawn = json.dumps(draw(store, "cancer-survival", "TAGS", by="arm").exhibit.figure, default=float)
    assert "&lt;a href" in drawn
    assert "<a " not in drawn
    assert "<b>B" not in drawn


@pytest.mark.parametrize(
    ("text", "opens"),
    [
        ("mki67", "MKI67"),
        ("Ki-67", "MKI67"),
        (" her2 ", "ERBB2"),
        ("pd-l1", "CD274"),
        ("RAD1", "RAD1"),
        ("7157", "TP53"),
        ("ENSG00000141510.2", "TP53"),
        ("hallmark hypoxia", PLANTED_SET),
        ("third", "THIRD"),
        ("MLL2", None),
        ("TP5", None),
    ],
)
def test_search_opens_only_what_is_certain(lab_store, text, opens):
    hits = search(lab_store, text)
    assert hits
    assert getattr(only_match(hits, text), "name", None) == opens


def test_rounding_never_puts_a_value_on_a_threshold():
    assert [numbers.probability(p) for p in (0.0504, 0.04996, 0.05, 0.3, 1.234e-7)] == [
        "0.0504",
        "0.04996",
        "0.050",
        "0.30",
        "1.2e-7",
    ]


def test_a_line_cannot_break_inside_a_small_number():
    words = packed(html.P([f"<p> = {numbers.probability(8.2e-7)}, in gene-1."]))
    assert vars(words)["data-markup"] == '&lt;p&gt; = <span class="text-nowrap">8.2e-7</span>, in gene-1.'


def test_a_median_has_the_digits_of_its_quartiles():
    columns = {"purity": [0.1, 0.3475, 0.47, 0.6025, 1], "age": [40, 59, 65.2, 72, 90], "dose": [0, 2.5, 2.5, 2.5, 9]}
    columns |= {"psa": [0, 0.1, 0.4, 12, 90], "ctdna": [0, 2e-7, 0.003, 0.5, 1], "year": [2001, 2007, 2010, 2011, 2013]}
    assert list(covariate_summary(SimpleNamespace(covariates=pd.DataFrame(columns)))["summary"]) == [
        "median 0.47 (quartiles 0.35 to 0.60)",
        "median 65 (quartiles 59 to 72)",
        "median 2.5 (quartiles 2.5 to 2.5)",
        "median 0.40 (quartiles 0.10 to 12.00)",
        "median 0.003 (quartiles 2e-07 to 0.5)",
        "median 2010 (quartiles 2007 to 2011)",
    ]


def test_words_name_the_selection_and_what_was_not_adjusted(lab_store):
    body = draw(
        lab_store, "gene-curves", "ERBB2", cohort="LAB", subgroup="sex:Male", adjust="age,grade", cutoff="quartiles"
    )
    for words in ("only “Sex: Male”", "adjusted for age (grade: not recorded"):
        assert words in "".join(part for part in body.lead.children if isinstance(part, str))
    assert "Across all 4 groups: log-rank" in body.exhibit.description
    assert list(body.numbers) == ["patient", "value", "group", "days", "event", "covariate_age"]
    assert "Models were not adjusted." in draw(lab_store, "gene-forest", "ERBB2", adjust="grade").exhibit.methods


def test_a_set_that_few_patients_perturb_still_has_curves(lab_store):
    body = draw(lab_store, "set-mps-curves", "HALLMARK_PEROXISOME", cohort="LAB")
    assert set(body.numbers["group"]) == {"Low score", "High score"}
    assert "past its threshold" in body.exhibit.methods
