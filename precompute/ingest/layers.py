"""Read every molecular file of a cohort."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from core.atlas.files import Contents
from core.atlas.genes import gene_table
from core.atlas.layers import LAYERS
from core.atlas.manifest import LayerRecord
from core.errors import InputError
from core.stats.parallel import Progress, part
from precompute.ingest import units
from precompute.ingest.cbioportal import as_matrix
from precompute.ingest.fusions import read_fusions
from precompute.ingest.gdc import read_counts
from precompute.ingest.geo import Series
from precompute.ingest.matrices import MAX_FEATURES, Grid, Matrix, choose_samples, read_grid, read_matrix
from precompute.ingest.mutations import read_mutations
from precompute.ingest.panels import assayed, listed_tumours, read_names, read_panels
from precompute.ingest.probes import ProbeMap, read_probe_maps
from precompute.ingest.report import Report
from precompute.ingest.samples import SAMPLE_HEADINGS, Choice, Roster, sample_key
from precompute.ingest.sources import Sources
from precompute.ingest.table import Table, read_table

CALLS = "copy_number_calls"


@dataclass
class Layers:
    records: dict[str, LayerRecord] = field(default_factory=dict)
    contents: dict[str, Contents] = field(default_factory=dict)

    def patients(self, layer: str) -> list[str]:
        return list(pd.DataFrame(self.contents[layer]["patients"])["patient"])


def _require_genes(table: Table, platform: str, probes: ProbeMap) -> None:
    """Without a platform table, a numbered probe would pass for an Entrez id."""
    approved = gene_table().approved
    if 2 * sum(
        name.lower() in probes or bool(approved(name)) or name.startswith("ENSG") for name in table.text(0)
    ) < len(table.lines):
        raise InputError(
            f"{table.source} names its rows by probe. Add the table of its platform from GEO: {platform}.annot.gz, "
            f"or the full table of {platform}."
        )


@dataclass(frozen=True)
class Reader:
    sources: Sources
    series: Series | None
    probes: ProbeMap
    roster: Roster
    report: Report

    def _table(self, role: str, progress: Progress) -> Table | None:
        path, sheet = self.sources.one(role), self.sources.one("sample_sheet")
        if role == "expression" and not path:
            if sheet:
                return read_counts(sheet, self.sources.count_files, self.report, progress)
            path = self.sources.one("series_matrix") if self.series and self.series.has_values else None
        return as_matrix(read_table(path, numeric=True, max_rows=MAX_FEATURES, progress=progress)) if path else None

    def _known_unit(self, role: str) -> str | None:
        """What the layout says of the values, where they cannot speak for themselves."""
        if self.sources.profile(role).get("datatype") == "Z-SCORE":
            return "score"
        if role == "expression" and self.sources.count_files and not self.sources.one(role):
            return "counts"
        return "gistic" if role == CALLS else None

    def _grid(self, role: str, progress: Progress) -> Grid | None:
        if (table := self._table(role, progress)) is None:
            return None
        if self.series and table.source == self.series.samples.source:
            _require_genes(table, self.series.platform, self.probes)
        if role == CALLS and (listed := self.sources.one("copy_number_assayed")):
            table = self._only_assayed(table, listed)
        return read_grid(table, self.roster, self.probes, self.report)

    def _chosen(self, layer: str, role: str, progress: Progress) -> tuple[Grid, Choice] | None:
        """A step of its own, like `_grid`, so that each copy of a large matrix is freed before the next is made."""
        grid = self._grid(role, progress)
        return None if grid is None else choose_samples(layer, grid, self.roster, self.report)

    def matrix(self, role: str, progress: Progress) -> Matrix | None:
        layer = "copy_number" if role == CALLS else role
        if (chosen := self._chosen(layer, role, part(progress, 0, 0.6))) is None:
            return None
        unit = self.sources.config.units.get(role) or self._known_unit(role)
        matrix = read_matrix(layer, *chosen, unit, self.report, role=role)
        return self._on_panels(matrix, role) if layer == "copy_number" else matrix

    def _only_assayed(self, table: Table, listed: Path) -> Table:
        """Studies also write 0 for a sample whose copy number was never measured."""
        assayed_samples = set(map(sample_key, read_names(listed, SAMPLE_HEADINGS)))
        spare = {name for name in table.header if self.roster.patient(name) and sample_key(name) not in assayed_samples}
        self.report.drop(table.source, spare, f"samples that {listed.name} does not list")
        return table.select([column for column, name in enumerate(table.header) if name not in spare])

    def _on_panels(self, matrix: Matrix, role: str) -> Matrix:
        """Studies write 0 for a gene that a sample's panel does not hold."""
        panels = read_panels(self.sources, role, matrix.samples)
        if not panels.names:
            return matrix
        resolve = gene_table().resolve
        panels = replace(panels, genes={name: set(map(resolve, genes)) for name, genes in panels.genes.items()})
        altered = np.nan_to_num(matrix.tumours) != 0
        covered = assayed(panels, pd.Index(matrix.features["feature"]), altered, role, self.report)
        return replace(matrix, tumours=np.where(covered, matrix.tumours, np.nan))


def _aligned(calls: Matrix, values: Matrix) -> Contents:
    frame = pd.DataFrame(calls.tumours.astype(np.float32), calls.features["feature"], list(calls.samples))
    return {"calls": frame.reindex(index=values.features["feature"], columns=list(values.samples)).to_numpy()}


def _fusion_patients(sources: Sources, layers: Layers, roster: Roster, report: Report) -> tuple[list[str], str]:
    if path := sources.one("fusions_assayed"):
        return list(listed_tumours(path, roster, report)), "as listed"
    for layer in filter(layers.records.__contains__, ("expression", "mutations")):
        return layers.patients(layer), f"taken to be those with {layer} data; list them in fusions_assayed.txt"
    return roster.patients, "taken to be everyone; list them in fusions_assayed.txt"


def read_layers(sources: Sources, series: Series | None, roster: Roster, report: Report, progress: Progress) -> Layers:
    if unknown := sorted(set(sources.config.units) - set(units.UNITS)):
        raise InputError(f"[units] names “{unknown[0]}”. Units can be declared for {', '.join(units.UNITS)}.")
    reader, layers = Reader(sources, series, read_probe_maps(sources.all("probe_map")), roster, report), Layers()
    sizes = {layer: sum(path.stat().st_size for path in sources.all(layer)) for layer in LAYERS}
    sizes["expression"] += sum(path.stat().st_size for path in (*sources.all("series_matrix"), *sources.count_files))
    marks = np.cumsum([0, *sizes.values()]) / max(sum(sizes.values()), 1)
    for number, layer in enumerate(LAYERS):
        step = part(progress, float(marks[number]), float(marks[number + 1]))
        step(0)
        if layer == "mutations":
            if sources.one(layer):
                layers.records[layer], layers.contents[layer] = read_mutations(sources, roster, report)
            continue
        matrix = reader.matrix(layer, step)
        calls = reader.matrix(CALLS, step) if layer == "copy_number" else None
        if found := matrix or calls:
            layers.records[layer] = found.record
            layers.contents[layer] = {**found.contents, **(_aligned(calls, matrix) if calls and matrix else {})}
    if path := sources.one("fusions"):
        layers.contents["fusions"] = read_fusions(
            path, *_fusion_patients(sources, layers, roster, report), roster, report
        )
    return layers
