"""What the store knows about a cohort. Changing these fields changes the store's format."""

import json
from dataclasses import asdict, dataclass, field
from typing import Literal

from core.errors import AnalysisError

FORMAT_VERSION = 2

Origin = Literal["starter", "import", "download"]


@dataclass(frozen=True)
class EndpointRecord:
    patients: int
    events: int
    weak: bool


@dataclass(frozen=True)
class LayerRecord:
    """`unit` is that of the source file; `scale` describes the stored values."""

    unit: str
    scale: str
    features: int
    patients: int
    normals: int
    panel: bool = False


@dataclass(frozen=True)
class Manifest:
    """`sources` gives each file's SHA-256, and `downloads` the `address` and `date` of those that were fetched."""

    name: str
    title: str
    cancer: str
    tissue: str
    citation: str
    time_origin: str
    origin: Origin
    tcga: bool
    patients: int
    default_endpoint: str
    endpoints: dict[str, EndpointRecord]
    layers: dict[str, LayerRecord]
    sources: dict[str, str]
    understood: list[str]
    dropped: list[str]
    downloads: dict[str, dict[str, str]] = field(default_factory=dict)


def encode(manifest: Manifest, digests: dict[str, str], folder: str) -> str:
    return json.dumps({"format": FORMAT_VERSION, "folder": folder, "digests": digests, **asdict(manifest)}, indent=1)


def decode(text: str) -> tuple[Manifest, dict[str, str], str]:
    """The manifest, a digest of each part of the data, and the folder that holds the data."""
    fields = json.loads(text)
    if (version := fields.pop("format")) > FORMAT_VERSION:
        raise AnalysisError(f"This store has format {version}, from a newer Prognomap. Upgrade to open it.")
    digests, folder = fields.pop("digests"), fields.pop("folder")
    fields["endpoints"] = {name: EndpointRecord(**record) for name, record in fields["endpoints"].items()}
    fields["layers"] = {name: LayerRecord(**record) for name, record in fields["layers"].items()}
    return Manifest(**fields), digests, folder
