"""Commands that put data into the store, list it, or take it out."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from core.errors import AnalysisError
from prognomap.commands.shared import PATH, cohort_argument, cohorts_argument, open_store, print_table

if TYPE_CHECKING:
    from core.atlas.store import Store

NEXT_STEP = "Next: “prognomap” opens the dashboard and computes in the background; “prognomap precompute” computes now."
REGIONS = ("promoters", "utr3")
ADDITIONS = ("gene-sets", "evidence", "panel", *REGIONS, "motifs")

replace_option = click.option("--replace", is_flag=True, help="Overwrite a cohort of the same name.")


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=PATH, metavar="PATH...")
@click.option("--name", help="The cohort's name. Default: the folder's.")
@click.option("--config", type=PATH, help="A cohort.toml to use instead of the folder's own.")
@click.option("--time-unit", help="days, weeks, months or years, where no heading says.")
@click.option("--event", multiple=True, help="A status that means an event, in every endpoint.")
@replace_option
def import_cohorts(
    paths: tuple[Path, ...],
    name: str | None,
    config: Path | None,
    time_unit: str | None,
    event: tuple[str, ...],
    replace: bool,
) -> None:
    """Import cohorts, and say what was understood and what was dropped.

    Give folders, archives, or one cohort's files.
    """
    from core.recipes.registry import tidy
    from precompute.ingest.importer import import_files
    from precompute.ingest.sources import cohort_groups
    from precompute.progress import say
    from precompute.running import describe_import

    if len(groups := cohort_groups(list(paths))) > 1 and name:
        raise AnalysisError("--name names one cohort. Import the folders one at a time.")
    store, failures = open_store(), []
    settings = {"name": name or None, "time_unit": time_unit or None, "event": list(event) or None}
    for group in groups:
        try:
            describe_import(import_files(store, group, config_file=config, settings=settings, replace=replace))
        except AnalysisError as error:
            failures.append(f"{group[0] if len(group) == 1 else 'The cohort'} was not imported. {error}")
    tidy(store)
    if failures:
        raise AnalysisError("\n".join(failures))
    say(NEXT_STEP)


@click.command()
@cohorts_argument
@click.option("--methylation", is_flag=True, help="Fetch that as well: 5 GB more.")
@click.option("--study", multiple=True, metavar="ID", help="A cBioPortal study.")
@click.option("--gene-sets", is_flag=True, help="The current MSigDB and HGNC tables.")
@click.option("--release", help="With --gene-sets, an MSigDB release such as 2025.1.")
@click.option("--evidence", is_flag=True, help="CIViC's clinical evidence.")
@click.option("--sequences", is_flag=True, help="Promoters, 3′ UTRs and known motifs.")
@click.option("--mirror", metavar="URL", help="A server with the sources' paths.")
@replace_option
def download(
    names: tuple[str, ...],
    methylation: bool,
    study: tuple[str, ...],
    gene_sets: bool,
    release: str | None,
    evidence: bool,
    sequences: bool,
    mirror: str | None,
    replace: bool,
) -> None:
    """Fetch TCGA, or what the options name, and import it.

    The default is all 33 cohorts. An interrupted download goes on where it stopped.
    """
    from core.atlas.downloads import Order
    from precompute.download.fetching import Watcher
    from precompute.download.orders import carry_out
    from precompute.progress import progress_bar, say

    order = Order(
        list(names), methylation, list(study), gene_sets or bool(release), release, evidence, replace, sequences
    )
    carry_out(open_store(), order, mirror, Watcher(say, progress_bar))
    say(NEXT_STEP)


@click.command()
@click.argument("kind", type=click.Choice(ADDITIONS, case_sensitive=False), metavar="KIND")
@click.argument("file", type=PATH)
@click.option("--name", help="A name for the sets or motifs. Default: the file's.")
@click.option("--replace", is_flag=True, help="Overwrite what was added under that name.")
@click.option("--genes", type=PATH, help="For sequences named by transcript, a table of genes.")
@click.option("--region", type=click.Choice(REGIONS), help="Where motifs bind, if their file does not say.")
def add(kind: str, file: Path, name: str | None, replace: bool, genes: Path | None, region: str | None) -> None:
    """Add reference data.

    KIND is gene-sets (GMT), evidence (CIViC's), panel (of genes), promoters or utr3 (FASTA), or motifs.
    """
    from core.atlas.own_sets import add_collection
    from core.recipes.registry import tidy
    from precompute.ingest.evidence import add_evidence, add_panel
    from precompute.ingest.fasta import add_sequences
    from precompute.ingest.known_motifs import add_motifs

    adders: dict[str, Callable[[Store, Path], str]] = {
        "gene-sets": partial(add_collection, name=name, replace=replace),
        "evidence": add_evidence,
        "panel": add_panel,
        **{kind: partial(add_sequences, region=kind, genes=genes, replace=replace) for kind in REGIONS},
        "motifs": partial(add_motifs, name=name, region=region, replace=replace),
    }
    if not file.is_file():
        raise AnalysisError(f"There is no file called {file}.")
    click.echo(adders[kind](open_store(), file), err=True)
    tidy(open_store())


@click.command()
def cohorts() -> None:
    """List the cohorts."""
    from core.queries.tables import cohort_table

    print_table(cohort_table(open_store().cohorts()))


@click.command()
@cohort_argument
@click.option("--gene-sets", is_flag=True, help="The name is that of an added collection.")
def remove(cohort: str, gene_sets: bool) -> None:
    """Remove a cohort and its results from the store. Its source files are not touched."""
    from core.atlas.own_sets import remove_collection
    from core.recipes.registry import tidy

    if gene_sets:
        remove_collection(open_store(), cohort)
    else:
        open_store().remove(cohort)
    tidy(open_store())
    click.echo(f"Removed {cohort}.", err=True)
