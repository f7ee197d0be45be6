"""Detection of the external files that an SVG image references.

Browsers load no external file for an SVG in an `img` element, and WeasyPrint skips most of them.
Both then draw an incomplete image without an error.
"""

import re
from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import Any
from xml.etree import ElementTree
lazy from urllib.request import urlopen

lazy import tinycss2

_URL_ATTRIBUTES = {"href", "src"}
_CSS_ATTRIBUTES = {
    "style", "fill", "stroke", "filter", "mask", "clip-path", "cursor",
    "marker", "marker-start", "marker-mid", "marker-end",
}  # fmt: skip
_STYLESHEET_INSTRUCTION_PATTERN = re.compile(
    r"""xml-stylesheet\s.*?href\s*=\s*["']([^"']*)""", re.S
)


def find_external_url(urls: Iterable[str]) -> str | None:
    """Return the first URL that is neither a fragment nor a data: URL, searching nested SVGs.

    Raise SyntaxError or ValueError if a nested SVG is malformed.
    """
    for url in map(str.strip, urls):
        if url.lower().startswith("data:image/svg"):
            with urlopen(url) as response:
                if nested_url := find_external_url(iter_svg_file_urls(response.read())):
                    return nested_url
        elif url and not url.lower().startswith(("#", "data:")):
            return url
    return None


def iter_svg_file_urls(content: bytes) -> Iterator[str]:
    """Yield the resource URLs of an SVG file. Raise SyntaxError if its XML is malformed."""
    events = list(ElementTree.iterparse(BytesIO(content), events=("pi", "end")))
    for event, node in events:
        if event == "pi" and (match := _STYLESHEET_INSTRUCTION_PATTERN.match(node.text)):
            yield match[1]
    yield from iter_svg_urls([node for event, node in events if event == "end"][-1])


def iter_svg_urls(root: ElementTree.Element) -> Iterator[str]:
    """Yield the resource URLs in `root` and its descendants. Hyperlinks are not resources."""
    for element in root.iter():
        tag = _strip_namespace(str(element.tag))
        if tag == "style":
            yield from _iter_css_urls(tinycss2.parse_stylesheet(element.text or ""))
        for qualified_name, value in element.attrib.items():
            name = _strip_namespace(qualified_name)
            if name in _URL_ATTRIBUTES and tag != "a":
                yield value
            elif name in _CSS_ATTRIBUTES and "(" in value:
                yield from _iter_css_urls(tinycss2.parse_component_value_list(value))


def _iter_css_urls(nodes: Iterable[Any], *, strings_are_urls: bool = False) -> Iterator[str]:
    """Yield the targets of `url()` and `@import` in a sequence of tinycss2 nodes."""
    for node in nodes:
        if node.type == "url" or (node.type == "string" and strings_are_urls):
            yield node.value
        elif node.type == "function":
            yield from _iter_css_urls(node.arguments, strings_are_urls=node.lower_name == "url")
        elif node.type == "at-rule" and node.lower_at_keyword == "import":
            yield from _iter_css_urls(node.prelude, strings_are_urls=True)
        else:
            yield from _iter_css_urls(getattr(node, "content", None) or ())


def _strip_namespace(qualified_name: str) -> str:
    return qualified_name.rpartition("}")[2]
