"""One imported cohort. Its files never change; patients and features are sorted by name."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from core.atlas.layers import LayerKind, endpoint_title, layer_kind
from core.atlas.manifest import Manifest
from core.atlas.parquet import read_table, rows_of_gene
from core.errors import AnalysisError, ChangedError
from core.stats.arrays import Bools, Floats, Ints, Numbers
from core.stats.outcome import Outcome

STARTER_HINT = "The starter holds only a sample of each cohort; “prognomap download” fetches the full ones."
FORMAT_2_CALL_COLUMNS = ("reference", "exon", "classification")


@dataclass(frozen=True)
class Patients:
    """The patients of one analysis. `columns` finds them in a layer's matrix."""

    columns: Ints
    outcome: Outcome
    covariates: pd.DataFrame

    def __getitem__(self, kept: Bools) -> Patients:
        return Patients(self.columns[kept], self.outcome[kept], self.covariates[kept])

    @property
    def ids(self) -> pd.Index:
        return self.covariates.index


@dataclass(frozen=True)
class Layer:
    kind: LayerKind
    folder: Path

    @property
    def features(self) -> pd.DataFrame:
        """A row for each row of `values`: `feature`, its `gene` (or else its own name), and `expressed`."""
        return _layer_table(self.folder, f"{self.kind.name}.features")

    @property
    def patients(self) -> pd.Index:
        return _patient_ids(self.folder, f"{self.kind.name}.patients")

    @property
    def normal_patients(self) -> pd.Index:
        return _patient_ids(self.folder, f"{self.kind.name}.normal_patients")

    @property
    def values(self) -> Numbers:
        """Features × `patients`, one tumour each."""
        return np.asarray(np.load(self.folder / f"{self.kind.name}.values.npy", mmap_mode="r"))

    @property
    def normals(self) -> Numbers:
        """Features × `normal_patients`."""
        return np.asarray(np.load(self.folder / f"{self.kind.name}.normals.npy", mmap_mode="r"))

    def row_of(self, feature: str) -> int | None:
        names = _feature_names(self.folder, self.kind.name)
        row = int(np.searchsorted(names, feature))
        return row if row < len(names) and names[row] == feature else None


@lru_cache(maxsize=2048)
def _layer_table(folder: Path, name: str) -> pd.DataFrame:
    return read_table(folder / f"{name}.parquet")


@lru_cache(maxsize=1024)
def _patient_ids(folder: Path, name: str) -> pd.Index:
    return pd.Index(read_table(folder / f"{name}.parquet")["patient"])


@lru_cache(maxsize=1024)
def _feature_names(folder: Path, layer: str) -> Numbers:
    return _layer_table(folder, f"{layer}.features")["feature"].to_numpy()


@dataclass(frozen=True, eq=False)
class Cohort:
    manifest: Manifest
    digests: dict[str, str]
    folder: Path
    home: Path

    @property
    def name(self) -> str:
        return self.manifest.name

    @cached_property
    def covariates(self) -> pd.DataFrame:
        """Facts known at time zero, indexed by patient."""
        return read_table(self.folder / "clinical.covariates.parquet").set_index("patient")

    @cached_property
    def follow_up(self) -> pd.DataFrame:
        """`<endpoint>.days` and `<endpoint>.event`, indexed by patient; NaN where unusable."""
        return read_table(self.folder / "clinical.follow_up.parquet").set_index("patient")

    def lacks(self, what: str) -> AnalysisError:
        return AnalysisError(f"{what} in {self.name}.{starter_hint([self])}")

    def layer(self, name: str) -> Layer:
        kind = layer_kind(name)
        if kind.name not in self.manifest.layers:
            raise self.lacks(f"{kind.title}: not measured")
        return Layer(kind, self.folder)

    def endpoint(self, requested: str | None = None) -> str:
        """The stored name of an endpoint, or the default. One endpoint never stands in for another."""
        if not requested:
            return self.manifest.default_endpoint
        if requested.upper() not in self.manifest.endpoints:
            recorded = ", ".join(self.manifest.endpoints)
            raise AnalysisError(f"{self.name} does not record {endpoint_title(requested.upper())}. It has {recorded}.")
        return requested.upper()

    def patients(self, endpoint: str, layer: str | None = None) -> Patients:
        """Everyone with this endpoint and layer. Every analysis and every view selects its patients here."""
        return _patients(self, endpoint, layer)

    def _has(self, path: Path) -> bool:
        """A file that went with a replaced cohort must not pass for one that was never there."""
        if not (found := path.exists()) and not self.folder.exists():
            raise ChangedError(self.name)
        return found

    def _optional(self, name: str) -> pd.DataFrame | None:
        return _layer_table(self.folder, name) if self._has(self.folder / f"{name}.parquet") else None

    @cached_property
    def panel_sizes(self) -> pd.Series:
        """How many genes were assayed in each sequenced patient; infinite for an exome."""
        patients, record = self.layer("mutations").patients, self.manifest.layers["mutations"]
        if (panels := self._optional("mutations.panel_sizes")) is not None:
            return pd.Series(panels["genes"].to_numpy(), patients)
        return pd.Series(float(record.features) if record.panel else np.inf, patients)

    def mutation_states(self, genes: Sequence[str]) -> Floats:
        """Genes × sequenced patients: 1 mutated, 0 wild type, NaN not assayed."""
        layer = self.layer("mutations")
        values, unlisted = layer.values, np.where(np.isinf(self.panel_sizes.to_numpy()), 0, np.nan)
        rows = [unlisted if (row := layer.row_of(gene)) is None else values[row] for gene in genes]
        return np.array(rows, float).reshape(len(genes), len(unlisted))

    def mutated(self, genes: Sequence[str]) -> pd.DataFrame:
        return pd.DataFrame(self.mutation_states(genes), list(genes), self.panel_sizes.index)

    def call_table(self, *genes: str) -> pa.Table:
        """The non-silent mutations of some genes, or with none named of all, a row a call."""
        self.layer("mutations")
        path = self.folder / "mutations.calls.parquet"
        if len(genes) == 1:
            calls = rows_of_gene(path, genes[0])
        else:
            calls = pq.read_table(path, filters=[("gene", "in", list(genes))] if genes else None)
        stored = calls.schema.names
        for name in FORMAT_2_CALL_COLUMNS:
            if name not in stored:
                calls = calls.append_column(name, pa.repeat("", len(calls)))
        return calls.replace_schema_metadata()

    def calls(self, *genes: str) -> pd.DataFrame:
        return self.call_table(*genes).to_pandas(use_threads=False)

    @property
    def substitutions(self) -> pd.DataFrame | None:
        """How many single-base changes, silent ones too: `patient`, `reference`, `alternative`, `context`, `n`."""
        return self._optional("mutations.substitutions")

    @property
    def gistic_calls(self) -> Numbers | None:
        """From −2 to 2, laid out as the copy-number layer's values."""
        layer = self.layer("copy_number")
        if self._has(path := self.folder / "copy_number.calls.npy"):
            return np.asarray(np.load(path, mmap_mode="r"))
        return layer.values if self.manifest.layers["copy_number"].unit == "gistic" else None

    @property
    def fusions(self) -> pd.DataFrame | None:
        """`patient`, `gene_5` and `gene_3`, among the `fusion_patients`."""
        return self._optional("fusions.calls")

    @property
    def fusion_patients(self) -> pd.Index:
        assayed = self._optional("fusions.patients")
        return pd.Index([] if assayed is None else assayed["patient"], dtype=object, name="patient")


@lru_cache(maxsize=1024)
def _patients(cohort: Cohort, endpoint: str, layer: str | None) -> Patients:
    """Shared between callers: copy a part before changing it."""
    follow_up = cohort.follow_up
    rows = follow_up.index.get_indexer(cohort.layer(layer).patients if layer else follow_up.index)
    days, event = (follow_up[f"{endpoint}.{field}"].to_numpy()[rows] for field in ("days", "event"))
    known = ~np.isnan(days)
    return Patients(np.flatnonzero(known), Outcome(days[known], event[known] == 1), cohort.covariates.iloc[rows[known]])


def cohorts_in(rows: pd.DataFrame, cohorts: Sequence[Cohort]) -> list[Cohort]:
    names = set(rows["cohort"].unique())
    return [cohort for cohort in cohorts if cohort.name in names]


def starter_hint(cohorts: Sequence[Cohort]) -> str:
    """A sentence to append where missing data may be the starter's doing."""
    return f" {STARTER_HINT}" if any(cohort.manifest.origin == "starter" for cohort in cohorts) else ""


def require_endpoint(endpoint: str | None, cohorts: Sequence[Cohort]) -> None:
    if endpoint and cohorts and not any(endpoint.upper() in cohort.manifest.endpoints for cohort in cohorts):
        cohorts[0].endpoint(endpoint)


def adjustment(requested: Sequence[str], cohorts: Sequence[Cohort]) -> tuple[str, ...]:
    """Covariate names in one spelling and order, so that the same request finds the same stored result."""
    standard = ["age", "sex", "stage", "grade"]
    names = {name.strip().lower() for name in requested} - {""}
    if not names <= set(standard):
        offered = [*standard, *sorted({name for cohort in cohorts for name in cohort.covariates} - set(standard))]
        if unknown := sorted(names - set(offered)):
            raise AnalysisError(
                f"Cannot adjust for “{unknown[0]}”. Only facts known at time zero are offered: {', '.join(offered)}."
            )
    return tuple(sorted(names))
