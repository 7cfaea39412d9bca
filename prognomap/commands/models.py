"""Commands that apply a survival model, or compare predictions."""

from pathlib import Path

import click

from core.errors import AnalysisError
from prognomap.commands.shared import PATH, cohort_argument, endpoint_option, open_store, print_table


@click.command()
@click.option("--train", required=True, metavar="COHORT", help="The cohort to fit the model on.")
@click.option("--test", required=True, metavar="COHORT", help="The cohort to predict for.")
@click.option("--model", help="Such as expression or clinical+protein:forest. Default: the first shared layer.")
@endpoint_option
@click.option("--coefficients", is_flag=True, help="Print the model instead.")
@click.option("--calibration", is_flag=True, help="Print predicted against observed survival instead.")
def predict(
    train: str, test: str, model: str | None, endpoint: str | None, coefficients: bool, calibration: bool
) -> None:
    """Print each test patient's risk and predicted survival, from a model of all the training patients."""
    from core.queries.applying import apply_model, default_model
    from core.queries.models import ModelName

    if coefficients and calibration:
        raise AnalysisError("Choose one of --coefficients and --calibration.")
    source, target = open_store().cohort(train), open_store().cohort(test)
    name = ModelName.parse(model) if model else default_model(source, target, endpoint)
    applied = apply_model(source, target, name, endpoint)
    click.echo("\n".join(applied.report), err=True)
    if not calibration:
        print_table(applied.coefficients if coefficients else applied.predictions)
    elif applied.validation:
        print_table(applied.validation.calibration)
    else:
        raise AnalysisError(f"The predictions cannot be tested in {target.name}, so there is no calibration.")


@click.command()
@cohort_argument
@click.option("--layer", help="A layer, or clinical. Default: the cohort's first.")
@endpoint_option
@click.option("--data", type=PATH, metavar="FILE.zip", help="Write the data and splits.")
@click.option("--submit", type=PATH, metavar="FILE", help="Score and keep these predictions.")
def leaderboard(cohort: str, layer: str | None, endpoint: str | None, data: Path | None, submit: Path | None) -> None:
    """Print submitted predictions beside our models, on the same splits."""
    from core.queries.leaderboard import Board, entry_name, score_words
    from precompute.ingest.submissions import read_submission

    board = Board.of(open_store().cohort(cohort), layer, endpoint)
    if data:
        with data.open("xb") as file:
            board.write_data(file)
    if submit:
        click.echo(score_words(board, board.submit(entry_name(submit), read_submission(submit))), err=True)
    print_table(board.stored_table())
