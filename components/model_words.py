"""Survival models in words: their names, the verdict, and the methods."""

import pandas as pd
from dash import html

from components import numbers
from components.text import Content, term
from core.atlas.layers import LAYERS
from core.methods.comparison import DAYS_PER_YEAR
from core.methods.learners import MAX_FEATURES, MIN_LEAF, N_TREES
from core.methods.models import CLINICAL, FOREST, LASSO
from core.queries.models import LEVEL, ModelName

METHOD_TITLES = {LASSO: "LASSO-Cox", FOREST: "Forest"}
FITTING = (
    "Imputation, scaling, the univariate filter (score test p < 0.05; no more features than events, and at most "
    f"{MAX_FEATURES}) and five-fold tuning of the LASSO penalty used the training patients only. Random survival "
    f"forests had {N_TREES} trees and leaves of at least {MIN_LEAF} patients. Combined models added the features that "
    "best explain the residuals of the clinical Cox model, which had a light, fixed penalty."
)
CORE_HEADING = "Core set: the patients who have every layer"
EXTERNAL = "Intervals and p of Harrell's C use the larger of its jackknife and permutation standard errors."
INTERVALS = "Intervals and p are from the corrected resampled t-test (Nadeau and Bengio 2003)."
GAINS = (
    "A gain over clinical variables is scored on the test patients who have them all, as in the others a layer could "
    "merely stand in for an unknown value."
)
TESTING = (
    f"Harrell's C is the mean over splits. {INTERVALS} p has Holm's correction over the cohort's models. Gains are "
    f"over a clinical model refitted on the same patients: LASSO-Cox, or for a forest the better of the two. {GAINS}"
)


def benchmark_methods(n_splits: int, *, core: bool = False) -> str:
    return "Only the core set was used: the patients who have every layer. " * core + (
        f"Models were fitted on 80% of patients and tested on the other 20%, over {n_splits} splits (after Yuan et "
        f"al., Nat Biotechnol 2014;32:644). {FITTING}"
    )


def features_title(features: str) -> str:
    return " + ".join(LAYERS[name].title if name in LAYERS else "Clinical" for name in features.split("+"))


def model_title(name: ModelName) -> str:
    return f"{features_title(name.features)}, {METHOD_TITLES[name.method].replace('Forest', 'forest')}"


def layer_words(features: str) -> str:
    title = LAYERS[features.removeprefix("clinical+")].title
    return "mutations" if title == "Mutation" else title[0].lower() + title[1:]


def horizon_words(days: float) -> str:
    years = float(f"{days / DAYS_PER_YEAR:.2g}")
    return f"{years:g} year{'s' * (years != 1)}"


def predicts(summary: pd.DataFrame) -> pd.Series:
    return (summary["p_holm"] < LEVEL) & (summary["c_index"] > 0.5)


def adds(summary: pd.DataFrame) -> pd.Series:
    return (summary["gain_p_holm"] < LEVEL) & (summary["gain"] > 0)


def _gain(row: pd.Series) -> str:
    among = f", in the {row['gain_n']:,} patients with every clinical value" * bool(row["gain_n"] < row["n"])
    return f"{row['gain']:+z.3f}, 95% CI {row['gain_ci_low']:+z.3f} to {row['gain_ci_high']:+z.3f}{among}"


def _what_adds(summary: pd.DataFrame, cohort: str) -> list[Content]:
    combined = summary.dropna(subset="gain").sort_values("gain", ascending=False)
    if combined.empty:
        return []
    best, adding = combined.iloc[0], combined[adds(combined)].drop_duplicates("features")
    clinic = numbers.listed((adding.iloc[0] if len(adding) else best)["clinical"].split(","))
    if len(adding):
        layers = [f"{layer_words(row['features'])} (C {_gain(row)})" for _, row in adding.iterrows()]
        return [html.Strong(f"Adding to {clinic} in {cohort}: "), f"{numbers.listed(layers)}. "]
    largest = f"The largest gain in C is from {layer_words(best['features'])} ({_gain(best)}). "
    shown = round(best["gain"], 3) > 0 and pd.notna(best["gain_p"])
    uncorrected = "It does not pass the correction for trying every layer. " * bool(shown and best["gain_p"] < LEVEL)
    return [
        html.Strong(f"No molecular layer clearly adds to {clinic} in {cohort}. "),
        largest * bool(shown),
        uncorrected,
    ]


def verdict(summary: pd.DataFrame, cohort: str) -> list[Content]:
    """What, if anything, adds to the clinical variables; then how well each kind of data predicts alone."""
    words = _what_adds(summary, cohort)
    if len(clinical := summary[summary["features"] == CLINICAL]):
        row, guessing = clinical.iloc[0], ", not clearly better than guessing" * (not predicts(clinical).iloc[0])
        variables = numbers.listed(row["clinical"].split(","))
        words += [
            f"The clinical Cox model ({variables}){f' in {cohort}' * (not words)} has a ",
            term("C-index"),
            f" of {row['c_index']:.2f}{guessing}. ",
        ]
    else:
        words.append(f"There is no clinical model to compare with in {cohort}. ")
    if len(alone := summary[summary["features"].isin(LAYERS)]):
        better = [layer_words(features) for features in alone["features"][predicts(alone)].unique()]
        words.append(
            f"Better than guessing on their own: {numbers.listed(better)}."
            if better
            else "No molecular layer alone is clearly better than guessing."
        )
    return words
