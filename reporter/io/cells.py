"""Recognize missing values and captions, and normalize the text of a cell."""

import re
import unicodedata

# Case-sensitive, because "Na" and "Nan" are names.
_NULL_SPELLINGS = r"NA na N/A n/a <NA> NaN nan NAN NULL null Null \N"
_SPREADSHEET_ERRORS = (
    "#N/A #DIV/0! #VALUE! #REF! #NUM! #NAME? #NULL! #SPILL! #CALC! #FIELD! #BLOCKED! #CONNECT! "
    "#BUSY! #UNKNOWN! #EXTERNAL! #PYTHON! #GETTING_DATA #ERROR!"
)
MISSING_VALUE_STRINGS = frozenset(["", *_NULL_SPELLINGS.split(), *_SPREADSHEET_ERRORS.split()])
_CAPTION = re.compile(
    r"^\s*([*`\x1a]|#\s|-{3})"  # a footnote or comment mark, DOS's end of file, or a rule
    r"|^\s*\(\d+ rows?"  # a database client's row count
    r"|:(\s|$)"
)


def is_caption(text: str) -> bool:
    """Return whether `text` has the punctuation of "Source: CRM", "# end" or "(3 rows)"."""
    return bool(_CAPTION.search(text[:200]))


def is_blank(value: object) -> bool:
    """Return whether `value` is null or only whitespace."""
    return not value.strip() if isinstance(value, str) else is_null(value)


def is_null(value: object) -> bool:
    """Return whether `value` is None, NaN, NaT or pandas' NA."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas' NA has no truth value
        return True


def normalize_width(text: str) -> str:
    """Convert full-width and no-break characters. Full NFKC would also merge x² with x2."""
    if text.isascii():
        return text
    compatibility_tags = ("<wide>", "<narrow>", "<noBreak>")
    characters = (
        unicodedata.normalize("NFKC", c)
        if unicodedata.decomposition(c).startswith(compatibility_tags)
        else c
        for c in text.replace("\u2212", "-")
    )
    return unicodedata.normalize("NFC", "".join(characters))
