"""Spot columns that were learnt during follow-up. They predict the outcome, and no shuffling shows the leak."""

import re

import numpy as np
import pandas as pd

from core.methods.covariates import is_categorical
from precompute.ingest.heads import words_of

LATER = re.compile(
    r"vital|death|dead|died|deceas|expired|alive|surviv(?!in)|mortal|follow|contact|censor|outcome|respon|recist"
    r"|remission|recur|relaps|progress|failure|new (tumou?r|neoplasm)|days to|time to|disease free|platinum"
    r"|(tumou?r|cancer|disease|neoplasm|patient|current|final) status|radiat|radiother|(?<!neo)(?<!neo )adjuvant"
    r"|post ?op|subsequent|second line|cycles|duration|^(status|pcr|cause|metastas[ie]s)$"
    r"|\b(os|dss|css|pfi|dfi|[a-z]{1,2}fs|ttp|fu|dod|cod|bcr(?! abl)|orr|dcb|last|exit|events?|time|date|days|months)\b"
)
# Words that place a column before time zero, whatever else its heading holds.
EARLIER = re.compile(r"^(prior|previous|history|baseline|smok\w*)\b|^age( in)? (months|days)$")
MAX_CORRELATION = 0.95
MAX_CHANCE = 1e-5
MIN_PATIENTS = 20


def named_as_later(heading: str) -> bool:
    words = " ".join(words_of(heading))
    return bool(LATER.search(words)) and not EARLIER.search(words)


def _copies(values: pd.Series, outcome: pd.Series) -> bool:
    pair = pd.concat([values, outcome], axis=1).dropna()
    comparable = len(pair) >= MIN_PATIENTS and pair.nunique().min() > 1
    return bool(comparable and abs(np.corrcoef(pair.rank().T)[0, 1]) > MAX_CORRELATION)


def _implies(column: pd.Series, events: pd.Series) -> bool:
    """A cause of death is filled in only for the dead; "died within five years" has a level without survivors."""
    groups = events.groupby(column.cat.codes if is_categorical(column) else column.notna()).agg(["mean", "count"])
    chances = events.mean() ** groups.loc[groups["mean"] == 1, "count"]
    return bool(chances.prod() < MAX_CHANCE)


def gives_away_an_outcome(column: pd.Series, follow_up: pd.DataFrame) -> bool:
    values = column.cat.codes.where(column.notna()) if is_categorical(column) else column
    return any(
        _copies(values, outcome) or (str(name).endswith(".event") and _implies(column, outcome))
        for name, outcome in follow_up.items()
    )
