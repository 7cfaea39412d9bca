"""The page of a gene set, shipped or pasted: the answer across cancers, its verdict in one, and its genes."""

from collections.abc import Callable
from urllib.parse import urlencode

import pandas as pd
from dash import html

from components import controls, numbers
from components.cohort_forest import beside_chance, cohort_links, directions
from components.exhibit import csv_link, report_button
from components.set_tables import number_column
from components.tables import Column, count_column, p_column, paged_table
from components.text import Content, joined, link, notice, term
from core.atlas.genes import gene_table
from core.atlas.layers import endpoint_title
from core.atlas.pasted import Pasted
from core.errors import AnalysisError, PendingError
from core.methods import pcm
from core.methods.feature_scan import MAX_Q
from core.queries.search import matching_rows
from core.queries.set_checks import clinical_gain
from core.recipes.ontology import ontology_terms
from core.recipes.random_sets import Method
from pages.frame.panel import Body, Page, Panel, Tab, tabbed
from pages.frame.view import View, adjust_control, endpoint_control, find_control, table_params
from pages.gene import driver_modules
from pages.gene_set import coexpression, evidence, survival, verdict
from pages.gene_set.view import TITLES, cohort_control, corrected_over, profile_of, scored_of, set_credit, set_of

N_NAMED = 30
SECTIONS = {
    "verdict": "Verdict",
    "evidence": "Evidence",
    "mps-forest": "MPS",
    "cges-forest": "CGES",
    "signature-forest": "Fixed signature",
    "coexpression": "Coexpression",
    "biology": "Biology",
    "members": "Genes",
}


def _some(names: list[str]) -> str:
    return ", ".join(names[:N_NAMED]) + f" and {len(names) - N_NAMED:,} more" * (len(names) > N_NAMED)


def _recognition(pasted: Pasted) -> list[Content]:
    rows = pasted.recognition()
    known, unknown = rows[rows["gene"] != ""], rows[rows["gene"] == ""]
    used = known[known["weight"] != 0].drop_duplicates("gene")
    n_down, weighted = int((used["weight"] < 0).sum()), bool((used["weight"].abs() != 1).any())
    sides = f": {len(used) - n_down:,} up and {n_down:,} down" * bool(n_down) + ", with your weights" * weighted
    renamed = known[known["typed"].str.upper() != known["gene"].str.upper()]
    remarks = {
        "Not recognised": list(unknown.loc[unknown["candidates"] == "", "typed"]),
        "Left out, as each can mean more than one gene": [
            f"{typed} ({genes})" for typed, genes in unknown[["typed", "candidates"]].to_numpy() if genes
        ],
        "Left out for a weight of 0": list(known.loc[known["weight"] == 0, "typed"]),
        "Read as": [f"{typed} → {gene}" for typed, gene in renamed[["typed", "gene"]].to_numpy()],
    }
    keeping: list[Content] = [
        "This page's address holds the signature: keep it or send it. ",
        html.A("Edit", href=f"/gene-sets?{urlencode({'edit': pasted.subject})}"),
        " · ",
        csv_link(f"/export/signature.gmt?{urlencode({'subject': pasted.subject})}", "Save as GMT"),
    ]
    return [
        html.P(
            [
                html.Strong(
                    f"Recognised {len(known):,} of {len(rows):,} names, as "
                    f"{numbers.counted(len(used), 'gene')}{sides}. "
                ),
                html.Span(keeping, className="on-screen"),
            ]
        ),
        *(html.P(f"{title}: {_some(names)}.", className="small-print") for title, names in remarks.items() if names),
    ]


def header(view: View) -> tuple[str, Content]:
    about = (chosen := set_of(view)).about
    facts = (about["description"], f"From {set_credit(view)}", numbers.counted(len(chosen.members), "gene"))
    subtitle = (
        html.Div(_recognition(chosen.pasted), className="notice", id="recognised")
        if chosen.pasted
        else html.P(" · ".join(filter(None, facts)), className="subtitle")
    )
    return about["set"], html.Div([report_button(), html.H1(about["set"]), subtitle, controls.section_links(SECTIONS)])


def _signature_claims(rows: pd.DataFrame) -> list[Content]:
    if len(called := rows[rows["prognostic"]]):
        return ["A higher ", term("signature", "fixed signature"), " goes with ", *directions(called), ". "]
    return ["Its ", term("signature", "fixed signature"), " shows no link with survival that holds after correction. "]


def _module_claims(rows: pd.DataFrame) -> list[Content]:
    """Two calibrated questions: is it a PCM, and does its continuous score go with survival?"""
    called, linked = rows[rows["prognostic"]], rows[rows["cox_q"] <= MAX_Q]
    activity, module = term("MPS", "activity"), term("PCM", "prognostic module")
    words = ["Its ", activity, " shows no steady link with survival that holds after correction. "]
    if len(linked):
        words = ["Higher ", activity, " of this set goes with ", *directions(linked), ". "]
    if len(called):
        return [*words, "It is a ", module, " in ", *cohort_links(called), ". "]
    return [*words, "It does not pass as a ", module, ". "] if rows["q"].notna().any() else words


def _composite_claims(rows: pd.DataFrame) -> list[Content]:
    called, score = rows[rows["prognostic"]], term("CGES", "composite score")
    if len(called):
        return ["Its ", score, " predicts survival in ", *cohort_links(called), ". "]
    return ["Its ", score, " does not pass both the enrichment and the permutation test in any cohort. "]


CLAIMS: dict[Method, Callable[[pd.DataFrame], list[Content]]] = {
    "signature": _signature_claims,
    "mps": _module_claims,
    "cges": _composite_claims,
}


def _thin_coverage(view: View, rows: pd.DataFrame) -> str:
    n_genes = len(gene_table().genes.keys() & set_of(view).members)
    thin = list(rows.loc[rows["p"].notna() & (2 * rows["genes"].fillna(0) < n_genes), "cohort"])
    return f" Under half of its genes are measured in {numbers.few(thin, 'cohort')}." * bool(thin)


def _gain_words(view: View) -> list[Content]:
    model, gain = clinical_gain(scored := scored_of(view, "signature"))
    covariates, test = numbers.listed(model.adjusted_for), gain.test
    words = ["In ", link("cancer", scored.cohort.name), f" ({endpoint_title(scored.endpoint)}; {scored.coverage}), "]
    words += [f"adjusted for {covariates}" if covariates else "which records no clinical variable", ": "]
    words += [f"{verdict.ratio_words(model.score)}. The held-out ", term("C-index")]
    change = f"{test.mean:+.3f}, 95% CI {numbers.number(test.ci_low, 3)} to {numbers.number(test.ci_high, 3)}"
    if not covariates:
        return [*words, f" is {gain.combined:.3f}, against 0.5 for guessing ({change})."]
    judged = "a gain" if test.ci_low > 0 else "no clear gain"
    return [*words, f" goes from {gain.clinical:.3f} with those alone to {gain.combined:.3f}: {judged} ({change})."]


def answer(view: View) -> Body:
    lead, pasted = [], set_of(view).pasted
    awaited: list[list[PendingError]] = []
    methods: list[Method] = ["signature", "mps", "cges"] if pasted else ["mps", "cges", "signature"]
    for method in methods:
        profile = profile_of(view, method)
        awaited.append(profile.waiting)
        if profile.table["p"].notna().any():
            small = html.Span(
                [*beside_chance(profile.table), _thin_coverage(view, profile.table)], className="small-print"
            )
            words = [*CLAIMS[method](profile.table), small]
            so_far = ["So far, with more cohorts to come: "] * bool(profile.waiting)
            lead.append(html.P([*so_far, *words], className="answer"))
        elif not profile.waiting:
            untested = f"{TITLES[method]} could not be tested in any cohort; the panels below say why."
            lead.append(html.P(untested, className="answer"))
        if pasted and method == "signature":
            try:
                lead.append(html.P(_gain_words(view), className="answer"))
            except PendingError as error:
                awaited.append([error])
            except AnalysisError as error:
                lead.append(notice(error))
    basis = (
        f" ≤ {MAX_Q} for the signature and activity, and q ≤ {pcm.MAX_Q} for the others, over {corrected_over(view)}."
    )
    return Body(
        lead=[*lead, html.P(["A claim needs ", term("q"), basis], className="small-print")],
        waiting=next(filter(None, awaited), []),  # so that each sentence appears as soon as it can
        state=str(sum(map(len, awaited))),
    )


def answer_controls(view: View) -> list[Content]:
    return [
        *[cohort_control(view)] * bool(set_of(view).pasted),
        endpoint_control(view, view.cohorts),
        adjust_control(view),
    ]


def ontology(view: View) -> Body:
    if (rows := ontology_terms(view.store, set_of(view))).empty:
        raise AnalysisError("None of this set's genes has a Gene Ontology term.")
    n_enriched = int((rows["q"] <= MAX_Q).sum())
    lead = (
        f"{numbers.counted(n_enriched, 'term')} over-represented among its {rows['annotated_genes'].iloc[0]:,} "
        f"annotated genes (hypergeometric test against all annotated genes, q ≤ {MAX_Q})."
    )
    columns = [
        Column("Term", lambda row: link("gene set", row["term"]), "term"),
        count_column("Its genes", "term_genes"),
        count_column("Shared", "shared"),
        number_column("Expected", "expected", ".2g"),
        p_column("p", "p"),
        p_column("q", "q", "q"),
    ]
    rows = matching_rows(rows, ["term"], view.get("terms_find"))
    return Body(lead=html.P(lead), below=paged_table(rows, columns, view.paging("terms", "p")), numbers=rows)


def members(view: View) -> Body:
    weights, known = set_of(view).weights, gene_table().genes
    shown = (
        html.Span([link("gene", gene) if gene in known else gene, f" ({weight:+g})" * (weight != 1)])
        for gene, weight in zip(weights.index, weights, strict=True)
    )
    listing = html.Details(
        [html.Summary(numbers.counted(len(weights), "name")), html.P(joined(shown, ", "))], open=len(weights) <= 250
    )
    table = weights.rename_axis("gene").reset_index(name="weight")
    return Body(below=listing, numbers=table)


ANSWER = Panel("set-answer", "", (*survival.SHARED, "cohort"), answer, answer_controls)
CHECKS = [verdict.PANEL, evidence.PANEL]
GENES = [
    coexpression.PANEL,
    tabbed(
        "set-biology",
        "Its biology",
        "biology",
        (),
        {
            "ontology": Tab(
                "Gene Ontology",
                ontology,
                table_params("terms"),
                lambda view: [find_control(view, "terms", "Find a term")],
            ),
            **driver_modules.SET_TABS,
        },
    ),
    Panel("set-members", "Member genes", (), members),
]
PAGE = Page(
    "/gene-set",
    header,
    [ANSWER, *CHECKS, *survival.PAPER_PANELS, *survival.SIGNATURE_PANELS, *GENES],
    kind="gene set",
)
PASTED_PAGE = Page(
    "/signature",
    header,
    [ANSWER, *CHECKS, *survival.SIGNATURE_PANELS, *survival.PAPER_PANELS, *GENES],
    kind="gene set",
)
