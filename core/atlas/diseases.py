"""Whether a disease that a table names takes in a cohort's cancer."""

from collections.abc import Sequence
from functools import cache

from core.atlas.reference import reference_table, tcga_cancers

ALL_SOLID = ("solid tumours", "solid tumors", "solid tumor")


@cache
def _known() -> dict[str, frozenset[str]]:
    """Each name's codes: TCGA's where it has one, and otherwise OncoTree's."""
    table = reference_table("diseases.tsv")
    known = {cancer.title: [code] for code, cancer in tcga_cancers().items()}
    for disease, codes, others in table[["disease", "codes", "also_called"]].to_numpy():
        known |= {code: [code] for code in codes.split()}
        known |= dict.fromkeys(filter(None, (disease, *others.split("|"))), codes.split())
    known |= dict.fromkeys(ALL_SOLID, " ".join(table.loc[table["solid"] == "yes", "codes"]).split())
    return {name.casefold(): frozenset(codes) for name, codes in known.items()}


def is_known(cancer: str) -> bool:
    return cancer.casefold() in _known()


def _codes(name: str) -> frozenset[str]:
    return _known().get(name.casefold(), frozenset([name.casefold()]))


def covers(diseases: Sequence[str], cancer: str) -> bool:
    """All of the cancer must lie within them: "lung cancer" is not within "lung adenocarcinoma". "not X" excludes."""
    left_out = [name[4:] for name in diseases if name.lower().startswith("not ")]
    inside, outside = ({code for name in names for code in _codes(name)} for names in (diseases, left_out))
    return _codes(cancer) <= inside - outside


def is_related(disease: str, cancer: str) -> bool:
    """A name that we do not list, but that holds this cancer's: "Her2-receptor Positive Breast Cancer"."""
    names = (name for name, codes in _known().items() if _codes(cancer) <= codes and name not in ALL_SOLID)
    return not is_known(disease) and any(f" {name} " in f" {disease.casefold()} " for name in names)
