"""Detect the columns that no argument names, by their conventional names."""

from dataclasses import replace

from reporter.data.columns.fields import Field, Header, Role
from reporter.data.columns.id_names import (
    is_category_id_name,
    is_cluster_name,
    is_entity_name,
    is_id_name,
    is_observation_id_name,
)
from reporter.data.config import DataConfig, ModelColumns
from reporter.errors import InputError
from reporter.formatting import join_quoted_names

_MAX_EVIDENCE_CANDIDATES = 16  # bounds the columns that are read from a wide file
_ROW_INDEX_NAMES = ("rowindex", ".row")  # the held-out row's index in caret and tidymodels
_TUNING_PARAMETER_NAMES = frozenset({  # of caret's most common models
    "k", "kmax", "mtry", "cp", "maxdepth", "C", "cost", "sigma", "degree", "alpha", "lambda",
    "size", "decay", "ncomp", "nprune", "trials", "n.trees", "nrounds", "usekernel", "laplace",
})  # fmt: skip
_SPLIT_NAMES = ("split", "datasplit", "partition", "subset", "set", "dataset", "foldtype", "sample")
_SUGGESTION_KEYWORDS = {
    "reference": ("true", "truth", "actual", "label", "target", "class", "gold", "outcome"),
    "prediction": ("pred", "guess", "output", "answer", "model", "label", "class"),
}


def needs_prediction_detection(
    model: ModelColumns, header: Header, fields: list[Field], use_if_present: bool
) -> bool:
    """Return whether the prediction column of `model` must be detected by its name.

    With `use_if_present`, a model that does not require predictions also uses such a column.
    """
    if model.prediction is not None or model.threshold is not None:
        return False
    if model.requires_prediction and model.score is None:
        return True
    return (model.requires_prediction or use_if_present) and has_conventional_column(
        "prediction", header, fields
    )


def has_conventional_column(role: Role, header: Header, fields: list[Field]) -> bool:
    """Return whether a column that is not among `fields` has a conventional name for `role`."""
    return bool(_find_conventional_names(role, header, fields))


def detect_label_field(role: Role, header: Header, fields: list[Field]) -> Field:
    """Return the only column with a conventional name for `role`, or raise an InputError."""
    if not header.names:
        raise InputError(
            f"`{role}=` is missing; pass an array of labels, or a frame or file that contains the "
            f"{role} column"
        )
    # A column that has another role is used only if no other matches, as with by="actual".
    non_partition_fields = [field for field in fields if field.kind != "label"]
    matches = _find_conventional_names(role, header, fields) or _find_conventional_names(
        role, header, non_partition_fields
    )
    id_positions = [field.position for field in fields if field.role == "id"]
    if not matches and id_positions and len(header.names) == 2:  # as in a competition's submission
        return header.build_field(1 if id_positions == [0] else 0, role, role)
    if len(set(matches)) != 1:
        cause = (
            f"{join_quoted_names(matches)} could each be"
            if matches
            else "no column has a conventional name for"
        )
        column_listing = header.describe_columns(_SUGGESTION_KEYWORDS[role])
        raise InputError(f"{cause} the {role}; set `{role}=` to a column name ({column_listing})")
    return header.resolve_field(role, role, matches[0])


def detect_id_fields(config: DataConfig, header: Header, fields: list[Field]) -> list[Field]:
    """Return the candidate cluster columns, and the row index and fold of resampled predictions."""
    if config.cluster is not None and not any(map(header.find_indices, _ROW_INDEX_NAMES)):
        return []
    assigned_positions = {field.position for field in fields if field.kind in ("class", "number")}
    assigned_positions |= {field.position for field in fields if field.role == "id"}
    unassigned_names = {
        i: name.strip().lower()
        for i, name in enumerate(header.names)
        if i not in assigned_positions
    }
    index_positions = [
        i
        for i, name in unassigned_names.items()
        if name in _ROW_INDEX_NAMES or header.normalized_names[i] == "rowindex"
    ]
    # In tidymodels' predictions, the `id` column is the fold.
    is_tidymodels = {".row", ".config"} <= set(unassigned_names.values())
    fold_name = "id" if is_tidymodels else "resample"
    fold_positions = [i for i, name in unassigned_names.items() if name == fold_name]
    # Leave-one-out predictions have no fold column, so a tuning parameter identifies them.
    is_tuned = not _TUNING_PARAMETER_NAMES.isdisjoint(header.names)
    detected_fields = []
    if index_positions and (fold_positions or is_tuned):
        detected_fields.append(header.build_field(index_positions[0], "case", "case"))
    if index_positions and fold_positions:
        detected_fields.append(header.build_field(fold_positions[0], "resample", "resample"))
    if config.cluster is None:
        partition_positions = {
            field.position
            for field in fields
            if field.role in ("group", "sample", "time", "grades", "strata")
        }
        positions = [
            i for i in unassigned_names if i not in fold_positions and i not in partition_positions
        ]
        detected_fields += _find_cluster_fields(header, positions)
    return [replace(field, is_detected=True) for field in detected_fields]


def _find_cluster_fields(header: Header, positions: list[int]) -> list[Field]:
    """Return the columns at `positions` that are named like ids, conventional names first."""
    conventional_fields: list[Field] = []
    other_fields: list[Field] = []
    for position in positions:
        name = header.names[position].strip()
        if not name and position == 0 and len(header.find_indices("")) == 1:  # pandas' saved index
            other_fields.append(header.build_field(0, "cluster", "cluster"))
        elif is_id_name(name) and not is_category_id_name(name):
            field = header.build_field(position, "cluster", "cluster")
            is_conventional = is_cluster_name(name) or is_entity_name(name)
            (conventional_fields if is_conventional else other_fields).append(field)
    other_fields.sort(key=lambda field: not is_observation_id_name(field.column_name))
    return conventional_fields + other_fields[:_MAX_EVIDENCE_CANDIDATES]


def detect_split_fields(header: Header, fields: list[Field]) -> list[Field]:
    """Return the columns that may separate training from held-out rows, most likely first."""
    assigned_positions = {field.position for field in fields if field.role != "where"}
    positions = [
        i for name in _SPLIT_NAMES for i in header.find_indices(name) if i not in assigned_positions
    ]
    return [replace(header.build_field(i, "split", "split"), is_detected=True) for i in positions]


def _find_conventional_names(role: Role, header: Header, fields: list[Field]) -> list[str]:
    """Return the unassigned column names that are conventional for `role`."""
    # Another model's column counts as unassigned, as two models may share one.
    assigned_positions = {
        field.position for field in fields if field.option == field.role or field.score_class
    }
    matches = [
        header.names[i] for i in header.conventional_indices[role] if i not in assigned_positions
    ]
    if role == "reference" and not matches:  # KNIME's "Prediction (X)" predicts column "X"
        prediction_names = {
            header.names[i].strip() for i in header.conventional_indices["prediction"]
        }
        return [
            name
            for i, name in enumerate(header.names)
            if i not in assigned_positions and f"Prediction ({name})" in prediction_names
        ]
    # In caret's $pred, the score columns of classes such as TRUE and target also match.
    caret_names = [name for name in matches if name in ("obs", "pred")]
    has_row_index = any(
        header.names[i] == "rowIndex" and i not in assigned_positions
        for i in header.find_indices("rowIndex")
    )
    return caret_names if caret_names and has_row_index else matches
