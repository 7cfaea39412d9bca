"""One run of motif discovery: search some genes, test on the others, and correct over everything that was tested."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from core.methods.motifs import held_out
from core.methods.motifs.information import Information, composition_strata
from core.methods.motifs.kernels import UNKNOWN
from core.methods.motifs.pattern import Pattern
from core.methods.motifs.search import LINEAR, STEM_LOOPS, Shape, adds_to, search
from core.methods.motifs.sequences import Scanner, composition, encode, fine_composition, packed, without_copies
from core.stats.arrays import Bools, Ints, Numbers
from core.stats.multiplicity import holm
from core.stats.parallel import Progress, one_blas_thread, parallel_map, part, silent

MIN_GENES, MIN_BASES = 500, 30
SEARCH_SHARE = 0.6
MAX_P, MIN_JACKKNIFE = 0.05, 6
SEED = 2007
KINDS = {"linear": LINEAR, "structural": STEM_LOOPS}
COLUMNS = {
    **dict.fromkeys(("motif", "region", "kind", "structure", "profile"), str),
    **dict.fromkeys(("z", "p", "p_adjusted"), float),
    "jackknife": int,
    "bits": float,
    **dict.fromkeys(("cluster", "cluster_genes", "with_motif"), int),
    "expected": float,
    "reported": bool,
    "note": str,
}
CLUSTER_COLUMNS = ["candidate", "cluster", "genes", "with_motif", "expected", "z"]


@dataclass(frozen=True, eq=False)
class Region:
    """The genes that have a sequence of their own and a cluster. An `rna` region has one strand, and can fold."""

    name: str
    rna: bool
    genes: pd.Index
    codes: Numbers
    profiles: Mapping[str, Ints]

    @classmethod
    def of(cls, name: str, sequences: pd.Series, clusters: pd.DataFrame, *, rna: bool) -> Region:
        """Both are indexed by gene, and `clusters` has a column a profile. A gene that is mostly a copy is left out."""
        genes = sequences.index.intersection(clusters.index).sort_values()
        whole = encode(sequences[genes].tolist())
        codes = without_copies(whole, both_strands=not rna)
        n_own, n_all = ((rows != UNKNOWN).sum(axis=1) for rows in (codes, whole))
        genes, codes = genes[kept := n_own >= np.maximum(n_all / 2, MIN_BASES)], codes[kept]
        return cls(name, rna, genes, codes, {key: clusters.loc[genes, key].to_numpy(np.int64) for key in clusters})

    @cached_property
    def searched(self) -> Bools:
        return np.random.default_rng(SEED).permutation(len(self.genes)) < SEARCH_SHARE * len(self.genes)

    @cached_property
    def composition(self) -> Numbers:
        return composition(self.codes)

    @cached_property
    def scanner(self) -> Scanner:
        return Scanner(self.codes, both_strands=not self.rna)

    def information(self, genes: Bools | slice) -> Information:
        return Information([own[genes] for own in self.profiles.values()], composition_strata(self.composition[genes]))

    @cached_property
    def overall(self) -> Information:
        return self.information(slice(None))


@dataclass(frozen=True)
class Candidate:
    region: Region
    profile: int
    pattern: Pattern
    holds: Bools
    row: dict[str, object]

    @cached_property
    def information(self) -> Information:
        return self.region.overall.only(self.profile)

    @property
    def presence(self) -> Numbers:
        return packed(self.holds[None])


def _tested(region: Region, in_search: Information, terms: Numbers, profile: int, pattern: Pattern) -> Candidate:
    """The searched genes say which clusters should have more of the motif and which fewer, so the test is one-sided."""
    holds, unseen, own = region.scanner.holds(pattern), ~region.searched, in_search.only(profile)
    name, labels = list(region.profiles.items())[profile]
    observed, expected, z = own.enrichment(packed(holds[region.searched]))
    leaning = np.zeros(labels.max() + 1)
    leaning[: len(z)] = (observed - expected) / np.maximum(own.sizes, 1) * (1 - 2 / np.maximum(z**2, 2))
    # A stem-loop must beat the same letters unfolded, or it is a linear motif in disguise.
    eligible = region.scanner.holds(Pattern(pattern.masks))[unseen] if pattern.stem else np.ones(unseen.sum(), bool)
    random = np.random.default_rng([SEED, profile, pattern.stem, *pattern.masks])
    verdict = held_out.judge(holds[unseen], leaning[labels[unseen]], terms, eligible, random)
    in_cluster = labels[unseen] == (cluster := int(z.argmax()))
    row = {
        "motif": pattern.letters(rna=region.rna),
        "region": region.name,
        "kind": "structural" if pattern.stem else "linear",
        "structure": pattern.structure,
        "profile": name,
        "z": verdict.z,
        "p": verdict.p,
        "jackknife": verdict.jackknife,
        "bits": own.statistic(packed(holds[None, region.searched]))[0, 0] / (2 * len(own.strata) * np.log(2)),
        "cluster": cluster + 1,
        "cluster_genes": in_cluster.sum(),
        "with_motif": holds[unseen][in_cluster].sum(),
        "expected": verdict.chance[in_cluster].sum(),
    }
    return Candidate(region, profile, pattern, holds, row)


def _candidates(region: Region, kinds: Sequence[Sequence[Shape]], progress: Progress) -> list[Candidate]:
    scanner = Scanner(region.codes[region.searched], both_strands=not region.rna)
    information, found = region.information(region.searched), []
    for number, shapes in enumerate(kinds):
        own = search(scanner, information, shapes, part(progress, *(0.9 * (number + n) / len(kinds) for n in (0, 1))))
        for profile, patterns in enumerate(own):
            spelt = patterns if region.rna else [pattern.on_purine_strand() for pattern in patterns]
            found += [(profile, pattern) for pattern in dict.fromkeys(spelt)]
    terms = held_out.flexible_terms(
        region.composition[~region.searched], fine_composition(region.codes[~region.searched])
    )
    return parallel_map(lambda one: _tested(region, information, terms, *one), found, part(progress, 0.9, 1))


def _without_echoes(candidates: Sequence[Candidate], passed: Ints) -> dict[int, int]:
    """For each motif that passed, the better one that makes it redundant, or else itself."""
    stands_for: dict[int, int] = {}

    def strength(number: int) -> float:
        return -candidates[number].information.excess(candidates[number].presence)[0]

    for number in sorted(passed, key=strength):
        own = candidates[number]
        better = (n for n in stands_for if stands_for[n] == n and candidates[n].region is own.region)
        echoed = (n for n in better if not adds_to(candidates[n].holds, own.presence, own.information)[0])
        stands_for[number] = next(echoed, number)
    return stands_for


def _by_cluster(number: int, candidate: Candidate) -> pd.DataFrame:
    observed, expected, z = candidate.information.enrichment(candidate.presence[0])
    sizes = candidate.information.sizes.astype(int)
    values = (number, np.arange(len(z)) + 1, sizes, observed.astype(int), expected, z)
    return pd.DataFrame(dict(zip(CLUSTER_COLUMNS, values, strict=True)))[sizes > 0]


def discover(
    regions: Sequence[Region], kinds: Sequence[str] = tuple(KINDS), progress: Progress = silent
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every candidate, the highest z first; and each reported one's counts in every cluster, by its row's number."""
    candidates: list[Candidate] = []
    with one_blas_thread:
        for number, region in enumerate(regions):
            shapes = [KINDS[kind] for kind in kinds if region.rna or kind == "linear"]
            candidates += _candidates(region, shapes, part(progress, *((number + n) / len(regions) for n in (0, 1))))
    table = pd.DataFrame([one.row for one in candidates], columns=list(COLUMNS))
    table = table.sort_values("z", ascending=False, kind="stable")
    candidates, table = [candidates[number] for number in table.index], table.reset_index(drop=True)
    table["p_adjusted"] = holm(table["p"].to_numpy(float))
    failures = [table["p_adjusted"] > MAX_P, table["jackknife"] < MIN_JACKKNIFE]
    notes = np.select(failures, ["not confirmed in the held-out genes", "fails the jackknife"], "").astype(object)
    for number, better in _without_echoes(candidates, np.flatnonzero(notes == "")).items():
        notes[number] = f"redundant given {table['motif'][better]}" * int(better != number)
    table = table.assign(reported=notes == "", note=notes).astype(COLUMNS)
    counts = [_by_cluster(int(number), candidates[number]) for number in np.flatnonzero(notes == "")]
    return table, pd.concat(counts, ignore_index=True) if counts else pd.DataFrame(columns=CLUSTER_COLUMNS, dtype=int)
