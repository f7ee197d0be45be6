"""The `sections=` option: which sections follow page one."""

from reporter.document.context import DocumentContext
from reporter.document.notes import to_anchor
from reporter.document.sections import Section, load_sections
from reporter.document.summary_overflow import split_metadata
from reporter.errors import InputError, to_string_tuple
from reporter.formatting import join_quoted_names, quote_name

_ALL_SECTIONS = "all"
# Page one, the sections that take its overflow, and the author's notes.
_REQUIRED_KEYS = ("summary", "continued", "requirements", "findings", "matrix", "notes")


def parse_section_names(names: object) -> tuple[str, ...] | None:
    """Return the keys of the sections that `names`, the value of `sections=`, refers to.

    A section also goes by its title and its aliases.
    """
    if names is None:
        return None
    sections = load_sections()
    all_keys = list(dict.fromkeys(section.key for section in sections))
    optional_keys = [key for key in all_keys if key not in _REQUIRED_KEYS]
    keys_by_anchor = {anchor: [section.key] for section in sections for anchor in section.anchors}
    keys_by_anchor |= {to_anchor(key): [key] for key in all_keys} | {_ALL_SECTIONS: optional_keys}
    selected_keys = set()
    for name in to_string_tuple("sections", names):
        if to_anchor(name) not in keys_by_anchor:
            choices = [*optional_keys, _ALL_SECTIONS]
            raise InputError(
                f"`sections=` has the unknown section {quote_name(name)}; the valid names are "
                f"{join_quoted_names(choices, len(choices))}"
            )
        selected_keys.update(keys_by_anchor[to_anchor(name)])
    return tuple(key for key in all_keys if key in selected_keys)


def is_section_included(context: DocumentContext, section: Section) -> bool:
    """Return whether `section` is selected, or holds content that `sections=` must not remove."""
    if section.key in _REQUIRED_KEYS or context.is_section_selected(section.key):
        return True
    # This section has the signature fields, and the facts that overflow page one.
    return section.key == "provenance" and bool(
        context.record.signers or split_metadata(context).overflow
    )
