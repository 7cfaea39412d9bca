"""Survival by a gene's alterations: who is in which group, in one cohort's curves and across cohorts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import pandas as pd

from core.atlas.actionable import ActionableTable, gene_rule
from core.atlas.alterations import gene_findings
from core.atlas.cohort import Cohort, Patients
from core.errors import AnalysisError
from core.methods.alteration_rules import Assay, Rule
from core.methods.feature_scan import fit_features
from core.methods.grouping import Grouping
from core.queries.curves import CurveOptions, Curves, grouped_curves, selected_patients, with_unassayed
from core.queries.genes import with_cohort_facts
from core.queries.mutations import findings_in, is_mutation
from core.stats.arrays import Floats, Ints
from core.stats.outcome import MIN_GROUP

Kind = Literal["mutated", "hotspot", "truncating", "variant", "pair"]

NOT_SHOWN, NOT_ASSAYED = -1, -2
MIN_HOTSPOT_SHARE = 0.05
COLUMNS = [
    *("cohort", "gene", "contrast", "endpoint", "adjusted_for", "n", "events"),
    *("hr", "ci_low", "ci_high", "z", "p", "mutated", "hr_unadjusted", "note"),
]


@dataclass(frozen=True)
class Contrast:
    """The last of the `labels` is compared with the first. `rules` gives the variant, or the hotspots."""

    gene: str
    kind: Kind
    labels: tuple[str, ...]
    description: str
    rules: tuple[Rule, ...] = ()
    partner: str = ""

    @property
    def title(self) -> str:
        return f"{self.labels[-1]} vs {self.labels[0][0].lower()}{self.labels[0][1:]}"

    @property
    def subject(self) -> str:
        if self.kind == "variant":
            return f"{self.gene} {self.rules[0].text}"
        which = {"pair": f" and {self.partner}", "hotspot": " hotspot", "truncating": " truncating"}
        return f"{self.gene}{which.get(self.kind, '')} mutation"

    @property
    def assay(self) -> Assay:
        return self.rules[0].assay if self.kind == "variant" else "mutations"


def hotspot_rules(cohorts: Sequence[Cohort], gene: str, table: ActionableTable) -> tuple[Rule, ...]:
    """The table's named residues and exons; failing those, residues that recur in these cohorts."""
    if named := tuple(rule for rule in table.rules(gene) if rule.is_hotspot):
        return named
    mutations = [one for found in findings_in(cohorts, gene) for one in found.alterations if is_mutation(one)]
    sites = Counter(site for _, site in {(m.patient, m.change.site) for m in mutations if m.effect == "missense"})
    needed = max(MIN_GROUP, MIN_HOTSPOT_SHARE * len({one.patient for one in mutations}))
    if not (recurrent := sorted(site for site, n in sites.items() if n >= needed and site[:1].isalpha())):
        raise AnalysisError(f"{gene} has no hotspot: the table names none, and no residue recurs often enough here.")
    return tuple(Rule(site, effects=("missense",), sites=frozenset([site])) for site in recurrent)


def contrast_of(
    cohorts: Sequence[Cohort], table: ActionableTable, gene: str, kind: Kind, *, variant: str = "", partner: str = ""
) -> Contrast:
    match kind:
        case "mutated":
            return Contrast(gene, kind, ("Wild type", "Mutated"), "grouped by non-silent mutation")
        case "hotspot":
            rules = hotspot_rules(cohorts, gene, table)
            words = f"grouped by mutation at a hotspot ({', '.join(rule.text for rule in rules)}) or elsewhere"
            return Contrast(gene, kind, ("Other mutation", "Hotspot"), words, rules)
        case "truncating":
            words = "grouped by a truncating or splice-site mutation, or else a missense one"
            return Contrast(gene, kind, ("Missense", "Truncating"), words, (gene_rule(gene, "truncating"),))
        case "variant" if variant:
            rule = gene_rule(gene, variant)
            others = ("Wild type", "Other mutation") if rule.assay == "mutations" else (f"No {rule.text}",)
            label = rule.text[0].upper() + rule.text[1:]
            return Contrast(gene, kind, (*others, label), f"grouped by {gene} {rule.text}", (rule,))
        case "pair" if partner and partner != gene:
            labels = ("Neither", f"{gene} only", f"{partner} only", f"{gene} and {partner}")
            return Contrast(gene, kind, labels, "grouped by non-silent mutation of either gene", partner=partner)
    raise AnalysisError("Type a second gene." if kind == "pair" else "Type a variant, such as V600E, G12 or deletion.")


@lru_cache(maxsize=256)
def group_codes(cohort: Cohort, contrast: Contrast) -> Ints:
    """For each of the cohort's patients, the number of their label, `NOT_SHOWN` or `NOT_ASSAYED`."""
    found = gene_findings(cohort, contrast.gene)
    assayed, mutated = found.assayed_for(contrast.assay), found.carriers(is_mutation)
    carries, vague = found.matching(contrast.rules)
    match contrast.kind:
        case "mutated":
            codes = mutated.astype(np.int64)
        case "hotspot":
            codes = np.where(mutated, carries, NOT_SHOWN)
        case "truncating":
            codes = np.select([carries, found.carriers(lambda one: one.effect == "missense")], [1, 0], NOT_SHOWN)
        case "variant":
            codes = np.where(carries, len(contrast.labels) - 1, mutated & (contrast.assay == "mutations"))
        case "pair":
            other = gene_findings(cohort, contrast.partner)
            assayed, codes = assayed & other.assayed_for("mutations"), mutated + 2 * other.carriers(is_mutation)
    for rule in contrast.rules:
        assayed = assayed & found.can_show(rule)
    return np.where(assayed & ~vague, codes, NOT_ASSAYED)


def contrast_curves(cohort: Cohort, contrast: Contrast, options: CurveOptions) -> Curves:
    """Of three or four groups, those too small for a curve are left out."""
    patients, selection = selected_patients(cohort, None, options)
    codes = group_codes(cohort, contrast)[patients.columns]
    if not (assayed := codes != NOT_ASSAYED).any():
        raise cohort.lacks(f"{contrast.subject}: not assayed")
    patients, codes, labels = patients[assayed], codes[assayed], contrast.labels
    sizes = np.bincount(codes[codes >= 0], minlength=len(labels))
    drawn = [code for code, n in enumerate(sizes) if n >= MIN_GROUP]
    if len(drawn) < 2 or contrast.kind != "pair":
        drawn = sorted({0, *drawn, len(labels) - 1})
    small = [f"“{labels[code]}” ({n})" for code, n in enumerate(sizes) if n and code not in drawn]
    renumbered = np.full(len(labels) + 1, NOT_SHOWN)
    renumbered[drawn] = np.arange(len(drawn))
    groups = Grouping(
        tuple(labels[code] for code in drawn),
        renumbered[codes],
        contrast.description + f"; too few to draw: {', '.join(small)}" * bool(small),
        ordered=drawn[0] == 0 and drawn[-1] == len(labels) - 1,
    )
    values = pd.Series(np.array([*labels, "wild type or other"])[codes])
    return replace(
        with_unassayed(grouped_curves(cohort, patients, values, groups, options), options), selection=selection
    )


def compared_groups(cohort: Cohort, contrast: Contrast, endpoint: str) -> tuple[Patients, Floats]:
    """1 for the last group, 0 for the first and NaN for the rest, among the assayed patients."""
    patients = cohort.patients(endpoint)
    codes = group_codes(cohort, contrast)[patients.columns]
    values = np.select([codes == 0, codes == len(contrast.labels) - 1], [0.0, 1.0], np.nan)
    return patients[codes != NOT_ASSAYED], values[codes != NOT_ASSAYED]


def smaller_group(cohort: Cohort, contrast: Contrast) -> int:
    codes = group_codes(cohort, contrast)
    return int(min((codes == 0).sum(), (codes == len(contrast.labels) - 1).sum()))


def _fitted(cohort: Cohort, contrast: Contrast, endpoint: str, adjust: Sequence[str]) -> dict[Any, Any]:
    if endpoint not in cohort.manifest.endpoints:
        return {"note": f"{endpoint} is not recorded"}
    if (group_codes(cohort, contrast) == NOT_ASSAYED).all():
        return {"note": "not assayed"}
    if (n := smaller_group(cohort, contrast)) < MIN_GROUP:
        return {"note": f"too few patients in a group ({n})"}
    patients, values = compared_groups(cohort, contrast, endpoint)
    everyone = np.arange(len(values))
    fit = fit_features(values[None], everyone, patients.outcome, patients.covariates, adjust=adjust, grouped=True)
    return dict(zip(fit.columns, fit.to_numpy()[0], strict=True))


def contrast_rows(
    cohorts: Sequence[Cohort], contrast: Contrast, endpoint: str | None = None, adjust: Sequence[str] = ()
) -> pd.DataFrame:
    """A forest's rows. `mutated` is the size of the last group."""
    rows = []
    for cohort in cohorts:
        name = endpoint or cohort.manifest.default_endpoint
        rows.append({"cohort": cohort.name, "endpoint": name, **_fitted(cohort, contrast, name, adjust)})
    table = pd.DataFrame(rows).rename(columns={"n_exposed": "mutated"}).reindex(columns=[*COLUMNS, "se"])
    table = table.assign(gene=contrast.gene, contrast=contrast.title, layer="mutations", prognostic=False)
    table = table.astype({"adjusted_for": "string", **dict.fromkeys(("n", "events", "mutated"), "Int64")})
    return with_cohort_facts(table.fillna({"adjusted_for": ""}), cohorts)
