"""Jinja environments that escape users' text for each output format."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path

import jinja2
from jinja2 import (
    BaseLoader,
    ChoiceLoader,
    Environment,
    FileSystemBytecodeCache,
    FileSystemLoader,
    FunctionLoader,
    PrefixLoader,
    StrictUndefined,
)
from jinja2.bccache import Bucket
from markupsafe import Markup

from reporter.formatting import escape_unprintable

# The templates are inside the package in a wheel, and next to it in a clone.
_PACKAGE_DIRECTORY = Path(__file__).parent
TEMPLATE_DIRECTORY = (
    _PACKAGE_DIRECTORY / "templates"
    if (_PACKAGE_DIRECTORY / "templates").is_dir()
    else _PACKAGE_DIRECTORY.parent / "templates"
)

_MARKDOWN_SYNTAX_PATTERN = re.compile(
    r"""[\\`*\[\]|~\#!$]
    | (?<![^\W_])_ | _(?![^\W_])     # an underscore, unless it is inside a word
    | :(?=\S)                        # an emoji code or a URL scheme
    | (?<=www)\. | (?<=\w)\.(?=(?:com|org|net|edu|gov|biz|info|[a-z]{2})\b)  # a hostname
    | ^> | ^[-+](?=\s)               # a block quote or a list item
    """,
    re.VERBOSE | re.IGNORECASE,
)
# GitHub links email addresses, mentions and issue numbers after it removes backslash escapes.
_GITHUB_REFERENCE_PATTERN = re.compile(r"@|#(?=\d)")
_RIGHT_TO_LEFT_NAME_PATTERN = re.compile(
    "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc][^‘’]{0,80}(?=’)"
)


def _escape_control_characters(value: object) -> object:
    return (
        escape_unprintable(value)
        if isinstance(value, str) and not isinstance(value, Markup)
        else value
    )


def _escape_html_value(value: object) -> object:
    """Escape control characters, and add a left-to-right mark after a quoted right-to-left name.

    Without the mark, the bidirectional algorithm reorders the text after an Arabic or Hebrew name.
    """
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    return _RIGHT_TO_LEFT_NAME_PATTERN.sub("\\g<0>\u200e", escape_unprintable(value))


def _escape_markdown(value: object) -> object:
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    text = _MARKDOWN_SYNTAX_PATTERN.sub(r"\\\g<0>", escape_unprintable(value))
    text = text.replace("&", "&amp;").replace("<", "&lt;")
    return _GITHUB_REFERENCE_PATTERN.sub(r"\g<0><!-- -->", text)


# Jinja applies these to every output value. The caret filters apply R's own escaping instead.
_FINALIZERS: dict[str, Callable[[object], object] | None] = {
    "caret": None,
    "docx": _escape_html_value,
    "html": _escape_html_value,
    "markdown": _escape_markdown,
    "text": _escape_control_characters,
}


def get_environment(format_name: str, override_directory: Path | None = None) -> Environment:
    """Return the environment for `format_name`, with the templates in `override_directory` first.

    Only the built-in templates are cached, because users edit overrides between renderings.
    """
    return (
        _create_environment(format_name, override_directory)
        if override_directory
        else _get_builtin_environment(format_name)
    )


@cache
def _get_builtin_environment(format_name: str) -> Environment:
    jinja_environment = _create_environment(format_name, None)
    # The compiled code depends on the Jinja version and on the settings in this module.
    cache_key = f"{format_name}-{jinja2.__version__}-{Path(__file__).stat().st_mtime_ns}"
    cache_directory = Path(cache_from_source(__file__)).parent
    jinja_environment.bytecode_cache = _BytecodeCache(
        str(cache_directory), f"template-%s-{cache_key}.cache"
    )
    return jinja_environment


class _BytecodeCache(FileSystemBytecodeCache):
    """A cache in `__pycache__` that, like Python's own, ignores a read-only file system."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def _generate_section_template(name: str) -> str | None:
    """Return the default source of html/KEY.html, which renders the blocks of the section KEY."""
    if not (match := re.fullmatch(r"html/(\w+)\.html", name)):
        return None
    return (
        '{% import "html/blocks.html" as blocks with context %}{{ blocks.section("KEY") }}'.replace(
            "KEY", match[1]
        )
    )


def _create_environment(format_name: str, override_directory: Path | None) -> Environment:
    """Create an environment in which an override is named either html/style.css or style.css."""
    loaders: list[BaseLoader] = [
        FileSystemLoader(TEMPLATE_DIRECTORY),
        FunctionLoader(_generate_section_template),
    ]
    if override_directory:
        override_loader = FileSystemLoader(override_directory)
        # The Word templates import the palette and the charts from html/.
        prefix_loader = PrefixLoader(dict.fromkeys([format_name, "html"], override_loader))
        loaders[:0] = [override_loader, prefix_loader]
    return Environment(
        loader=ChoiceLoader(loaders),
        autoescape=format_name in ("docx", "html"),
        finalize=_FINALIZERS[format_name],
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
