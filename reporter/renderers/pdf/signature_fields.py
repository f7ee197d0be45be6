"""The declaration of each signature field's rectangle in the content stream of its page.

The page digest covers content streams but not annotations. The declaration therefore lets
`verify` detect a field that was moved or enlarged after the report was created.
"""

import re
from collections.abc import Iterable

FIELD_NAME_PATTERN = re.compile(r"Signature\d+")  # the names in templates/html/blocks.html
_DECLARATION_PATTERN = re.compile(rb"/SignatureField <</Rect \[([-\d. ]+)\]>> DP")


def format_field_declaration(coordinates: Iterable[float]) -> bytes:
    """Return a marked-content point, which paints nothing, with the field's `coordinates`."""
    numbers = " ".join(f"{coordinate:.2f}" for coordinate in coordinates)
    return f"/SignatureField <</Rect [{numbers}]>> DP".encode()


def parse_field_declarations(content_stream: bytes) -> list[list[float]]:
    """Return the coordinates of each field that `content_stream` declares."""
    return [
        list(map(float, match.split())) for match in _DECLARATION_PATTERN.findall(content_stream)
    ]
