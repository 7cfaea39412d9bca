"""The `prognomap` command."""

import atexit
import gc
import os
import sys

from core.errors import AnalysisError
from prognomap.commands import analyses, data, models, serving

COMMANDS = (
    serving.serve,
    *(data.import_cohorts, data.download, data.add, data.cohorts, data.remove),
    *(analyses.precompute, analyses.gene, analyses.scan, analyses.sets, analyses.coexpression, analyses.results),
    *(models.predict, models.leaderboard, analyses.report),
)

for command in COMMANDS:
    serving.root.add_command(command)


def main() -> None:
    atexit.register(gc.freeze)  # or a quick command spends a tenth of its time on a last collection
    os.umask(0o077)  # cohorts are patient data
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        serving.root(prog_name="prognomap")
    except AnalysisError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"{error.strerror or error}: {error.filename}" if error.filename else str(error))


if __name__ == "__main__":
    main()
