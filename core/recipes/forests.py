"""One repeat of ten-fold forests on modules or on subtypes, against and with other features."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from core.atlas.cohort import Cohort
from core.atlas.collections import CATALOGUE
from core.atlas.files import Contents
from core.errors import AnalysisError
from core.methods import forest_comparison, forest_features, mps
from core.methods.covariates import CLINICAL, design
from core.methods.forest_comparison import N_FOLDS, N_REPEATS
from core.recipes.model_inputs import population
from core.recipes.modules import PrognosticModules
from core.recipes.recipe import Recipe
from core.recipes.set_inputs import usable_expression
from core.recipes.subtypes import usable_rows
from core.stats.arrays import Bools, Floats, Numbers
from core.stats.parallel import Progress, one_blas_thread, parallel_map, part

# Two a fold. With fewer, most folds have no pair of patients to compare.
MIN_FOREST_EVENTS = 2 * N_FOLDS
MODULES, BEST_MODULE, SUBTYPES = "modules", "best_module", "_subtypes"
# What modules are set against; "+" joins groups of features.
RIVALS = ("clinical", "mutations", "copy_number", "immune", "clinical+mutations", "clinical+copy_number")
CHOOSERS: dict[str, Callable[[Numbers, Bools], Floats]] = {
    "mutations": forest_features.mutated_genes,
    "copy_number": forest_features.copy_number_genes,
    "immune": lambda values, _: values.T.astype(float),
}


@dataclass(frozen=True)
class Contest:
    """The `subject`, its `rival` (if any) and both together are tested on the same `patients`."""

    subject: str
    rival: str
    patients: pd.Index

    @property
    def models(self) -> list[str]:
        together = [f"{self.rival}+{self.subject}"] * (self.rival not in ("", BEST_MODULE))
        return [*filter(None, [self.rival]), self.subject, *together]


def _layer_of(group: str) -> str | None:
    return {MODULES: "expression", BEST_MODULE: "expression", "clinical": None}.get(group, group.removesuffix(SUBTYPES))


@dataclass(frozen=True)
class Forests(Recipe):
    """`risks` has a row for each contest, model and patient; `features` counts each group's features in each fold."""

    named_stage = "forests"

    endpoint: str
    repeat: int = 0

    @abstractmethod
    def pairs(self) -> Iterable[tuple[str, str]]:
        """Each subject and rival that would be compared if the cohort had them."""

    @property
    def scope(self) -> str:
        return f"in {self.cohort.name} ({self.endpoint}" + (f", repeat {self.repeat + 1})" if self.repeat else ")")

    def inputs(self) -> object:
        return self.cohort.digests

    def _has(self, group: str) -> bool:
        if (layer := _layer_of(group)) is None:
            return bool(population(self.cohort, None, self.endpoint).covariates)
        return layer in self.cohort.manifest.layers

    @cached_property
    def contests(self) -> list[Contest]:
        everyone, found = self.cohort.patients(self.endpoint), []
        for subject, rival in self.pairs():
            groups = [subject, *filter(None, rival.split("+"))]
            if all(map(self._has, groups)):
                measured = [
                    everyone.ids.isin(self.cohort.layer(name).patients) for name in filter(None, map(_layer_of, groups))
                ]
                patients = everyone[np.all(measured, axis=0)]
                if patients.outcome.n_events >= MIN_FOREST_EVENTS:
                    found.append(Contest(subject, rival, patients.ids))
        return found

    def check(self) -> None:
        if self.repeat not in range(N_REPEATS) or self.cohort.endpoint(self.endpoint) != self.endpoint:
            raise AnalysisError("There is no such repeat or endpoint.")
        if not self.contests:
            raise AnalysisError(
                f"{self.title}: ten-fold forests need {MIN_FOREST_EVENTS} events among patients with molecular data. "
                "Try another endpoint or cohort."
            )

    def _features(self, group: str, held_out: pd.Index) -> pd.DataFrame:
        """Patients × features, chosen without the `held_out` patients."""
        patients = self.cohort.patients(self.endpoint, name := _layer_of(group))
        if name is None:
            return pd.DataFrame(design(patients.covariates, CLINICAL).terms.T, patients.ids)
        layer, training = self.cohort.layer(name), ~patients.ids.isin(held_out)
        values = layer.values[:, patients.columns]
        values = values[usable_rows(layer, values[:, training])]
        choose = forest_features.subtype_indicators if group.endswith(SUBTYPES) else CHOOSERS[group]
        return pd.DataFrame(choose(values, training), patients.ids)

    def _test(self, features: dict[str, pd.DataFrame], held_out: pd.Index, fold: int) -> list[pd.DataFrame]:
        everyone = self.cohort.patients(self.endpoint)

        def predict(task: tuple[Contest, str]) -> pd.DataFrame:
            contest, model = task
            values = np.hstack([features[group].loc[contest.patients].to_numpy() for group in model.split("+")])
            training = ~contest.patients.isin(held_out)
            if model == BEST_MODULE:
                risk = values[~training, 0]
                percentile = forest_comparison.percentiles(risk, values[training, 0])
            else:
                outcome = everyone.outcome[everyone.ids.get_indexer(contest.patients)]
                risk, percentile = forest_comparison.held_out_risk(
                    values, outcome, training, self.repeat * N_FOLDS + fold
                )
            names = {"subject": contest.subject, "rival": contest.rival, "features": model, "fold": fold}
            return pd.DataFrame(
                {**names, "patient": contest.patients[~training], "risk": risk, "percentile": percentile}
            )

        return parallel_map(predict, [(contest, model) for contest in self.contests for model in contest.models])

    def cross_validate(
        self, progress: Progress, given: Callable[[int, pd.Index, Progress], dict[str, pd.DataFrame]] = lambda *_: {}
    ) -> Contents:
        """`given` makes, for a fold and its held-out patients, the features that only the subclass knows."""
        everyone, risks, counts = self.cohort.patients(self.endpoint), [], []
        folds = forest_comparison.draw_folds(everyone.outcome.event, self.repeat)
        groups = {group for contest in self.contests for model in contest.models for group in model.split("+")}
        with one_blas_thread:  # our own threads already fill the cores
            for fold in range(N_FOLDS):
                held_out, step = everyone.ids[folds == fold], part(progress, fold / N_FOLDS, (fold + 1) / N_FOLDS)
                features = given(fold, held_out, part(step, 0, 0.7))
                features |= {group: self._features(group, held_out) for group in sorted(groups - set(features))}
                risks += self._test(features, held_out, fold)
                counts += [(group, fold, table.shape[1]) for group, table in features.items()]
                step(1)
        return {"risks": pd.concat(risks), "features": pd.DataFrame(counts, columns=["group", "fold", "n_features"])}


@dataclass(frozen=True)
class ModuleForests(Forests):
    """`modules` lists each fold's PCMs, the strongest first."""

    kind, version = "module_forests", 1

    sets: str = CATALOGUE

    @property
    def title(self) -> str:
        return f"Forests on modules {self.scope}"

    @property
    def discovery(self) -> PrognosticModules:
        return PrognosticModules(self.cohort, self.endpoint, sets=self.sets)

    def pairs(self) -> Iterable[tuple[str, str]]:
        return [(MODULES, rival) for rival in (BEST_MODULE, *RIVALS)]

    def inputs(self) -> object:
        return super().inputs(), self.discovery.scores.inputs()

    def check(self) -> None:
        self.discovery.check()
        super().check()

    def compute(self, progress: Progress) -> Contents:
        expression, patients = usable_expression(self.cohort, coding_only=True), self.discovery.patients
        sets, values = self.discovery.modules, expression.values[:, patients.columns]
        null, names, listed = mps.null_for(sets.index.sizes, len(values)), sets.names[sets.large_enough].to_numpy(), []

        def rediscover(fold: int, held_out: pd.Index, step: Progress) -> dict[str, pd.DataFrame]:
            training = ~patients.ids.isin(held_out)
            found = forest_features.discover_modules(values, sets.index, null, patients.outcome, training, step)
            listed.append(pd.DataFrame({"fold": fold, "set": names[found.sets]}))
            return {
                MODULES: pd.DataFrame(found.scores, patients.ids),
                BEST_MODULE: pd.DataFrame(found.best_risk, patients.ids),
            }

        return {**self.cross_validate(progress, rediscover), "modules": pd.concat(listed)}


@dataclass(frozen=True)
class SubtypeForests(Forests):
    kind, version = "subtype_forests", 1

    @property
    def title(self) -> str:
        return f"Forests on subtypes {self.scope}"

    def pairs(self) -> Iterable[tuple[str, str]]:
        return [(layer + SUBTYPES, "clinical" * self._has("clinical")) for layer in self.cohort.manifest.layers]

    def compute(self, progress: Progress) -> Contents:
        return self.cross_validate(progress)


def repeats(kind: type[Forests], cohort: Cohort, endpoint: str, n_repeats: int) -> list[Forests]:
    return [kind(cohort, endpoint, repeat) for repeat in range(n_repeats)]
