"""The section registry. Each module in this package registers itself by defining `SECTION`."""

import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from importlib import import_module

from reporter.document.blocks import Block, Visibility
from reporter.document.context import DocumentContext
from reporter.document.notes import CONCLUSION_ANCHOR, to_anchor
from reporter.document.task_layouts import TASK_LAYOUTS
from reporter.tasks.base import TaskName


@dataclass(frozen=True)
class Section:
    """The definition of a report section. Sections with disjoint `tasks` may share a `key`."""

    key: str  # the HTML id; a user's template KEY.html overrides the section
    title: str  # empty for the summary page
    position: int  # the sort key, ascending
    build_blocks: Callable[[DocumentContext], Iterable[Block]]  # an empty section is omitted
    visibility: Visibility = "everywhere"
    aliases: tuple[str, ...] = ()  # other headings that refer to it in the author's notes
    tasks: tuple[TaskName, ...] = field(default=tuple(TASK_LAYOUTS), kw_only=True)
    # True if it is omitted while the evaluated rows have no outcomes.
    needs_outcomes: bool = field(default=False, kw_only=True)

    @property
    def anchors(self) -> set[str]:
        """The normalized headings that assign an author's note to this section."""
        names = (self.key, self.title, *self.aliases) if self.title else ()
        return set(map(to_anchor, names))


def load_sections() -> list[Section]:
    """Import every module of this package, and return the sections sorted by `position`."""
    modules = pkgutil.iter_modules(__path__, f"{__name__}.")
    sections = [import_module(module.name).SECTION for module in modules]
    return sorted(sections, key=lambda section: section.position)


def collect_anchors() -> set[str]:
    """Return the anchors of the conclusion and of every section, for all tasks."""
    return {CONCLUSION_ANCHOR}.union(*(section.anchors for section in load_sections()))
