"""Load the arguments of `evaluate` from a TOML file."""

import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any

lazy import msgspec

from reporter.config.options import OPTIONS, PathLike
from reporter.config.value_types import PATH, PATHS, ValueType
from reporter.errors import InputError, check_path
from reporter.formatting import quote_name

_VALUE_TYPES = {"data": PATH} | {name: option.value_type for name, option in OPTIONS.items()}
_FREE_FORM_TABLES = (
    "about",
    "names",
)  # these accept any key, so they would absorb a misplaced option


def load_config(path: PathLike) -> dict[str, Any]:
    """Return the arguments in the file at `path`, with paths resolved relative to that file."""
    check_path("config", path)
    path = Path(path).expanduser()
    try:
        arguments = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read `config=` {quote_name(path)}: {error.strerror}") from None
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"{path.name} is not valid TOML: {error}") from None
    for key, value in arguments.items():
        value_type = _get_value_type(key, path.name)
        try:
            msgspec.convert(value, value_type.toml_type)
        except msgspec.ValidationError as error:
            raise InputError(
                f"the key {quote_name(key)} in {path.name} is invalid: {error}"
            ) from None
        if isinstance(value, str) and value_type.is_path(value):
            arguments[key] = path.parent / Path(value).expanduser()
        elif value_type is PATHS:
            arguments[key] = [path.parent / Path(item).expanduser() for item in value]
        elif isinstance(value, dict) and key in _FREE_FORM_TABLES:
            _check_no_misplaced_key(key, value, path.name)
    return arguments


def _get_value_type(key: str, file_name: str) -> ValueType:
    if key not in _VALUE_TYPES:
        matches = get_close_matches(key.lower().replace("-", "_"), _VALUE_TYPES, n=1)
        advice = (
            f"did you mean {quote_name(matches[0])}?"
            if matches
            else "the valid keys are `data` and the parameters of `evaluate`"
        )
        raise InputError(f"{file_name} has the unknown key {quote_name(key)}; {advice}")
    return _VALUE_TYPES[key]


def _check_no_misplaced_key(table_name: str, table: dict[str, Any], file_name: str) -> None:
    """Reject an option below a table header, which TOML assigns to that table without notice."""
    if misplaced_keys := [key for key in table if key in OPTIONS]:
        raise InputError(
            f"the option {quote_name(misplaced_keys[0])} in {file_name} is inside the table "
            f"[{table_name}]; move the key above the first table header, or capitalize the key if "
            f"it is an entry of [{table_name}]"
        )
