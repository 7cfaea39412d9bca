"""A cohort's final model, fitted on all its patients, and its predictions for another cohort."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import pandas as pd

from core.atlas.cohort import Cohort
from core.atlas.layers import LAYERS, endpoint_title
from core.atlas.overlap import shared_patients
from core.errors import AnalysisError
from core.methods.clinical_terms import carried_terms, clinical_terms, term_variable
from core.methods.comparison import horizon_days
from core.methods.covariates import MIN_KNOWN_SHARE
from core.methods.learners import Forecast
from core.methods.models import CLINICAL, COMBINED, LASSO, MOLECULAR, Trained
from core.queries.models import ModelName
from core.recipes.carrying import CALLED_LAYERS, MIN_SHARED_SHARE, on_scale_of, share_known, shared_features
from core.recipes.model_inputs import Population, named_study, population
from core.stats.accuracy import Yardstick, calibration
from core.stats.arrays import Floats
from core.stats.concordance import Concordance, concordance_interval
from core.stats.outcome import MIN_EVENTS, Outcome


@dataclass(frozen=True)
class Validation:
    n: int
    events: int
    concordance: Concordance
    uno_c: float
    calibration: pd.DataFrame

    @property
    def words(self) -> str:
        found = self.concordance
        interval = f" (95% CI {found.ci_low:.2f}–{found.ci_high:.2f})" * bool(found.se > 0)
        return f"External C-index {found.c_index:.2f}{interval} in {self.n:,} patients with {self.events:,} events."


@dataclass(frozen=True)
class Applied:
    """`predictions` has a row a patient. `notes` say how the model was carried over, and why it has no `validation`."""

    name: ModelName
    trained_on: Population
    coefficients: pd.DataFrame
    predictions: pd.DataFrame
    validation: Validation | None
    notes: list[str]

    @property
    def report(self) -> list[str]:
        of = self.trained_on
        fitted = (
            f"Model {self.name.key} of {of.endpoint}, fitted on {len(of.patients.ids):,} patients of {of.cohort.name}."
        )
        return [fitted, *self.notes, *([self.validation.words] if self.validation else [])]


def _training_population(train: Cohort, name: ModelName, endpoint: str | None) -> Population:
    of = population(train, name.layer, train.endpoint(endpoint))
    of.check()
    if name.model == COMBINED and not of.covariates:
        raise AnalysisError(f"{train.name} does not record age, sex, stage or grade. Use {name.layer} alone.")
    return of


def _coefficients(trained: Trained, name: ModelName, names: pd.Index) -> pd.DataFrame:
    """The LASSO's risk is the sum of coefficient × (value − mean) / sd. A forest only lists what it was given."""
    features, weights = trained.weights(name.model, name.method)
    n_clinical = trained.study.clinical.shape[1]
    molecular = trained.molecular[:, features[features >= n_clinical] - n_clinical]
    values = pd.DataFrame(np.hstack([trained.study.clinical[:, features[features < n_clinical]], molecular]))
    table = pd.DataFrame({"feature": names[features], "clinical": features < n_clinical})
    table["coefficient"] = weights if name.method == LASSO else np.nan
    table["mean"], table["sd"] = values[trained.training].mean(), values[trained.training].std()
    return table.iloc[np.argsort(-np.abs(weights), kind="stable")].reset_index(drop=True)


@lru_cache(maxsize=16)
def final_coefficients(train: Cohort, name: ModelName, endpoint: str | None) -> pd.DataFrame:
    study, names = _training_population(train, name, endpoint).study()
    return _coefficients(Trained(study, np.ones(len(study.outcome), dtype=bool), 0), name, names)


def default_model(train: Cohort, test: Cohort | None, endpoint: str | None) -> ModelName:
    """The first layer that both have, with the clinical variables if both have some."""
    test = test or train
    layer = next((name for name in LAYERS if name in train.manifest.layers and name in test.manifest.layers), None)
    if not layer:
        return ModelName(None, CLINICAL)
    covariates = train.patients(train.endpoint(endpoint), layer).covariates
    shared = carried_terms(covariates, test.covariates.loc[test.layer(layer).patients])[0]
    return ModelName(layer, COMBINED if shared else MOLECULAR)


def _clinical(of: Population, test: Cohort, ids: pd.Index, notes: list[str]) -> pd.DataFrame:
    """The training patients' terms above those of the test patients."""
    shared, terms = carried_terms(of.patients.covariates, test.covariates.loc[ids])
    if not shared:
        raise AnalysisError(
            f"{test.name} does not record the clinical variables of {of.cohort.name} ({', '.join(of.covariates)}) "
            "for half of its patients, on the same scale. Use a layer alone."
        )
    if dropped := [name for name in of.covariates if name not in shared]:
        known = test.covariates.loc[ids].reindex(columns=dropped).notna().mean() >= MIN_KNOWN_SHARE
        reasons = [f"records {name} on another scale" if known[name] else f"lacks {name}" for name in dropped]
        notes.append(f"{test.name} {' and '.join(reasons)}, so the clinical part has only {', '.join(shared)}.")
    if n_unknown := int(terms.isna().any(axis=1).sum()):
        notes.append(f"Patients with an unknown clinical value, which takes the training mean: {n_unknown:,}.")
    return pd.concat([clinical_terms(of.patients.covariates, shared), terms], ignore_index=True)


def _molecular(of: Population, test: Cohort, layer: str, notes: list[str]) -> pd.DataFrame:
    source = of.molecular()
    shared = shared_features(source.columns, test, layer)
    notes.append(
        f"{test.name} measures {shared.sum():,} of the {len(shared):,} features of {of.cohort.name}"
        + ("." if shared.all() else ", so the model was fitted on those alone.")
    )
    if layer not in CALLED_LAYERS:
        scales = [cohort.manifest.layers[layer].scale for cohort in (of.cohort, test)]
        differ = f" ({scales[0]} against {scales[1]})" * (scales[0] != scales[1])
        notes.append(
            f"As platforms can differ{differ}, each feature is standardised within its own cohort. Predicted survival "
            "therefore assumes a similar mix of patients."
        )
    source = source.loc[:, shared]
    return pd.DataFrame(np.vstack([source, on_scale_of(source, test, layer)]), columns=source.columns, copy=False)


def _features_known(trained: Trained, name: ModelName, names: pd.Index) -> Floats:
    """Each test patient's share of the features in use. A clinical variable counts once, whatever its levels."""
    study, features = trained.study, trained.weights(name.model, name.method)[0]
    n_clinical = study.clinical.shape[1]
    variables = {term_variable(names[term]): term for term in features[features < n_clinical]}
    used = (
        study.clinical[:, list(variables.values())],
        study.molecular[:, features[features >= n_clinical] - n_clinical],
    )
    return share_known(np.hstack(used)[~trained.training])


def _validation(
    of: Population, test: Cohort, predictions: pd.DataFrame, forecast: Callable[[Floats], Forecast], notes: list[str]
) -> Validation | None:
    """`forecast` gives the rows of `predictions` at other times."""
    if of.endpoint not in test.manifest.endpoints:
        notes.append(f"{test.name} does not record {endpoint_title(of.endpoint)}, so the predictions are not tested.")
        return None
    patients = test.patients(of.endpoint, of.layer)
    if (seen := patients.ids.isin(shared_patients(of.cohort, test))).any():
        notes.append(f"{seen.sum():,} patients are in {of.cohort.name} too, and are left out of the test.")
        if seen.all():
            return None
    rows = pd.Index(predictions["patient"]).get_indexer(patients.ids)
    tested = ~seen & predictions["risk"].notna().to_numpy()[rows]
    outcome, rows = patients.outcome[tested], rows[tested]
    if outcome.n_events < MIN_EVENTS:
        notes.append(f"Too few events ({outcome.n_events}) to test the predictions; {MIN_EVENTS} are needed.")
        return None
    risk, survival = (predictions[column].to_numpy()[rows] for column in ("risk", "survival"))
    horizon = min(of.times[-1], horizon_days(outcome))
    if horizon < of.times[-1]:
        notes.append(f"Follow-up in {test.name} is shorter, so calibration and Uno's C reach to {horizon:,.0f} days.")
        survival = forecast(np.array([horizon])).survival[rows, 0]
    return Validation(
        len(outcome),
        outcome.n_events,
        concordance_interval(risk, outcome),
        Yardstick.of(outcome, np.array([horizon])).uno_c(risk),
        calibration(survival, outcome, horizon).assign(horizon_days=horizon),
    )


@lru_cache(maxsize=16)
def apply_model(train: Cohort, test: Cohort, name: ModelName, endpoint: str | None) -> Applied:
    """Predict for every test patient with the layer, whether or not their outcome is known."""
    of, notes = _training_population(train, name, endpoint), list[str]()
    ids = test.layer(name.layer).patients if name.layer else test.covariates.index
    known = of.patients.outcome
    training = np.arange(len(known) + len(ids)) < len(known)
    nothing = pd.DataFrame(index=range(len(training)))
    study, names = named_study(
        nothing if name.model == MOLECULAR else _clinical(of, test, ids, notes),
        _molecular(of, test, name.layer, notes) if name.layer else nothing,
        Outcome(np.pad(known.time, (0, len(ids))), np.pad(known.event, (0, len(ids)))),  # the test's stay unseen
    )
    trained = Trained(study, training, 0)
    forecast_at = partial(trained.forecast, name.model, name.method, ~training)
    forecast, coefficients = forecast_at(of.times), _coefficients(trained, name, names)
    if coefficients.empty:
        notes.append("The model selects no feature, so it gives every patient the same risk.")
    elif name.layer and coefficients["clinical"].all():
        notes.append("No molecular feature added to the clinical variables, so the model uses only those.")
    predictions = pd.DataFrame(
        {"patient": ids, "risk": forecast.risk, "survival": forecast.survival[:, -1], "horizon_days": of.times[-1]}
    )
    predictions["features_known"] = _features_known(trained, name, names)
    if (sparse := predictions["features_known"] < MIN_SHARED_SHARE).any():
        predictions.loc[sparse, ["risk", "survival"]] = np.nan
        notes.append(f"Patients with under a quarter of the model's features, who get no prediction: {sparse.sum():,}.")
    return Applied(name, of, coefficients, predictions, _validation(of, test, predictions, forecast_at, notes), notes)
