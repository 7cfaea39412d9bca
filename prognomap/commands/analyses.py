"""Commands that compute results, and print or write them."""

import gc
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from core.errors import AnalysisError
from prognomap.commands.shared import (
    PATH,
    adjust_option,
    cohort_argument,
    cohorts_argument,
    endpoint_option,
    listed,
    named_or_all,
    open_store,
    print_table,
)

if TYPE_CHECKING:
    import pandas as pd

    from core.recipes.random_sets import Method


def _collect_seldom() -> None:
    """By default, a tenth of a quick command goes on collecting garbage while it imports."""
    gc.set_threshold(50_000)


def _note_unadjusted(table: pd.DataFrame, requested: tuple[str, ...], cohort: str = "") -> None:
    tested = table[table["p"].notna()]
    names = tested.get("cohort", [cohort] * len(tested))
    for name, adjusted_for in sorted(set(zip(names, tested["adjusted_for"], strict=True))):
        if lacking := [covariate for covariate in requested if covariate not in adjusted_for.split(",")]:
            click.echo(
                f"{name} is not adjusted for {', '.join(lacking)}: not recorded for half its patients.", err=True
            )


@click.command()
@cohorts_argument
@click.option(
    "--stages",
    default="",
    help="By default genes, alterations, mps, pcm, cges, modules, subtypes, models, coexpression and motifs. "
    "There are also forests, forest_repeats and milestone. Separate them with commas.",
)
@click.option("--endpoint", default="", help="Endpoints, or all. Default: each cohort's own.")
@click.option("--splits", type=click.IntRange(1, 1000), help="80/20 splits for the models; 100 at first.")
@click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler whose workers share the store.")
def precompute(names: tuple[str, ...], stages: str, endpoint: str, splits: int | None, scheduler: str | None) -> None:
    """Compute what is not stored yet, by default for every cohort. An interrupted run goes on from where it stopped."""
    from core.recipes.predictions import choose_splits
    from precompute import cluster, running

    store = open_store()
    chosen = named_or_all(store, names)
    with cluster.connected(store, scheduler) if scheduler else nullcontext(running.compute_here) as compute:
        if splits:
            for cohort in chosen:
                choose_splits(cohort, splits)
        running.precompute(store, chosen, listed(stages), listed(endpoint), compute)


@click.command()
@click.argument("symbol")
@click.option("--cohort", help="Default: every cohort.")
@endpoint_option
@adjust_option
def gene(symbol: str, cohort: str | None, endpoint: str | None, adjust: str) -> None:
    """Print a gene's survival profile: a row for each cohort and layer."""
    _collect_seldom()
    from core.atlas.cohort import adjustment, require_endpoint
    from core.queries.genes import COLUMNS, gene_profile
    from core.queries.search import find_gene
    from precompute.progress import compute_with_progress, say

    store = open_store()
    chosen = [store.cohort(cohort)] if cohort else store.require_cohorts()
    require_endpoint(endpoint, chosen)
    if (found := find_gene(store, symbol)).upper() != symbol.upper():
        say(f"{symbol} is {found}.")
    covariates = adjustment(listed(adjust), chosen)
    profile = gene_profile(store, found, chosen, compute_with_progress, endpoint=endpoint, adjust=covariates)
    if profile.table.empty:
        raise AnalysisError(f"{found} is not measured in {cohort or 'any cohort'}.")
    _note_unadjusted(profile.table, covariates)
    print_table(profile.table[[*COLUMNS, "weak_endpoint"]])


@click.command()
@cohort_argument
@click.option("--layer", help="Named as its file is. Default: expression, or else the first.")
@endpoint_option
@adjust_option
def scan(cohort: str, layer: str | None, endpoint: str | None, adjust: str) -> None:
    """Print the Cox result of every feature of one layer, the smallest p first."""
    from core.atlas.cohort import adjustment
    from core.queries.genes import scan_table
    from precompute.progress import compute_with_progress

    chosen = open_store().cohort(cohort)
    layer = layer or next(iter(chosen.manifest.layers), "expression")
    covariates = adjustment(listed(adjust), [chosen])
    table = scan_table(chosen, layer, endpoint, covariates, compute_with_progress)
    _note_unadjusted(table, covariates)
    print_table(table)


@click.command()
@cohort_argument
@click.option("--method", required=True, type=click.Choice(["mps", "cges", "signature"], case_sensitive=False))
@click.option("--sets", "source", default="all", show_default=True, help="A GMT file, or a collection such as H or C6.")
@click.option("--scores", is_flag=True, help="Print sets × patients instead.")
@endpoint_option
@adjust_option
def sets(cohort: str, method: Method, source: str, scores: bool, endpoint: str | None, adjust: str) -> None:
    """Print a row for each gene set. q is corrected over the sets of this run."""
    from core.atlas.cohort import adjustment
    from core.atlas.collections import source_name
    from core.queries.sets import score_table, set_table
    from precompute.progress import compute_with_progress

    chosen = open_store().cohort(cohort)
    covariates, query = adjustment(listed(adjust), [chosen]), score_table if scores else set_table
    table = query(
        chosen,
        method,
        compute_with_progress,
        sets=source_name(open_store(), source),
        endpoint=endpoint,
        adjust=covariates,
    )
    if not scores:
        _note_unadjusted(table, covariates, chosen.name)
    print_table(table)


@click.command()
@cohorts_argument
@click.option("--groups", help="normal, stage, sex:Male, a mutated gene, or “stage:I vs stage:IV”.")
@click.option("--sets", "source", default="H", show_default=True, help="A GMT file, a collection, or prognostic.")
@click.option(
    "--table", default="sets", show_default=True, help="sets, summary, links, merged, genes, crosstalk or similarity."
)
def coexpression(names: tuple[str, ...], groups: str | None, source: str, table: str) -> None:
    """Print how the genes of each set move together differently in two groups of samples.

    The default is every cohort.
    """
    from core.queries.coexpression_tables import command_table
    from precompute.progress import compute_with_progress, say

    store = open_store()
    chosen = named_or_all(store, names)
    print_table(command_table(store, chosen, groups, source, table.lower(), compute_with_progress, say))


@click.command()
@cohort_argument
@click.argument("table", required=False)
@endpoint_option
def results(cohort: str, table: str | None, endpoint: str | None) -> None:
    """Print a stored table, or list the stored tables."""
    _collect_seldom()
    from core.queries.tables import stored_table, stored_tables

    chosen = open_store().cohort(cohort)
    print_table(stored_table(chosen, table.lower(), endpoint) if table else stored_tables(chosen, endpoint))


@click.command()
@click.argument("subject", metavar="GENE-OR-SET")
@click.option("--output", "-o", required=True, type=PATH, metavar="FILE.html")
@click.option("--cohort", help="The cohort of the curves. Default: as on the page.")
@click.option("--layer", help="The layer of a gene's curves.")
@endpoint_option
@adjust_option
@click.option("--set", "is_set", is_flag=True, help="The name is a gene set's, though a gene has it too.")
@click.option("--public", is_flag=True, help="Leave out imported cohorts and added sets.")
def report(
    subject: str,
    output: Path,
    cohort: str | None,
    layer: str | None,
    endpoint: str | None,
    adjust: str,
    is_set: bool,
    public: bool,
) -> None:
    """Write a gene's or gene set's page as one file that opens offline. Give a signature as NAME=MKI67,ESR1:-1."""
    from core.atlas.layers import layer_kind
    from core.queries.fetching import instead_of_queuing
    from pages.frame.report import Report, check_target, named_page
    from pages.frame.view import View
    from precompute.progress import compute_with_progress, say

    check_target(output)
    page, name = named_page(store := open_store(public=public), subject, is_set=is_set)
    params = {"cohort": cohort or "", "endpoint": (endpoint or "").upper(), "adjust": ",".join(listed(adjust))}
    params["layer"] = layer_kind(layer).name if layer else ""
    with instead_of_queuing(compute_with_progress):
        output.write_text(Report.of(page, View(store, name, params)).text, encoding="utf-8")
    say(f"Wrote {output}.")
