"""The gene page's panels that are not about survival: normal tissue, mutations, and the sets that hold the gene."""

from dataclasses import replace

import pandas as pd
from dash import html

from components import controls, numbers
from components.collection_words import collection_title
from components.exhibit import Exhibit
from components.figures.lollipop import lollipop_figure
from components.figures.tissue import tissue_figure
from components.tables import Column, count_column, paged_table, table, text_column
from components.text import Content, link
from core.atlas.collections import own_collections
from core.atlas.gene_sets import all_gene_sets
from core.errors import AnalysisError
from core.queries.genes import is_gene
from core.queries.mutations import Spectrum, assayed_in, spectrum
from core.queries.normals import normals_feature, tissue_values, tumour_and_normal
from core.queries.search import find_gene, matching_rows
from pages.frame.panel import Body, Panel
from pages.frame.view import View, find_control, table_params


def gene_of(view: View) -> str:
    return find_gene(view.store, view.subject, as_measured=view.get("as") == "measured")


def normal_tissue(view: View) -> Body:
    kind, feature = normals_feature(view.cohorts, gene_of(view), view.get("layer"), view.get("feature"))
    found = tumour_and_normal(view.cohorts, kind.name, feature)
    title = f"{feature} {kind.noun} in normal tissue and tumours"
    scales = sorted({tissues.cohort.manifest.layers[kind.name].scale for tissues in found})
    methods = (
        f"{feature} {kind.noun} as {numbers.listed(scales)}. Boxes show quartiles, and "
        "whiskers reach 1.5 interquartile "
        "ranges. With ten or more matched pairs, p is from the Wilcoxon signed-rank test; otherwise from the "
        "Mann-Whitney test. p is not corrected, and levels are not comparable between cohorts."
    )
    tests = pd.DataFrame([{"cohort": tissues.cohort.name, **vars(tissues.test)} for tissues in found])
    columns = [
        Column("Cohort", lambda row: link("cancer", row["cohort"])),
        Column("Tumour − normal", lambda row: f"{row['difference']:+.2f}", numeric=True),
        Column("p", lambda row: numbers.probability(row["p"]), numeric=True, explained="p"),
        text_column("Test", "name"),
    ]
    y_title = f"{kind.title}, log2" if kind.name in ("expression", "mirna") else kind.title
    return Body(
        exhibit=Exhibit(
            tissue_figure(found, [title, "Levels are not comparable between cohorts; p is not corrected"], y_title),
            f"Box plots of {title}",
            methods,
            [t.cohort for t in found],
        ),
        below=html.Details([html.Summary("The tests"), table(tests, columns)]),
        numbers=tissue_values(found),
    )


def mutation_controls(view: View, param: str = "mutations_in") -> list[Content]:
    names = controls.cohort_options(assayed_in(view.cohorts, gene_of(view)))
    if not names or not is_gene(view.cohorts, gene_of(view)):
        return []
    return [
        controls.select("Cohort", param, {controls.UNSET: "All sequenced", **names}, view.get(param)),
        controls.select("Mirror with", "mirror", {controls.UNSET: "Nothing", **names}, view.get("mirror")),
    ]


def _mutated_words(found: Spectrum) -> str:
    unplaced = int(found.calls["residue"].isna().sum())
    return (
        f"Mutated in {found.mutated:,} of {found.sequenced:,} sequenced patients "
        f"({numbers.percent(found.mutated / found.sequenced)})"
        + f"; not drawn, for lack of a position: {numbers.counted(unplaced, 'call')}"
        * bool(unplaced)
    )


def mutations(view: View, param: str = "mutations_in") -> Body:
    gene, spectra = gene_of(view), {}
    if not is_gene(view.cohorts, gene):
        raise AnalysisError(f"{gene} is not a gene, so it has no mutations.")
    for chosen in (view.get(param), *filter(None, [view.get("mirror")])):
        found = spectrum([view.store.cohort(chosen)] if chosen else view.cohorts, gene)
        spectra[numbers.few([cohort.name for cohort in found.cohorts], "cohort")] = found
    shares = [f"{where}: " * (len(spectra) > 1) + _mutated_words(one) for where, one in spectra.items()]
    heading, calls = [f"{gene} mutations in {' and in '.join(spectra)}", *shares], [s.calls for s in spectra.values()]
    isoform = (
        f"Domains are those of the {found.length:,}-residue RefSeq isoform (NCBI CDD)."
        if found.length
        else "No domains are listed for this protein."
    )
    if found.length and max(table["residue"].max() for table in calls) > found.length + 1:
        isoform += (
            " Some calls lie beyond its end, so they refer to another isoform and may not line up with the domains."
        )
    methods = f"Non-silent {gene} mutations, by the residue that each call reports. {'. '.join(shares)}. {isoform}"
    titled = {"Patients" + f", {where}" * (len(spectra) > 1): one for where, one in spectra.items()}
    cohorts = list(dict.fromkeys(cohort for one in spectra.values() for cohort in one.cohorts))
    return Body(
        exhibit=Exhibit(lollipop_figure(titled, heading), ". ".join(heading), methods, cohorts),
        below=html.P(isoform, className="small-print"),
        numbers=pd.concat(calls).drop_duplicates() if len(calls) > 1 else calls[0],
    )


def mutations_with_link(view: View) -> Body:
    body, gene = mutations(view), gene_of(view)
    onward = link(
        "actionable", gene, f"{gene}'s variants, therapies and survival by variant", cohort=view.get("mutations_in")
    )
    return replace(body, below=[body.below, html.P(onward, className="on-screen")])


def holding_sets(view: View) -> Body:
    gene = gene_of(view)
    if (rows := pd.concat([sets.holding(gene) for sets in all_gene_sets(view.store)])).empty:
        raise AnalysisError(f"No gene set holds {gene}.")
    titled = rows.assign(title=rows["collection"].map(collection_title))
    rows = matching_rows(titled, ["set", "title"], view.get("sets_find"))
    rows = rows.sort_values(
        "collection", key=lambda names: ~names.isin(["H", *own_collections(view.store)]), kind="stable"
    )
    columns = [
        Column("Gene set", lambda row: link("gene set", row["set"]), "set"),
        Column("Collection", lambda row: row["title"], "collection"),
        count_column("Genes", "genes"),
    ]
    return Body(below=paged_table(rows, columns, view.paging("sets", "")), numbers=rows.drop(columns="title"))


PANELS = [
    Panel("gene-normal", "Tumour against normal tissue", ("as", "layer", "feature"), normal_tissue),
    Panel("gene-mutations", "Mutations", ("as", "mutations_in", "mirror"), mutations_with_link, mutation_controls),
    Panel(
        "gene-sets",
        "Gene sets that hold it",
        ("as", *table_params("sets")),
        holding_sets,
        lambda view: [find_control(view, "sets", "Find a set")],
    ),
]
