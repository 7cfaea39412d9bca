"""What goes with a gene's alterations in one cohort: its own expression, and mutations of other genes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.atlas.alterations import gene_findings, layer_columns
from core.atlas.cohort import Cohort
from core.atlas.reference import driver_genes
from core.errors import AnalysisError
from core.methods.alteration_rules import AMPLIFICATION, DELETION, FUSION
from core.methods.co_occurrence import co_occurrence
from core.queries.curves import feature_values
from core.queries.fetching import Fetch
from core.queries.selection import judged
from core.stats.arrays import Floats
from core.stats.outcome import MIN_GROUP

UNALTERED = "Not altered"
# A patient with several alterations is in the first of these.
EXPRESSION_GROUPS = (AMPLIFICATION, DELETION, FUSION, "Truncating", "Splice site", "In frame", "Missense", "Other")
N_COMMONEST, MAX_PARTNERS = 50, 300


@dataclass(frozen=True)
class ExpressionGroups:
    """`tests` compares each group with the patients who have no alteration."""

    patients: pd.DataFrame
    tests: pd.DataFrame


def expression_by_alteration(cohort: Cohort, gene: str, values: Floats | None = None) -> ExpressionGroups:
    """The gene's own expression, or other `values` of the same tumours."""
    from scipy.stats import mannwhitneyu  # slow to import, and the command line never needs it

    values, found = (
        feature_values(cohort, "expression", gene) if values is None else values,
        gene_findings(cohort, gene),
    )
    assays = [assayed for assayed in found.assayed[:2, 0] if assayed.any()]
    groups = np.where(np.all(assays, axis=0) if assays else np.zeros(len(cohort.follow_up)), UNALTERED, "").astype(
        object
    )
    for kind in reversed(EXPRESSION_GROUPS):
        groups[found.carriers(lambda one: one.kind == kind)] = kind  # noqa: B023
    rows = pd.DataFrame({"patient": cohort.layer("expression").patients, "value": values})
    rows = rows.assign(group=groups[layer_columns(cohort, "expression")]).query("group != ''").dropna()
    samples = {name: rows.loc[rows["group"] == name, "value"] for name in (UNALTERED, *EXPRESSION_GROUPS)}
    if (base := samples[UNALTERED]).size == len(rows):
        raise AnalysisError(f"No patient of {cohort.name} has both expression data and a known alteration of {gene}.")
    tests = []
    for name, sample in samples.items():
        if len(sample):
            tested = name != UNALTERED and min(len(sample), len(base)) >= MIN_GROUP
            p = mannwhitneyu(sample, base, method="asymptotic").pvalue if tested else np.nan
            tests.append((name, len(sample), sample.median(), p))
    return ExpressionGroups(rows, pd.DataFrame(tests, columns=["group", "n", "median", "p"]))


def partner_genes(cohort: Cohort, gene: str, fetch: Fetch) -> pd.DataFrame:
    """Tests against the cohort's most often mutated genes and its known drivers, the smallest p first."""
    part, mutated = judged(cohort, fetch), cohort.mutation_states([gene])[0]
    if np.isnan(mutated).all():
        raise cohort.lacks(f"{gene} was not sequenced")
    if (n_mutated := int(np.nansum(mutated))) < MIN_GROUP:
        raise AnalysisError(
            f"Too few patients of {cohort.name} have a {gene} mutation ({n_mutated}). Try another cohort."
        )
    common = part.result.table("genes").query("mutated >= @MIN_GROUP and gene != @gene")["gene"]
    known = common.isin(driver_genes() | set(part.table["gene"])) | (np.arange(len(common)) < N_COMMONEST)
    if not (partners := list(common[known][:MAX_PARTNERS])):
        raise AnalysisError(f"No other gene is mutated in {MIN_GROUP} patients of {cohort.name}.")
    burden, panels = part.patients["mutated_genes"].to_numpy(), pd.factorize(cohort.panel_sizes)[0]
    tests = co_occurrence(mutated, cohort.mutation_states(partners), burden, panels)
    tests = tests.rename(columns={"first": "mutated", "second": "partner_mutated"})
    tendency = np.where(tests["both"] > tests["expected"], "together", "exclusive")
    named = pd.DataFrame({"gene": gene, "partner": partners, "tendency": tendency})
    return pd.concat([named, tests], axis=1).query("n > 0").sort_values("p", kind="stable")
