"""The data page: add a cohort, download TCGA, and watch or cancel the work."""

from dash import html

from pages.panel import Page

PAGE = Page("/data", lambda view: ("Data", html.H1("Data")))
