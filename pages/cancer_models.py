"""The cancer page's panels of survival models."""

from dataclasses import replace
from urllib.parse import urlencode

from dash import html

from pages import model_detail
from pages.model_choice import chosen_models
from pages.model_performance import answer_words, benchmark
from pages.panel import Body, Panel
from pages.view import View


def performance(view: View) -> Body:
    models = chosen_models(view)
    address = f"/models?{urlencode({'cohort': view.subject, **view.params})}"
    more = html.P(html.A("Learning curves, transfer, the leaderboard, and using a model", href=address))
    body = benchmark(view, models)
    return replace(body, lead=answer_words(view, models), below=[*body.below, more])


PANELS = [
    Panel("cancer-models", "Survival models", ("endpoint",), performance),
    Panel(
        "cancer-risk",
        "One model in detail",
        ("endpoint", *model_detail.PARAMS),
        model_detail.detail,
        model_detail.detail_controls,
    ),
]
