"""The browser's SVG of a figure, as a vector PDF."""

from lxml import etree
from reportlab.graphics import renderPDF
from svglib.svglib import SvgRenderer

from core.errors import AnalysisError

# Anything else, such as an image or a reference, could make the converter read a file.
DRAWING_TAGS = {"svg", "g", "defs", "clipPath", "path", "rect", "line", "circle", "text", "tspan"}


def svg_to_pdf(svg: bytes) -> bytes:
    try:
        root = etree.fromstring(svg, etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True))
    except etree.XMLSyntaxError as error:
        raise AnalysisError("The figure could not be read as SVG.") from error
    if etree.QName(root).localname != "svg":
        raise AnalysisError("The figure could not be read as SVG.")
    for element in list(root.iter()):
        if not isinstance(element.tag, str) or etree.QName(element).localname not in DRAWING_TAGS:
            element.getparent().remove(element)
    pdf: bytes = renderPDF.drawToString(SvgRenderer("").render(root))
    return pdf
