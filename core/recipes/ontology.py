"""Gene Ontology enrichment of a set's genes, and of each prognostic module that stands for a cluster."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from core.atlas.files import Contents
from core.atlas.gene_sets import GeneSet, GeneSets, gene_sets
from core.atlas.store import Store
from core.methods.feature_scan import MAX_Q
from core.methods.over_representation import term_enrichment
from core.methods.set_index import SetIndex
from core.recipes.modules import PrognosticModules
from core.stats.parallel import Progress

N_TERMS = 5


@lru_cache(maxsize=2)
def _terms(catalogue: GeneSets) -> tuple[pd.DataFrame, pd.Index, SetIndex]:
    is_term = catalogue.table["collection"].str.startswith("C5_GO").to_numpy()
    genes, index = catalogue.index.subset(is_term).compact()
    return catalogue.table.loc[is_term, ["set"]].reset_index(drop=True), catalogue.genes[genes], index


def ontology_terms(store: Store, chosen: GeneSet) -> pd.DataFrame:
    """Terms that share a gene with the set, the smallest p first. The background is every gene that has a term."""
    names, annotated, terms = _terms(gene_sets(store))
    genes = chosen.among(annotated).members
    table = pd.concat([names.rename(columns={"set": "term"}), term_enrichment(genes, terms, len(annotated))], axis=1)
    table = table[(table["shared"] > 0) & (table["term"] != chosen.about["set"])]
    return table.assign(annotated_genes=len(genes)).sort_values("p", kind="stable")


@dataclass(frozen=True)
class ModuleOntology(PrognosticModules):
    kind, version = "pcm_ontology", 1

    @property
    def title(self) -> str:
        return f"Ontology of the prognostic modules in {self.cohort.name} ({self.endpoint})"

    @property
    def found(self) -> PrognosticModules:
        return PrognosticModules(self.cohort, self.endpoint, sets=self.sets)

    def inputs(self) -> object:
        return self.found.result.key

    def compute(self, progress: Progress) -> Contents:
        found, sets, tables = self.found.get().table(), gene_sets(self.store, self.sets), []
        for place, number in enumerate(numbers := np.flatnonzero(found["set"] == found["exemplar"]).tolist()):
            terms = ontology_terms(self.store, GeneSet(sets, number))
            tables.append(terms[terms["q"] <= MAX_Q].head(N_TERMS).assign(set=found["set"].iloc[number]))
            progress(place / len(numbers))
        columns = ["set", "annotated_genes", "term", "term_genes", "shared", "expected", "p", "q"]
        return {"table": pd.concat(tables)[columns] if tables else pd.DataFrame(columns=columns)}
