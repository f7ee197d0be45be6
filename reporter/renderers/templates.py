"""Rendering of a Jinja template, with an InputError for a failure in a user's override."""

import traceback

from jinja2 import TemplateError, TemplateSyntaxError, UndefinedError
lazy from PIL import ImageColor

from reporter.document.theme import Theme
from reporter.errors import InputError
from reporter.templating import get_environment

_TEMPLATE_ERRORS = (TemplateError, TypeError, ValueError, LookupError, ArithmeticError)


def render_template(template_name: str, theme: Theme, **variables: object) -> str:
    """Render `template_name`, whose directory names its format, as in "html/report.html"."""
    jinja_environment = get_environment(template_name.partition("/")[0], theme.templates)
    try:
        return jinja_environment.get_template(template_name).render(**variables)
    except _TEMPLATE_ERRORS as error:
        if theme.templates is None:
            raise
        advice = ""
        if isinstance(error, UndefinedError):
            advice = "; if the template was copied from an earlier release, see docs/templates.md"
        raise InputError(
            f"cannot render {_locate_error(error, theme)} in `templates=`: {error}{advice}"
        ) from None


def load_palette(theme: Theme) -> dict[str, str]:
    """Return each colour of html/palette.html as RRGGBB, the notation of Word and Excel."""
    try:
        template = get_environment("html", theme.templates).get_template("html/palette.html")
        colours = {"on-dark": "white", **vars(template.module)["light"]}
        return {
            name: bytes(ImageColor.getrgb(colour)[:3]).hex().upper()
            for name, colour in colours.items()
        }
    except _TEMPLATE_ERRORS as error:
        raise InputError(
            f"palette.html in `templates=` must set `light` to colours such as #1d5a8f: {error}"
        ) from None


def _locate_error(error: Exception, theme: Theme) -> str:
    """Describe the failing line of the user's template, which Jinja adds to the traceback."""
    if isinstance(error, TemplateSyntaxError):
        return f"line {error.lineno} of {error.name}"
    directory = str(theme.templates)
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if frame.filename.startswith(directory):
            return f"line {frame.lineno} of {frame.filename[len(directory) + 1 :]}"
    return "a template"
