"""The SHA-256 digest that binds the pages of a PDF to its attached JSON.

The digest covers the JSON and, for each page, the size, the content streams, and the fonts,
images and patterns that those streams name. It excludes annotations and the file structure, so
adding a comment or a signature preserves it. Stored reports depend on this exact definition.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

lazy from pypdf import PageObject
lazy from pypdf.generic import PdfObject, StreamObject

_PDF_NAME_PATTERN = re.compile(rb"/[^\s/<>\[\]()]+")

# Digests by `id` of the object. Each entry references its object, so that no id is reused.
type _DigestCache = dict[int, tuple[object, bytes]]


def compute_page_digest(pages: Iterable[PageObject], report_json: bytes) -> str:
    """Return the hexadecimal digest of `report_json` and the content of `pages`."""
    cache: _DigestCache = {}
    components = [component for page in pages for component in _iter_page_components(page, cache)]
    return _hash_sequence([report_json, *components]).hex()


def _iter_page_components(page: PageObject, cache: _DigestCache) -> Iterator[bytes]:
    """Yield the geometry of `page`, its content, and the digest of each resource that it uses."""
    boxes = page["/MediaBox"], page.get("/CropBox", page["/MediaBox"])
    coordinates = [
        round(float(_resolve_reference(value)))
        for box in boxes
        for value in _resolve_reference(box)
    ]
    yield repr((coordinates, int(_resolve_reference(page.get("/Rotate", 0))))).encode()

    contents = _resolve_reference(page.get("/Contents"))
    streams = contents if isinstance(contents, list) else [contents]
    content = b"\n".join(_read_stream(_resolve_reference(stream)) for stream in streams)
    yield content

    # Unused resources are excluded, because a signing tool may add its own.
    used_names = {name.decode("latin-1") for name in set(_PDF_NAME_PATTERN.findall(content))}
    resources_by_type = _resolve_dictionary(page.get("/Resources"))
    for resource_type in ("/Font", "/XObject", "/Pattern"):
        resources = _resolve_dictionary(resources_by_type.get(resource_type))
        for name in sorted(used_names & set(resources)):
            yield _hash_reachable_streams(resources[name], cache)


def _hash_reachable_streams(reference: object, cache: _DigestCache) -> bytes:
    """Return the digest of all streams reachable from `reference`, or b"" if there are none."""
    if isinstance(reference, int | float | str):  # most objects are entries of a font's widths
        return b""
    value = _resolve_reference(reference)
    if id(value) not in cache:
        cache[id(value)] = value, b""  # terminates the recursion on a reference cycle
        entries = _resolve_dictionary(value)
        children = value if isinstance(value, list) else [entries[key] for key in sorted(entries)]
        components = [_read_stream(value)]
        components += [_hash_reachable_streams(child, cache) for child in children]
        nonempty = [component for component in components if component]
        cache[id(value)] = value, _hash_sequence(nonempty) if nonempty else b""
    return cache[id(value)][1]


def _resolve_reference(value: object) -> Any:
    """Return the object that an indirect reference points to, or else `value` itself."""
    return value.get_object() if isinstance(value, PdfObject) else value


def _resolve_dictionary(reference: object) -> dict[str, Any]:
    """Return the entries of a PDF dictionary or stream. Other objects have no entries."""
    value = _resolve_reference(reference)
    return dict(value.items()) if isinstance(value, dict) else {}


def _read_stream(value: object) -> bytes:
    """Return the decompressed data of a stream, or b"" for any other object."""
    if not isinstance(value, StreamObject):
        return b""
    value.pop("/DecodeParms", None)  # an image is hashed with its PNG predictors still applied
    return value.get_data()


def _hash_sequence(components: Iterable[bytes]) -> bytes:
    return hashlib.sha256(b"".join(hashlib.sha256(item).digest() for item in components)).digest()
