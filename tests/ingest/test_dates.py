"""Follow-up as dates, and gene symbols that became dates."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from core.errors import InputError
from tests.ingest.conftest import PATIENTS, matrix_frame, stored

DAYS, DEAD = np.arange(30) * 53 + 11, np.arange(30) % 3 > 0
START = pd.Series(pd.Timestamp("1998-11-03") + pd.to_timedelta(np.arange(30) * 41, "D"))
END = START + pd.to_timedelta(DAYS, "D")
STATUS = np.where(DEAD, "Dead", "Alive")


def clinical(style="%Y-%m-%d", **columns):
    dated = {
        name: cells.dt.strftime(style) if isinstance(cells, pd.Series) else cells for name, cells in columns.items()
    }
    return {"clinical": pd.DataFrame({"patient": PATIENTS, **dated})}


def assert_follow_up(cohort):
    assert_array_equal(cohort.follow_up, np.column_stack([DAYS, DEAD]))


@pytest.mark.parametrize(
    "style", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%Y%m%d", "%Y-%m-%d 00:00:00"]
)
def test_two_dates_in_any_style(load, style):
    cohort = load(
        clinical(
            style,
            birth_date=START - pd.Timedelta(days=9000),
            diagnosis_date=START,
            last_follow_up_date=END,
            status=STATUS,
        )
    )
    assert_follow_up(cohort)
    assert list(cohort.covariates) == [] and cohort.manifest.time_origin == "“diagnosis_date”"


@pytest.mark.parametrize("serials", [False, True])
def test_a_spreadsheets_dates_and_a_date_of_death_as_the_status(load, serials):
    columns = {"Date of surgery": START, "Date of death": END.where(DEAD), "Date last seen": END.where(~DEAD, START)}
    if serials:
        columns = {name: (cells - pd.Timestamp("1899-12-30")).dt.days for name, cells in columns.items()}
    pd.DataFrame({"patient": PATIENTS, **columns}).to_excel(sheet := io.BytesIO(), index=False)
    assert_follow_up(load({"clinical.xlsx": sheet.getvalue()}))


def test_doubtful_dates_are_asked_about(load):
    early = {
        "diagnosis": START.map(lambda day: day.replace(day=2)),
        "last contact": END.map(lambda day: day.replace(day=9)),
    }
    files = clinical("%d/%m/%Y", **early, status=STATUS)
    with pytest.raises(InputError, match="does the day or the month come first"):
        load(files)
    assert (
        load(files, date_order="day first").follow_up["OS.days"].tolist()
        == (early["last contact"] - early["diagnosis"]).dt.days.tolist()
    )

    files = clinical(diagnosis_date=START - pd.Timedelta(days=30), surgery_date=START, last_contact=END, status=STATUS)
    with pytest.raises(InputError, match="which of diagnosis_date, surgery_date is the start of OS"):
        load(files)
    assert_follow_up(load(files, endpoints={"OS": {"start": "surgery_date"}}))


@pytest.mark.parametrize("cell", ["2003-02-30", "March 2003", "see notes"])
def test_a_broken_date_names_its_line(load, cell):
    files = clinical(diagnosis=START, last_contact=END, status=STATUS)
    files["clinical"].loc[5, "last_contact"] = cell
    with pytest.raises(InputError, match=f"clinical.tsv, line 9, column “last_contact”: “{cell}” is not a whole date"):
        load({"clinical": "A title\n\n" + files["clinical"].to_csv(sep="\t", index=False)})


def test_dates_that_a_spreadsheet_half_converted_are_refused(load):
    def converted(dates):
        return [day.strftime("%d/%m/%Y" if day.day > 12 else "%Y-%d-%m") for day in dates]

    with pytest.raises(InputError, match="swapped day and month"):
        load(clinical(diagnosis=converted(START), last_contact=converted(END), status=STATUS))


@pytest.mark.parametrize(
    ("written", "gene"),
    [
        *((form, "SEPTIN9") for form in ("9-Sep", "Sep-09", "09.Sep", "2021-09-09 00:00:00", "9/9/2021", "44448")),
        ("7-Mar", "MARCHF7"),
        ("15-Sep", "SELENOF"),
        ("2-Mar", None),
        ("03/09/2021", None),
    ],
)
def test_a_symbol_is_restored_only_where_one_gene_fits(load, written, gene):
    cohort = load({"expression": matrix_frame(["TP53", "MTARC2", written])})
    assert set(stored(cohort, "expression").index) - {"TP53", "MTARC2"} == {gene} - {None}
    assert any(written in line for line in (cohort.manifest.understood if gene else cohort.manifest.dropped))
