"""The input that the renderers of all formats share."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from reporter.document.context import DocumentContext
from reporter.document.outline import SectionContent, build_outline
from reporter.document.theme import Theme
from reporter.renderers.template_variables import TEXT_FUNCTIONS, TemplateFormatter, TemplateLookup
from reporter.renderers.templates import render_template
from reporter.schema.record import Record


@dataclass(frozen=True)
class RenderContext:
    """A report's record and theme, with the format-neutral document that is built from them."""

    record: Record
    report_json: str  # the JSON as it is stored, which may have an earlier schema than `record`
    theme: Theme

    @cached_property
    def document_context(self) -> DocumentContext:
        return DocumentContext(self.record)

    @cached_property
    def sections(self) -> list[SectionContent]:
        """The sections of the document, with no limits on the length of the summary."""
        return build_outline(self.document_context)

    @cached_property
    def default_sections(self) -> list[SectionContent]:
        """The sections that the document would have without `sections=`."""
        if self.record.options.sections is None:
            return self.sections
        options = replace(self.record.options, sections=None)
        return build_outline(DocumentContext(replace(self.record, options=options)))

    def render_sections(
        self, template_name: str, sections: Sequence[SectionContent], **variables: object
    ) -> str:
        """Render a template with `variables` and the variables that docs/templates.md lists."""
        return render_template(
            template_name,
            self.theme,
            report=self._template_lookup.record,
            sections={section.key: section for section in sections},
            page=self._template_lookup,
            show=TemplateFormatter(self.document_context),
            say=TEXT_FUNCTIONS,
            **variables,
        )

    @cached_property
    def _template_lookup(self) -> TemplateLookup:
        return TemplateLookup(json.loads(self.report_json), self.document_context, self.theme)
