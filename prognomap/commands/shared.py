"""The options that several commands take, and how they print a table."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import pandas as pd

    from core.atlas.cohort import Cohort
    from core.atlas.store import Store

ROWS_PER_WRITE = 2000

PATH = click.Path(path_type=Path)

cohort_argument = click.argument("cohort")
cohorts_argument = click.argument("names", nargs=-1, metavar="[COHORT]...")
endpoint_option = click.option("--endpoint", help="OS, DSS, PFI, DFI or another. Default: the cohort's own.")
adjust_option = click.option("--adjust", default="", help="Covariates, such as age,stage.")


def open_store(*, public: bool = False) -> Store:
    from core.atlas.store import Store

    return Store.default(public=public)


def listed(text: str) -> list[str]:
    return [name.strip().lower() for name in text.split(",") if name.strip()]


def print_table(table: pd.DataFrame) -> None:
    from core.delimited import delimited

    for start in range(0, max(len(table), 1), ROWS_PER_WRITE):
        sys.stdout.write(delimited(table.iloc[start : start + ROWS_PER_WRITE], "\t", header=not start))
    sys.stdout.flush()


def named_or_all(store: Store, names: tuple[str, ...]) -> list[Cohort]:
    return [store.cohort(name) for name in names] if names else store.require_cohorts()
