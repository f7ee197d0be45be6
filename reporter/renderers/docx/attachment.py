"""Storage of a report's JSON in a custom XML part, which Word and LibreOffice keep on saving."""

import base64
import gzip
import re
from io import BytesIO
lazy import zipfile
lazy from xml.etree import ElementTree

_NAMESPACE = "urn:caret-reporter:report"
_PART_NAME_PATTERN = re.compile(r"customXml/item\d+\.xml", re.IGNORECASE)  # editors renumber them
_MAX_CHUNK_LENGTH = 1_000_000  # XML parsers limit the length of a text node


def encode_json_part(report_json: str) -> bytes:
    """Return the XML of the part that holds `report_json`, compressed."""
    encoded = base64.b64encode(gzip.compress(report_json.encode(), 6, mtime=0)).decode()
    chunks = "".join(
        f"<gzip_base64>{encoded[start : start + _MAX_CHUNK_LENGTH]}</gzip_base64>"
        for start in range(0, len(encoded), _MAX_CHUNK_LENGTH)
    )
    return f'<report xmlns="{_NAMESPACE}">{chunks}</report>'.encode()


def extract_json(document: bytes) -> str:
    """Return the JSON in the .docx file `document`. Raise ValueError unless it has exactly one."""
    try:
        with zipfile.ZipFile(BytesIO(document)) as archive:
            names = filter(_PART_NAME_PATTERN.fullmatch, archive.namelist())
            roots = [ElementTree.fromstring(archive.read(name)) for name in names]
    except (zipfile.BadZipFile, ElementTree.ParseError, RuntimeError) as error:
        raise ValueError from error
    (encoded,) = {
        "".join(root.itertext()) for root in roots if root.tag == f"{{{_NAMESPACE}}}report"
    }
    return gzip.decompress(base64.b64decode(encoded)).decode()
