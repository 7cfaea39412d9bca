"""Dash components as plain HTML, for a file that has no server behind it, and for pages that draw quickly."""

import re
from html import escape
from typing import Any

from dash.development.base_component import Component
from lxml import html
from lxml.html import HtmlElement
from lxml.html.builder import E

from components.text import Content, like

ATTRIBUTES = {"className", "colSpan", "rowSpan", "role", "scope", "tabIndex", "title"}
ATTRIBUTES |= {"alt", "download", "href", "name", "src", "type", "value"}
SWITCHES = {"hidden", "open"}
WRITTEN = ATTRIBUTES | SWITCHES | {"children", "style"}
# What a visitor types in, and what assets/drawing.js draws in, must outlast a redraw.
KEPT_TAGS = {"Form", "Picture", "Textarea"}
SMALL_NUMBER = re.compile(r"(\d(?:\.\d+)?e-\d+)")
UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def writable(text: object) -> str:
    return UNWRITABLE.sub("\ufffd", str(text))


def _words(text: str) -> list[HtmlElement | str]:
    """A browser would break a line inside 8.2e-7, which then reads as another number."""
    pieces = enumerate(SMALL_NUMBER.split(text))
    return [E.span(piece, {"class": "text-nowrap"}) if place % 2 else piece for place, piece in pieces]


def _style(rules: dict[str, Any]) -> str:
    return ";".join(f"{re.sub('(?=[A-Z])', '-', name).lower()}:{value}" for name, value in rules.items())


def markdown(text: str) -> HtmlElement:
    from markdown_it import MarkdownIt  # only a report needs it

    return html.fragment_fromstring(MarkdownIt("js-default").render(text), create_parent="div")


def elements(content: Content) -> list[HtmlElement | str]:
    """Controls are left out."""
    if isinstance(content, list | tuple):
        return [element for part in content for element in elements(part)]
    if not isinstance(content, Component):
        return [] if content is None else _words(writable(content))
    props, tag = vars(content), type(content).__name__
    if tag == "Markdown":
        return [markdown(writable(props["children"]))]
    if content._namespace != "dash_html_components" and props.get("type") != "hidden":
        return []
    attributes = {
        name.removesuffix("Name").lower(): writable(value)
        for name, value in props.items()
        if value is not None and (name in ATTRIBUTES or name.startswith(("data-", "aria-")))
    }
    attributes |= {name: "" for name in SWITCHES if props.get(name)}
    if isinstance(props.get("id"), str):
        attributes["id"] = props["id"]
    if props.get("style"):
        attributes["style"] = writable(_style(props["style"]))
    return [E(tag.lower(), attributes, *elements(props.get("children")))]


def _markup(part: HtmlElement | str) -> str:
    return escape(part) if isinstance(part, str) else str(html.tostring(part, encoding="unicode"))


def _is_plain(content: Content) -> bool:
    """Whether `elements` loses nothing of it."""
    if isinstance(content, list | tuple):
        return all(map(_is_plain, content))
    if not isinstance(content, Component):
        return True
    props = {
        name for name in vars(content).keys() - WRITTEN if not name.startswith(("_", "available_", "data-", "aria-"))
    }
    is_html = content._namespace == "dash_html_components" and type(content).__name__ not in KEPT_TAGS
    return is_html and not props and _is_plain(getattr(content, "children", None))


def packed(content: Content) -> Content:
    """Plain parts become text, which assets/drawing.js puts in place."""
    if isinstance(content, list | tuple):
        return [packed(part) for part in content]
    children = getattr(content, "children", None)
    if not isinstance(children, list | tuple | Component) or content._namespace != "dash_html_components":
        return content
    if _is_plain(children):
        return like(content, children=None, **{"data-markup": "".join(map(_markup, elements(children)))})
    return like(content, children=packed(children))
