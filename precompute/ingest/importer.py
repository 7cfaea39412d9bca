"""A folder of files becomes a cohort in the store."""

import re
from pathlib import Path

import pandas as pd

from core.atlas.cohort import Cohort
from core.atlas.files import Contents, checksum
from core.atlas.layers import LAYERS
from core.atlas.manifest import EndpointRecord, LayerRecord, Manifest, Origin
from core.atlas.reference import TcgaCancer, tcga_cancers
from core.atlas.store import Store
from core.errors import InputError
from core.stats.arrays import Numbers
from precompute.ingest.clinical import Clinical, read_clinical
from precompute.ingest.config import Config, read_config
from precompute.ingest.matrices import read_matrix
from precompute.ingest.mutations import read_mutations
from precompute.ingest.report import Report, examples
from precompute.ingest.samples import Roster
from precompute.ingest.table import key_of
from precompute.ingest.units import UNITS

STARTER = Path(__file__).parents[1] / "starter"
ROLES = ("clinical", *LAYERS, "sequenced", "panel")
FILE_NAME = re.compile(r"(.+?)(\.(tsv|csv|txt|maf|xlsx))+(\.(gz|xz|bz2|zip))?|(.+)\.zip", re.IGNORECASE)
TCGA_CITATION = "The Cancer Genome Atlas Research Network. Survival: Liu J et al., Cell 2018;173:400-416."
SKCM_ORIGIN = "the first diagnosis of melanoma; most samples are metastases, taken long after it"


def find_files(folder: Path, report: Report) -> dict[str, Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    files: dict[str, Path] = {}
    ignored = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$")) or path.suffix.lower() == ".toml":
            continue
        match = FILE_NAME.fullmatch(path.name)
        role = key_of(match[1] or match[6]) if match else ""
        if role not in ROLES:
            ignored.append(path.name)
        elif role in files:
            raise InputError(f"{folder} holds both {files[role].name} and {path.name}. Keep one.")
        else:
            files[role] = path
    if "clinical" not in files and any(folder.glob("*/clinical.*")):
        raise InputError(f"{folder} holds cohort folders. Import them with “prognomap import {folder}/*”.")
    if "clinical" not in files:
        raise InputError(
            f"{folder} has no clinical table (clinical.tsv, .csv, .txt or .xlsx). It holds: "
            f"{examples(ignored) or 'no such file'}."
        )
    report.drop(folder.name, ignored, f"files not named as one of {', '.join(ROLES)}")
    return files


def _own_config(folder: Path) -> Path | None:
    """A settings file under another name is still meant to be read."""
    found = [path for path in sorted(folder.iterdir()) if path.suffix.lower() == ".toml" and path.name[0] != "."]
    found = [path for path in found if path.stem.lower() == "cohort"] or found
    if len(found) > 1:
        raise InputError(f"{folder} holds {examples(path.name for path in found)}. Name the one to use cohort.toml.")
    return found[0] if found else None


def _read_layers(
    files: dict[str, Path], roster: Roster, config: Config, report: Report
) -> dict[str, tuple[LayerRecord, Contents]]:
    if unknown := sorted(set(config.units) - set(UNITS)):
        raise InputError(f"[units] names “{unknown[0]}”. Units can be declared for {', '.join(UNITS)}.")
    layers = {}
    for layer in filter(files.__contains__, LAYERS):
        if layer == "mutations":
            layers[layer] = read_mutations(files[layer], files.get("sequenced"), files.get("panel"), roster, report)
        elif matrix := read_matrix(layer, files[layer], roster, config.units.get(layer), report):
            layers[layer] = matrix
    return layers


def _endpoints(clinical: Clinical, tcga: TcgaCancer | None, config: Config) -> tuple[dict[str, EndpointRecord], str]:
    records = {}
    for name in clinical.endpoints:
        events = clinical.follow_up[f"{name}.event"]
        records[name] = EndpointRecord(
            int(events.count()), int(events.sum()), bool(tcga and name in tcga.weak_endpoints)
        )
    if config.default_endpoint and config.default_endpoint.upper() not in records:
        raise InputError(
            f"default_endpoint is “{config.default_endpoint}”, but the endpoints are {', '.join(records)}."
        )
    preferred = ((config.default_endpoint or "").upper(), tcga.endpoint if tcga else "OS", *records)
    return records, next(name for name in preferred if name in records)


def import_folder(
    store: Store,
    folder: Path,
    *,
    name: str | None = None,
    config_file: Path | None = None,
    time_unit: str | None = None,
    replace: bool = False,
    origin: Origin = "import",
) -> Cohort:
    """Nothing in the store changes unless every file could be read."""
    report = Report()
    files = find_files(folder, report)
    config_file = config_file or _own_config(folder)
    config = read_config(config_file, name=name, time_unit=time_unit)
    name = config.name or re.sub(r"[^\w-]+", "_", folder.resolve().name).strip("_-")
    store.check_name(name, replace=replace)

    clinical = read_clinical(files["clinical"], config, report)
    codes = (config.cancer, clinical.stated_cancer, name, folder.resolve().name)
    known = (tcga_cancers().get((code or "").upper().removeprefix("TCGA").strip("-_")) for code in codes)
    tcga = next(filter(None, known), None) if clinical.tcga else None
    melanoma = tcga is not None and tcga.code == "SKCM"
    roster = Roster(clinical.names, clinical.sample_types, clinical.keys, metastases_count=melanoma)
    layers = _read_layers(files, roster, config, report)
    endpoints, default_endpoint = _endpoints(clinical, tcga, config)

    manifest = Manifest(
        name=name,
        title=config.title or (f"{tcga.title} (TCGA)" if tcga else name),
        cancer=config.cancer or (tcga.code if tcga else name),
        tissue=config.tissue or (tcga.tissue if tcga else ""),
        citation=config.citation or (TCGA_CITATION if tcga else ""),
        time_origin=config.time_origin or (SKCM_ORIGIN if melanoma else "diagnosis" if clinical.tcga else ""),
        origin=origin,
        tcga=clinical.tcga,
        patients=len(clinical.follow_up),
        default_endpoint=default_endpoint,
        endpoints=endpoints,
        layers={layer: record for layer, (record, _) in layers.items()},
        sources={path.name: checksum(path) for path in files.values()},
        understood=report.understood,
        dropped=report.dropped,
    )
    contents: dict[str, pd.DataFrame | Numbers] = {
        "clinical.follow_up": clinical.follow_up.reset_index(),
        "clinical.covariates": clinical.covariates.reset_index(),
        **{f"{layer}.{part}": content for layer, (_, parts) in layers.items() for part, content in parts.items()},
    }
    return store.save(manifest, contents, replace=replace)


def starter_folders() -> list[Path]:
    return sorted(path.parent for path in STARTER.glob("*/cohort.toml"))
