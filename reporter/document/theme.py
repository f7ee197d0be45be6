"""The options that affect the appearance of a report but not its content."""

import os
from dataclasses import dataclass
from pathlib import Path

from reporter.document.logo import load_logo_data_url
from reporter.document.sections import load_sections
from reporter.errors import InputError, check_choice
from reporter.formatting import quote_name
from reporter.templating import TEMPLATE_DIRECTORY

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Theme:
    """The paper size, logo and template directory. Templates read it as `page.look`."""

    paper: str
    logo: str | None  # a data URI, so that the page requests no external resource
    templates: Path | None

    @classmethod
    def from_options(cls, paper: str, logo: PathLike | None, templates: PathLike | None) -> Theme:
        """Validate `paper` and `templates`, and load the image file `logo`."""
        check_choice("paper", str(paper).lower(), ("a4", "letter"))
        directory = None if templates is None else Path(templates).expanduser().absolute()
        if directory and not _find_overrides(directory):
            raise InputError(
                "`templates=` must be a directory that contains a file such as extra.css, "
                f"style.css or summary.html; got {quote_name(templates)}"
            )
        return cls(paper.lower(), None if logo is None else load_logo_data_url(logo), directory)

    @property
    def has_custom_markup(self) -> bool:
        """Whether a user's template emits HTML, whose PDF/UA conformance is unknown."""
        return any(name.endswith(".html") for name in self.overridden_templates - {"palette.html"})

    @property
    def overridden_templates(self) -> set[str]:
        """The file names of the built-in templates that `templates` overrides."""
        return {path.name for path in _find_overrides(self.templates)} if self.templates else set()


def _find_overrides(directory: Path) -> list[Path]:
    """Return the relative paths of the built-in templates that a file in `directory` overrides."""
    paths = [path.relative_to(TEMPLATE_DIRECTORY) for path in TEMPLATE_DIRECTORY.glob("*/*")]
    paths += [Path(f"html/{section.key}.html") for section in load_sections()]
    return [
        path for path in paths if (directory / path).is_file() or (directory / path.name).is_file()
    ]
