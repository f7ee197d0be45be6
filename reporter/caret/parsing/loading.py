"""Loading of one printed block as a table, after verification against its own statistics."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from numbers import Integral

from reporter.caret.choices import Axis, Mode
from reporter.caret.matrix import get_positive_index
from reporter.caret.parsing.blocks import Block, UnreadableBlock, find_blocks, parse_single_block
from reporter.caret.parsing.lines import MalformedBlockError
from reporter.caret.parsing.table import can_be_first_panel
from reporter.caret.parsing.verification import BlockCheck, check_block
from reporter.data.aggregated import AggregatedData
from reporter.data.tables.raw_table import RawTable
from reporter.errors import InputError, format_argument, warn_about_input
from reporter.formatting import format_quantity, join_items, quote_name
from reporter.io.inputs import PreparedInput
from reporter.io.origin import InputOrigin


@dataclass(frozen=True)
class VerifiedBlock:
    """A verified block, with the call arguments inferred from its statistics."""

    block: Block
    check: BlockCheck
    block_number: int | None  # 1-based; None if no block was selected
    origin: InputOrigin

    @property
    def grid(self) -> RawTable:
        table = self.block.table
        # Unscaled percentages would be read as 100 observations.
        cells = table.cells / 100 if self.block.norm == "overall" else table.cells
        are_integers = not (self.block.is_rounded or table.is_scientific)
        return RawTable(cells, are_integers, table.labels, table.labels, origin=self.origin)

    @property
    def mode(self) -> Mode:
        return self.block.statistics.mode or "sens_spec"

    def get_dnn(self, rows: Axis | None) -> tuple[str, str]:
        """Return the names of the prediction and reference axes, given the meaning of `rows`."""
        row_axis, column_axis = self.block.table.axis_names
        return (column_axis, row_axis) if rows == "reference" else (row_axis, column_axis)

    def get_prevalence(self, aggregated: AggregatedData) -> dict[str, float] | None:
        """Return the prevalence passed to caret, or None if the positive class has changed."""
        if self.check.prevalence is None:
            return None
        if self._positive_label is None:
            return dict(zip(self.block.table.labels, self.check.prevalence, strict=True))
        is_still_positive = (
            aggregated.labels[get_positive_index(aggregated)] == self._positive_label
        )
        return {self._positive_label: self.check.prevalence[0]} if is_still_positive else None

    def aggregate_counts(
        self,
        read_table: Callable[..., tuple[AggregatedData, bool]],
        rows: Axis | None,
        levels: Iterable[object] | None,
        positive: object,
    ) -> AggregatedData:
        """Aggregate the block's table with `read_table`. None selects the block's own value."""
        grid = self.grid
        if rows is not None:  # `read_table` warns if the axis names contradict `rows`
            grid = replace(grid, axis_names=self.block.table.axis_names)
        aggregated, _ = read_table(
            grid,
            rows or "prediction",
            self.block.table.labels if levels is None else levels,
            self._positive_label if positive is None else positive,
        )
        self._warn_about_layout(rows)
        if self.block.is_rounded or self.block.repeats_rows:  # the cells are not observation counts
            aggregated = replace(
                aggregated, row_counts=None, weight_sums=aggregated.weighted_counts
            )
        if self.block_number is not None:
            layout = {**(aggregated.origin.table or {}), "block": self.block_number}
            aggregated = replace(aggregated, origin=replace(aggregated.origin, table=layout))
        return aggregated

    @property
    def _positive_label(self) -> str | None:
        return None if self.check.positive is None else self.block.table.labels[self.check.positive]

    def _warn_about_layout(self, rows: Axis | None) -> None:
        """Warn if the table appears transposed, or may be the first panel of a wrapped table."""
        if rows is None and self.block.is_transposed:
            row_axis, column_axis = map(quote_name, self.block.table.axis_names)
            warn_about_input(
                f"the axis names (rows {row_axis}, columns {column_axis}) indicate that the table "
                "was passed to caret transposed, which swaps sensitivity and precision; the rows "
                "are read as predictions, as in caret; set `rows=` to ‘reference’ to correct the "
                "orientation"
            )
        table = self.block.table
        if self.block.has_title and self.block.statistics.is_empty and can_be_first_panel(table):
            warn_about_input(
                f"no statistics follow line {table.last_line_number}, so the table may be "
                "truncated; check that the text contains all of its columns"
            )


def is_literal_text(text: str) -> bool:
    """Return whether `text` is document content instead of a file name."""
    return not text.strip() or any(marker in text for marker in ("\n", "\r", "<br", "</"))


def find_verified_block(source: object, block_number: int | None) -> VerifiedBlock | None:
    """Return the verified block in a string or an open file, or None for any other table."""
    if isinstance(source, str):
        return _verify_block(source, find_blocks(source), block_number, InputOrigin("pasted text"))
    if isinstance(source, PreparedInput) and source.file_format == "delimited":
        with source.open_text() as file:
            text = file.read()
        if blocks := find_blocks(text):
            return _verify_block(text, blocks, block_number, source.build_origin())
    if block_number is not None:
        raise InputError(
            "`block=` is set, but the input contains no block of caret output; omit `block=`"
        )
    return None


def _verify_block(
    text: str, blocks: list[Block | UnreadableBlock], block_number: int | None, origin: InputOrigin
) -> VerifiedBlock:
    """Select a block and verify it. Raise MalformedBlockError if its statistics disagree."""
    block = _select_block(text, blocks, block_number)
    check = check_block(block)
    if check.differences:
        first_difference = check.differences[0]
        raise MalformedBlockError(
            first_difference.line_number,
            f"{first_difference.message}; the block is corrupt or was edited",
        )
    if not check.checked_count and not block.statistics.is_empty:
        raise MalformedBlockError(
            block.line_number, f"the table is insufficient to verify {check.unchecked_items[0]}"
        )
    return VerifiedBlock(block, check, block_number, origin)


def _select_block(
    text: str, blocks: list[Block | UnreadableBlock], block_number: int | None
) -> Block:
    """Return block `block_number` of `blocks`, or parse `text` as one block if none was found."""
    if len(blocks) > 1 and block_number is None:
        line_numbers = join_items(str(block.line_number) for block in blocks)
        raise InputError(
            f"the text contains {len(blocks):,} blocks, at lines {line_numbers}; set `block=` to "
            "the 1-based index of one block"
        )
    block_count = max(len(blocks), 1)
    if block_number is not None and not (
        isinstance(block_number, Integral) and 1 <= block_number <= block_count
    ):
        raise InputError(
            "`block=` must be a 1-based index, and the text contains "
            f"{format_quantity(block_count, 'block')}; got {format_argument(block_number)}"
        )
    selected = blocks[(block_number or 1) - 1] if blocks else None
    if isinstance(selected, Block):
        return selected
    if isinstance(selected, UnreadableBlock) and (selected.cause != "no table" or len(blocks) > 1):
        raise selected.error
    return parse_single_block(text)
