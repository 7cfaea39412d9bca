"""Gene sets in one cohort, and one gene set across cohorts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from core.atlas.cohort import Cohort, Patients
from core.atlas.collections import CATALOGUE
from core.atlas.gene_sets import GeneSet, gene_sets
from core.errors import AnalysisError, PendingError
from core.methods import cges, mps, pcm, set_controls
from core.methods.comparison import Effect, effect_of, require_events
from core.methods.grouping import Grouping, by_value
from core.methods.set_index import SetIndex
from core.queries.curves import CurveOptions, Curves, grouped_curves, held_out_curves
from core.queries.fetching import Fetch, Gathering, NotStoredError
from core.queries.genes import Profile, short_reason, with_cohort_facts
from core.recipes.composites import CompositeScreen, Signatures
from core.recipes.modules import ModuleControls, ModuleScores, ModuleTests, PrognosticModules
from core.recipes.set_inputs import usable_expression
from core.stats.arrays import Floats, Numbers
from core.stats.outcome import MIN_EVENTS, MIN_GROUP

Method = Literal["mps", "cges", "signature"]

COMPOSITES: dict[Method, type[CompositeScreen | Signatures]] = {"cges": CompositeScreen, "signature": Signatures}
SHARED_COLUMNS = ["set", "genes", "endpoint", "n", "events", "hr", "ci_low", "ci_high", "p", "q", "prognostic", "note"]
PCM_COLUMNS = ["q", "prognostic", "published_criteria", "group_size", "log_rank_chi2"]
OWN_COLUMNS = {
    "mps": ["adjusted_for", "z", "cox_q", "inflation", "threshold", *PCM_COLUMNS[2:]],
    "cges": [
        "adjusted_for",
        "z",
        "chi2",
        "permutations",
        "gsea_es",
        "gsea_nes",
        "gsea_p",
        "leading_edge_genes",
        "published_criteria",
    ],
    "signature": ["adjusted_for", "z", "inflation"],
}


def _with_pcms(tests: pd.DataFrame, modules: pd.DataFrame) -> pd.DataFrame:
    """The PCM procedure has no covariates, so an adjusted claim must pass the adjusted Cox q as well."""
    table = tests.assign(**modules[PCM_COLUMNS])
    q = table["q"].astype(float)
    q = q.where(table["adjusted_for"] == "", np.maximum(q, table["cox_q"].astype(float)))
    return table.assign(q=q, prognostic=q <= pcm.MAX_Q)


def set_table(
    cohort: Cohort,
    method: Method,
    fetch: Fetch,
    *,
    sets: str = CATALOGUE,
    endpoint: str | None = None,
    adjust: tuple[str, ...] = (),
) -> pd.DataFrame:
    """A row a set, in the order of the source."""
    endpoint = cohort.endpoint(endpoint)
    if method == "mps":
        table = fetch(ModuleTests(cohort, endpoint, adjust, sets=sets)).table()
        try:
            table = _with_pcms(table, fetch(PrognosticModules(cohort, endpoint, sets=sets)).table())
        except (PendingError, NotStoredError):
            raise
        except AnalysisError as error:
            table = table.assign(prognostic=False, note=table["note"].replace("", str(error)))
    else:
        table = fetch(COMPOSITES[method](cohort, endpoint, adjust, sets=sets)).table()
    return table.assign(endpoint=endpoint).reindex(columns=[*SHARED_COLUMNS, *OWN_COLUMNS[method]])


def score_table(
    cohort: Cohort,
    method: Method,
    fetch: Fetch,
    *,
    sets: str = CATALOGUE,
    endpoint: str | None = None,
    adjust: tuple[str, ...] = (),
) -> pd.DataFrame:
    """Sets × patients, empty for a set with too few measured genes."""
    names = gene_sets(ModuleScores(cohort).store, sets).table["set"]
    if method == "mps":
        values = fetch(ModuleScores(cohort, sets=sets)).array("scores")
        scores = pd.DataFrame(values, index=names, columns=cohort.layer("expression").patients)
    else:
        recipe = COMPOSITES[method](cohort, cohort.endpoint(endpoint), adjust, sets=sets)
        scores = recipe.scores().reindex(names)
    return scores.rename_axis(index="set", columns=None).reset_index()


def _row(
    cohort: Cohort, method: Method, chosen: GeneSet, gather: Gathering, endpoint: str, adjust: tuple[str, ...]
) -> dict[Any, Any]:
    number, sets = chosen.number, chosen.sets.source
    tests = gather((ModuleTests if method == "mps" else CompositeScreen)(cohort, endpoint, adjust, sets=sets))
    if isinstance(tests, AnalysisError):
        return {"note": short_reason(tests, cohort, endpoint)}
    row = tests.row(number)
    if method == "mps" and not isinstance(
        modules := gather(PrognosticModules(cohort, endpoint, sets=sets)), AnalysisError
    ):
        return _with_pcms(pd.DataFrame([row]), pd.DataFrame([modules.row(number)])).iloc[0].to_dict()
    return row


def set_profile(
    chosen: GeneSet,
    method: Method,
    cohorts: Sequence[Cohort],
    fetch: Fetch,
    *,
    endpoint: str | None = None,
    adjust: tuple[str, ...] = (),
) -> Profile:
    """The set in each cohort that has expression."""
    gather, rows = Gathering(fetch), []
    for cohort in cohorts:
        if "expression" in cohort.manifest.layers:
            own = (endpoint or cohort.manifest.default_endpoint).upper()
            rows.append({**_row(cohort, method, chosen, gather, own, adjust), "cohort": cohort.name, "endpoint": own})
    columns = ["cohort", *SHARED_COLUMNS, *OWN_COLUMNS[method], "se"]
    table = pd.DataFrame(rows, columns=columns).astype(
        dict.fromkeys(("hr", "ci_low", "ci_high", "p", "q", "se", *["cox_q"] * (method == "mps")), float)
    )
    table = table.astype(dict.fromkeys(("genes", "n", "events"), "Int64")).assign(
        prognostic=table["prognostic"].eq(True)
    )
    return Profile(with_cohort_facts(table, cohorts), gather.waiting)


def _require_scored(row: dict[str, Any], cohort: Cohort, minimum: int) -> None:
    if row["genes"] < minimum:
        raise cohort.lacks(f"Too few of this set's genes are measured ({row['genes']}; {minimum} are needed)")


@dataclass(frozen=True)
class ModuleCurves:
    """`beaten` is the share of random sets of `random_size` genes that have a larger unadjusted p."""

    curves: Curves
    genes: int
    beaten: float
    random_size: int
    beyond_proliferation: Effect | None


def _module_groups(values: Floats, signs: Numbers, patients: Patients) -> Grouping:
    """MPS+ against MPS-. Most sets are clearly perturbed in too few patients for that, and split at the median."""
    n_minus, n_plus = np.count_nonzero(signs < 0), np.count_nonzero(signs > 0)
    if min(n_minus, n_plus) >= MIN_GROUP and patients.outcome[signs != 0].n_events >= MIN_EVENTS:
        description = "grouped by a score past the top 1% of its null, down (MPS-) or up (MPS+)"
        return Grouping(("MPS-", "MPS+"), np.select([signs < 0, signs > 0], [0, 1], -1), description)
    description = f"split at the median score, as too few are past its threshold ({n_plus} MPS+, {n_minus} MPS-)"
    return replace(by_value(values, patients.outcome), labels=("Low score", "High score"), description=description)


def module_curves(cohort: Cohort, chosen: GeneSet, options: CurveOptions, fetch: Fetch) -> ModuleCurves:
    endpoint = cohort.endpoint(options.endpoint)
    stored, patients = fetch(ModuleScores(cohort, sets=chosen.sets.source)), cohort.patients(endpoint, "expression")
    _require_scored(row := stored.row(chosen.number), cohort, mps.MIN_SET_SIZE)
    scores = stored.array("scores")[[chosen.number]][:, patients.columns]
    values = scores[0].astype(float)
    require_events(patients.outcome)
    groups = _module_groups(values, np.sign(mps.past_threshold(scores, np.array([row["threshold"]]))[0]), patients)

    def effect(adjust: Sequence[str], covariates: pd.DataFrame = patients.covariates) -> Effect:
        return effect_of(values, patients.outcome, covariates, adjust, grouped=False)

    continuous = effect(options.adjust)
    plain = effect(()) if options.adjust else continuous
    curves = replace(grouped_curves(cohort, patients, values, groups, options), continuous=continuous)
    controls = fetch(ModuleControls(cohort, endpoint))
    beaten, size = set_controls.share_of_random_sets_beaten(controls.table(), row["genes"], plain.p)
    covariates = patients.covariates.assign(proliferation=controls.array("proliferation")[patients.columns])
    beyond = effect((*options.adjust, "proliferation"), covariates)
    return ModuleCurves(curves, row["genes"], beaten, size, beyond if "proliferation" in beyond.adjusted_for else None)


def composite_curves(
    cohort: Cohort, chosen: GeneSet, options: CurveOptions, fetch: Fetch
) -> tuple[Curves, dict[str, Any]]:
    """Curves of the held-out scores, and the set's stored test."""
    recipe = CompositeScreen(cohort, cohort.endpoint(options.endpoint), options.adjust, sets=chosen.sets.source)
    _require_scored(row := fetch(recipe).row(chosen.number), cohort, cges.MIN_SET_SIZE)
    expression = usable_expression(cohort, genes=chosen.members)
    (scores,) = cges.held_out_scores(recipe.study(expression), SetIndex.of([np.arange(len(expression.genes))]))
    return held_out_curves(cohort, recipe.selection()[0], scores, "score", options), row
