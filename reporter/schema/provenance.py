"""The input and options of a report, which are sufficient to read that input again."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, defstruct

from reporter.config.options import DEFAULTS, STORED_OPTIONS, Option
from reporter.config.value_types import MODELS, ScoreColumns
from reporter.schema.base import RecordStruct, UnlabelledCount, Verify


class TableLayout(RecordStruct, frozen=True):
    """The options with which a confusion table was read."""

    rows: Literal["reference", "prediction"]
    encoding: str | None
    sheet: str | None
    block: Annotated[int | None, Meta(description="The number of the pasted block")] = None


class SkippedLineGroup(RecordStruct, frozen=True):
    """The lines of a text file or sheet that were skipped for one reason."""

    reason: Literal["blank", "above header", "repeated header", "footnote", "total", "skip_rows"]
    line_count: int
    line_numbers: Annotated[tuple[int, ...], Meta(description="The first 20, numbered from 1")]


class InputFile(RecordStruct, frozen=True, kw_only=True):
    """The name, digest and skipped lines of an input file."""

    name: Annotated[str, Meta(description="Without its directory"), Verify.NEVER]
    sha256: Annotated[
        str | None, Meta(description="Null unless it was a file or a directory"), Verify.NEVER
    ]
    skipped_lines: tuple[SkippedLineGroup, ...] = ()


class InputDescription(InputFile, frozen=True, kw_only=True):
    """The evaluated input, and the columns that were read from it."""

    columns: Annotated[
        dict[str, tuple[str, ...]], Meta(description="Column names, by role"), Verify.NEVER
    ]
    table: Annotated[TableLayout | None, Verify.NEVER]
    truth: InputFile | None = None
    softmax_models: Annotated[
        tuple[str, ...], Meta(description="The models whose scores were converted by softmax")
    ] = ()


class CaretOptions(RecordStruct, frozen=True):
    """The options of caret's confusion matrix."""

    mode: Literal["sens_spec", "prec_recall", "everything"]
    dnn: tuple[str, str]
    prevalence: tuple[float, ...] | None
    integers: bool


class ModelOptions(RecordStruct, frozen=True):
    """One entry of `baselines=`."""

    prediction: ScoreColumns | None = None
    score: ScoreColumns | None = None
    score_of: str | None = None
    threshold: float | str | None = None


class _OptionsBase(RecordStruct, frozen=True):
    """The stored fields that are not arguments of `evaluate`."""

    caret: CaretOptions
    given_as_values: tuple[str, ...] = ()
    where_id_counts: Annotated[
        dict[str, int] | None,
        Meta(description="For each id column of `where`, the number of values; none is stored"),
    ] = None


def _define_option_field(name: str, option: Option) -> tuple[str, Any, object]:
    """Return the name, type and default of the field that stores `option`."""
    value_type, default = option.value_type, DEFAULTS[name]
    stored_type = dict[str, ModelOptions] if value_type is MODELS else value_type.stored_type
    return name, stored_type | None if default is None else stored_type, default


if TYPE_CHECKING:  # a type checker cannot see generated fields

    class Options(_OptionsBase, frozen=True):
        def __init__(self, **values: Any) -> None: ...
        def __getattr__(self, name: str) -> Any: ...

else:
    Options = defstruct(
        "Options",
        [_define_option_field(name, option) for name, option in STORED_OPTIONS.items()],
        bases=(_OptionsBase,),
        module=__name__,
        namespace={"__doc__": "The arguments of the call. Arrays are listed in `given_as_values`."},
    )


class RowCounts(RecordStruct, frozen=True):
    """Row counts over all samples: read = used + dropped. All are null for proportions."""

    read: int | None
    used: int | None
    dropped: int | None
    without_baseline: Annotated[int | None, Meta(description="Of the evaluated rows")] = None
    without_score: Annotated[int | None, Meta(description="Of the evaluated rows")] = None
    without_baseline_score: Annotated[int | None, Meta(description="Of the evaluated rows")] = None
    not_selected: Annotated[int, Meta(description="By `where`; these are not among `read`")] = 0


class Strata(RecordStruct, frozen=True):
    """The strata of the evaluated sample."""

    column: str
    count: int
    single_cluster_count: Annotated[
        int, Meta(description="Strata with one cluster, which are centred at the overall mean")
    ] = 0


class Repeats(RecordStruct, frozen=True):
    """The repeats of a cross-validation, whose observations are each counted once."""

    column: str
    count: int


class TrainingRows(RecordStruct, frozen=True):
    """Evaluated training rows that neither `judge` nor `where` selects. They fail every rule."""

    column: str
    value: str
    row_count: int


class EvaluatedSample(RecordStruct, frozen=True):
    """The evaluated sample, to which the headline, groups, periods and rules apply."""

    sample: str | None
    rows: int | None
    units: Annotated[int | None, Meta(description="Null if the rows are independent")]
    unit_column: str | None
    unanswered: Annotated[int, Meta(description="Rows with a reference and no prediction")] = 0
    strata: Strata | None = None
    repeats: Repeats | None = None
    training_rows: TrainingRows | None = None
    has_predictions: Annotated[
        bool, Meta(description="False if the model has only scores, and so no confusion matrix")
    ] = True
    unlabelled: UnlabelledCount = 0
