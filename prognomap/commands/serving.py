"""Serve the dashboard, with or without the word `serve`."""

import os
from typing import Any

import click

from core.errors import AnalysisError
from prognomap.commands.shared import open_store

OPTIONS: list[click.Parameter] = [
    click.Option(
        ["--host"],
        default="127.0.0.1",
        show_default=True,
        help="Any but the loopback address needs the token that is printed at start.",
    ),
    click.Option(["--port"], type=click.IntRange(1, 65535), default=8050, show_default=True),
    click.Option(["--browser/--no-browser"], default=True, help="Open the dashboard in a browser."),
    click.Option(["--public"], is_flag=True, help="Ask for no token, and hide imported cohorts."),
    click.Option(["--url"], envvar="PROGNOMAP_URL", help="The address at which a reverse proxy offers the dashboard."),
]


class _Commands(click.Group):
    """Listed in the order of work. Ctrl-C gives its usual exit code, where Click's is that of a refusal."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(130)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_Commands, params=[*OPTIONS], invoke_without_command=True)
@click.pass_context
def root(context: click.Context, /, **options: Any) -> None:
    """What a gene or gene set means for survival in each cancer. Without a command, serves the dashboard."""
    public, url = options["public"], options["url"]
    if context.invoked_subcommand is None:
        context.invoke(serve, **options)
    elif public or (url and url != os.environ.get("PROGNOMAP_URL")):  # ignoring either could show patient data
        raise AnalysisError(f"Put {'--public' if public else '--url'} after “{context.invoked_subcommand}”.")


@click.command(params=[*OPTIONS])
def serve(host: str, port: int, browser: bool, public: bool, url: str | None) -> None:
    """Serve the dashboard. On an empty store, import the starter cohorts first."""
    import app

    app.serve(open_store(public=public), host, port, open_browser=browser, url=url)
