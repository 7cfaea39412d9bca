"""The gene-set page: MPS and CGES, each across cancers and in one cohort."""

from collections.abc import Callable

import pandas as pd
from dash import html

from components import controls, numbers
from components.cohort_forest import (
    adjustment_sentence,
    beside_chance,
    cohort_forest,
    cohort_links,
    directions,
    forest_table,
    pooled_words,
)
from components.curves_view import COX_METHODS, cohort_facts, curves_exhibit, effect_facts, facts_list, groups_fact
from components.exhibit import Exhibit
from components.tables import Column, Row, count_column, p_column
from components.text import Content, joined, link, term
from core.atlas.cohort import STARTER_HINT, Cohort
from core.atlas.collections import CATALOGUE, credit
from core.atlas.gene_sets import GeneSet
from core.atlas.genes import gene_table
from core.errors import AnalysisError
from core.methods import cges, pcm
from core.methods.feature_scan import MAX_Q
from core.queries.curves import CurveOptions
from core.queries.fetching import queued
from core.queries.genes import Profile
from core.queries.pooled import pool
from core.queries.search import find_set
from core.queries.sets import Method, composite_curves, module_curves, set_profile
from pages.panel import Body, Page, Panel
from pages.view import View, adjust_control, endpoint_control, unit_control

MPS_METHODS = (
    "Module perturbation scores (Santhanam et al., Cell Genomics 2023;3:100262) are "
    "the signed mutual information between "
    "membership of the set ({credit}) and ten bins of a patient's gene z-scores, as a z-score against random sets."
)
CGES_METHODS = (
    "Composite gene expression scores (Genes 2022;13:862) weight each gene of the set ({credit}) by its Cox score "
    "z. Scores are held out, from five repeats of five-fold cross-validation. p is from a permutation test that refits "
    "the weights in each shuffle."
)


def _set(view: View) -> GeneSet:
    return find_set(view.store, view.subject)


def _name(view: View, width: int = 200) -> str:
    name: str = _set(view).about["set"]
    return name if len(name) <= width else f"{name[: width - 3]}..."


def _credit(view: View) -> str:
    return credit(view.store, _set(view).about["collection"])


def header(view: View) -> tuple[str, Content]:
    about = (chosen := _set(view)).about
    facts = (about["description"], f"From {_credit(view)}", numbers.counted(len(chosen.members), "gene"))
    return about["set"], html.Div(
        [html.H1(about["set"]), html.P(" · ".join(filter(None, facts)), className="subtitle")]
    )


def _expression_cohorts(view: View) -> list[Cohort]:
    if cohorts := [cohort for cohort in view.cohorts if "expression" in cohort.manifest.layers]:
        return cohorts
    raise AnalysisError("No cohort here has expression data, which gene sets need. Add one on the Data page.")


def _profile(view: View, method: Method) -> Profile:
    return set_profile(
        _set(view), method, _expression_cohorts(view), queued, endpoint=view.endpoint, adjust=view.adjust
    )


def _module_claims(rows: pd.DataFrame) -> list[Content]:
    """Two calibrated questions: is it a PCM, and does its continuous score go with survival?"""
    called, linked = rows[rows["prognostic"]], rows[rows["cox_q"] <= MAX_Q]
    activity, module = term("MPS", "activity"), term("PCM", "prognostic module")
    words = ["Its ", activity, " shows no steady link with survival that holds after correction. "]
    if len(linked):
        words = ["Higher ", activity, " of this set goes with ", *directions(linked), ". "]
    if len(called):
        return [*words, "It is a ", module, " in ", *cohort_links(called), ". "]
    return [*words, "It does not meet the criteria of a ", module, ". "] if rows["q"].notna().any() else words


def _composite_claims(rows: pd.DataFrame) -> list[Content]:
    called, score = rows[rows["prognostic"]], term("CGES", "composite score")
    if len(called):
        return ["Its ", score, " predicts survival in ", *cohort_links(called), ". "]
    return ["Its ", score, " does not pass both the enrichment and the permutation test in any cohort. "]


def answer(view: View) -> Body:
    lead, waiting = [], []
    claims: dict[Method, Callable[[pd.DataFrame], list[Content]]] = {"mps": _module_claims, "cges": _composite_claims}
    for method, claim in claims.items():
        profile = _profile(view, method)
        waiting += profile.waiting
        if profile.table["p"].notna().any():
            small = [*beside_chance(profile.table), " More cohorts are to come." * bool(profile.waiting)]
            lead.append(html.P([*claim(profile.table), html.Span(small, className="small-print")], className="answer"))
        elif not profile.waiting:
            untested = ["Its ", term(method.upper()), " could not be tested in any cohort; the panels below say why."]
            lead.append(html.P(untested, className="answer"))
    tested = "the whole catalogue" if _set(view).sets.source == CATALOGUE else f"the sets of {_credit(view)}"
    basis = f" ≤ {MAX_Q} for activity, and q ≤ {pcm.MAX_Q} for the other two, over {tested}."
    return Body(lead=[*lead, html.P(["A claim needs ", term("q"), basis], className="small-print")], waiting=waiting)


def _forest(view: View, method: Method) -> Body:
    profile, is_mps = _profile(view, method), method == "mps"
    rows = profile.table
    if rows["p"].isna().all() and profile.waiting:
        return Body(waiting=profile.waiting)

    def href(row: Row) -> str:
        return view.link(f"{method}-curves", cohort=row["cohort"])

    pooled = pool(rows, view.cohorts) if is_mps else {}
    title, adjusted = f"{_name(view, 64)}: {method.upper()} and survival", adjustment_sentence(rows)
    if is_mps:
        filled = f"a prognostic module (PCM q ≤ {pcm.MAX_Q})"
        figure = cohort_forest(rows, [title], "Hazard ratio per SD of MPS", href, filled=filled, pooled=pooled)
        methods = (
            f"{MPS_METHODS.format(credit=_credit(view))} {COX_METHODS}, per SD of the score. {adjusted} Cox "
            "q is Benjamini-Hochberg over all sets. "
            f"PCM q is from the three-fold procedure, repeated on {pcm.N_SHUFFLES} shuffles of the outcome."
        )
        extra = Column(
            "Paper's criteria", lambda row: {True: "met", False: "not met"}.get(row["published_criteria"], "")
        )
    else:
        filled = f"enriched, and q ≤ {cges.MAX_Q}; p is from permutations"
        figure = cohort_forest(
            rows, [title], "Held-out hazard ratio, high vs low score", href, filled=filled, directed=False
        )
        methods = (
            f"{CGES_METHODS.format(credit=_credit(view))} q pools the standardised null over all sets. "
            "Hazard ratios compare the halves of the "
            f"held-out scores, with intervals widened by √2 on the log scale. {adjusted}"
        )
        extra = p_column("Enrichment p", "gsea_p", "enrichment")
    guide = "The weights are fitted in each cohort, so above 1 means “predictive”, not “more expression is worse”. " * (
        not is_mps
    )
    shown = [cohort for cohort in view.cohorts if cohort.name in set(rows.loc[rows["p"].notna(), "cohort"])]
    partial = any(cohort.manifest.origin == "starter" for cohort in view.cohorts)
    return Body(
        lead=html.P(f"{guide}Click a row for its survival curves.", className="small-print"),
        exhibit=Exhibit(figure, f"Forest plot of {title}; the table below has the numbers.", methods, shown),
        below=[
            *pooled_words(pooled),
            html.P(f"Cohorts without expression are not listed. {STARTER_HINT}", className="small-print")
            if partial and is_mps
            else None,
            forest_table(rows, href, count_column("Genes measured", "genes"), extra),
        ],
        numbers=rows.assign(set=_name(view)).drop(columns="se"),
        waiting=profile.waiting,
    )


def _cohort(view: View) -> Cohort:
    """By default the cohort with the most events among those with the most genes, which no result can change."""
    if name := view.get("cohort"):
        return view.store.cohort(name)

    def suitability(cohort: Cohort) -> tuple[bool, int]:
        manifest = cohort.manifest
        return manifest.layers["expression"].features >= 5000, manifest.endpoints[manifest.default_endpoint].events

    return max(_expression_cohorts(view), key=suitability)


def curve_controls(view: View) -> list[Content]:
    options = {cohort.name: f"{cohort.name}: {cohort.manifest.title}"[:48] for cohort in view.cohorts}
    return [controls.select("Cohort", "cohort", options, _cohort(view).name), unit_control(view)]


def mps_curves(view: View) -> Body:
    found = module_curves(_cohort(view), _set(view), CurveOptions(view.endpoint, view.adjust), queued)
    curves, beyond = found.curves, found.beyond_proliferation
    proliferation = "Too few proliferation genes are measured to tell."
    if beyond and pd.notna(beyond.p):
        interval = numbers.ratio(beyond.hr, beyond.ci_low, beyond.ci_high)
        proliferation = (
            f"Adjusted for a proliferation score, HR {interval} per SD, p = {numbers.probability(beyond.p)}."
        )
    facts = (
        groups_fact(curves, f". The score uses {found.genes:,} measured genes"),
        (
            "Better than random?",
            f"Its p is smaller than that of {found.beaten:.0%} of random sets of {found.random_size} genes.",
        ),
        ("More than proliferation?", proliferation),
    )
    return Body(
        exhibit=curves_exhibit(
            curves, f"{_name(view, 52)}: MPS", view.unit, measured=MPS_METHODS.format(credit=_credit(view))
        ),
        aside=facts_list(*facts, then=effect_facts(curves, view.unit) + cohort_facts(curves)),
        numbers=curves.patients,
    )


def cges_curves(view: View) -> Body:
    curves, row = composite_curves(_cohort(view), _set(view), CurveOptions(view.endpoint, view.adjust), queued)
    own_test = (
        f"Permutation p = {numbers.probability(row['p'])} from {row['permutations']:,} "
        f"shuffles; q = {numbers.probability(row['q'])}"
    )
    facts = (
        (
            "Groups",
            (
                f"Each patient is scored on {row['genes']:,} genes with weights fitted on other "
                "patients, then split at the median."
            ),
        ),
        (
            term("enrichment", "Enrichment"),
            f"p = {numbers.probability(row['gsea_p'])}. A set is called only if this is below {cges.MAX_GSEA_P}.",
        ),
        ("Direction", "None: a high score is built to be the risky one."),
    )
    return Body(
        exhibit=curves_exhibit(
            curves,
            f"{_name(view, 52)}: CGES",
            view.unit,
            measured=CGES_METHODS.format(credit=_credit(view)),
            own_test=own_test,
        ),
        aside=facts_list(*facts, then=cohort_facts(curves)),
        numbers=curves.patients,
    )


def members(view: View) -> Body:
    genes, known = _set(view).members, gene_table().genes
    links = joined((link("gene", gene) if gene in known else gene for gene in genes), ", ")
    listing = html.Details([html.Summary(numbers.counted(len(genes), "gene")), html.P(links)], open=len(genes) <= 250)
    return Body(below=listing, numbers=pd.DataFrame({"gene": genes}))


SHARED = ("endpoint", "adjust")
PAGE = Page(
    "/gene-set",
    header,
    [
        Panel(
            "set-answer", "", SHARED, answer, lambda view: [endpoint_control(view, view.cohorts), adjust_control(view)]
        ),
        Panel("set-mps-forest", "Module activity (MPS) across cancers", SHARED, lambda view: _forest(view, "mps")),
        Panel("set-mps-curves", "MPS survival curves", (*SHARED, "cohort", "unit"), mps_curves, curve_controls),
        Panel("set-cges-forest", "Composite score (CGES) across cancers", SHARED, lambda view: _forest(view, "cges")),
        Panel("set-cges-curves", "CGES survival curves", (*SHARED, "cohort", "unit"), cges_curves, curve_controls),
        Panel("set-members", "Member genes", (), members),
    ],
    kind="gene set",
)
