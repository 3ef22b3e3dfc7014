"""Converting between plain data and attrs classes, with errors that name the wrong key."""

import math
import re
from functools import cache
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, Literal, TypeVar, Union, cast, get_args, get_origin

import attrs

from gauntlet._contracts.text import one_line, suggest

if TYPE_CHECKING:
    import cattrs

T = TypeVar("T")
KeyPath = tuple[str | int, ...]

_SCALARS = (str, int, float, bool)
# The way in which attrs' own validators word their errors.
_NAMES_ITS_FIELD = re.compile(r"'(?P<field>\w+)' (?P<problem>.*)")
_LOOKS_UNQUOTED = re.compile(r"(?i)-?\d+(\.\d+)?|true|false")
# YAML 1.1 read these as true and false, and people still write them.
_BOOLEAN_WORDS = {"yes": True, "on": True, "no": False, "off": False}
_DESCRIPTIONS = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "a mapping of keys to values",
}


class DataError(ValueError):
    """Raised when data does not match its class. `path` has the keys down to the wrong value."""

    def __init__(self, problem: str, path: KeyPath = ()) -> None:
        super().__init__(f"{dotted(path)}: {problem}" if path else problem)
        self.problem = problem
        self.path = path


def structure(data: object, cls: type[T]) -> T:
    """Build an instance of `cls` from plain `data`, such as parsed JSON, and return it.

    Raises `DataError`, a `ValueError`, for an unknown key or a value of the wrong type. Nothing is
    converted, except that yes, no, on and off count as booleans. If a field's validator starts its
    message with the field's name in quotes, the error points at that key.
    """
    return cast("T", _structure_at((), data, cls))


def unstructure(value: object) -> Any:
    """Return `value`, which may hold attrs instances, as plain data that is ready for JSON."""
    return _unstructure(value, Any)


def dotted(path: KeyPath) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).lstrip(".")


def _structure_at(path: KeyPath, value: Any, annotation: Any) -> Any:
    try:
        return _structure(value, annotation)
    except Exception as error:  # noqa: BLE001 - a plugin's validator may raise anything
        raise _first_problem(error, path) from None


def _structure(value: Any, annotation: Any) -> Any:
    origin = get_origin(annotation)
    if annotation is Any:
        return value
    if annotation in _SCALARS:
        return _structure_scalar(value, annotation)
    if attrs.has(annotation):
        return _structure_class(value, annotation)
    if origin is Literal:
        return _structure_choice(value, annotation)
    if origin in (Union, UnionType):
        return _structure_union(value, annotation)
    if origin in (list, dict):
        return _structure_container(value, annotation)
    return _other_types().structure(value, annotation)


@cache
def _other_types() -> "cattrs.Converter":
    """For a plugin's paths, enums, sets and so on. It is too slow to import for every command."""
    import cattrs

    def is_ours(annotation: Any) -> bool:
        origins = (Literal, Union, UnionType, list, dict)
        return attrs.has(annotation) or get_origin(annotation) in origins

    converter = cattrs.Converter()
    for scalar in _SCALARS:
        converter.register_structure_hook(scalar, _structure_scalar)
    converter.register_structure_hook_func(is_ours, _structure)
    converter.register_unstructure_hook_func(attrs.has, unstructure)
    return converter


def _first_problem(error: BaseException, path: KeyPath) -> DataError:
    # cattrs groups the errors of a collection, and notes the index of each.
    for note in getattr(error, "__notes__", ()):
        if isinstance(index := getattr(note, "index", None), str | int):
            path += (index,)
    if isinstance(error, ExceptionGroup):
        return _first_problem(error.exceptions[0], path)
    if isinstance(error, DataError):
        return DataError(error.problem, path + error.path)
    problem = str(error.args[0]) if error.args else repr(error)
    if blamed := _NAMES_ITS_FIELD.fullmatch(problem):
        return DataError(blamed["problem"], (*path, blamed["field"]))
    return DataError(problem, path)


def _shape(annotation: Any) -> Any:
    """The plain type in which a value of this annotation is written."""
    origin = get_origin(annotation)
    return dict if attrs.has(annotation) else str if origin is Literal else origin or annotation


def _has_type(value: object, shape: Any) -> bool:
    if shape is float:
        return type(value) is int or (type(value) is float and math.isfinite(value))
    return type(value) is shape


def _type_error(value: object, *shapes: Any) -> DataError:
    wanted = " or ".join(_DESCRIPTIONS.get(s) or s.__name__ for s in shapes if s is not NoneType)
    found = "nothing" if value is None else one_line(repr(value), 40)
    # A URL may be a secret, and an error may be logged.
    found = "text with a URL" if "://" in found else found
    needs_quotes = str in shapes and not isinstance(value, list | None)
    remedy = "; put it in quotes" if needs_quotes else ""
    if isinstance(value, str) and _LOOKS_UNQUOTED.fullmatch(value):
        remedy = "; take it out of its quotes"
    return DataError(f"expected {wanted}, not {found}{remedy}")


def _structure_scalar(value: Any, cls: Any) -> Any:
    if cls is bool:
        value = _as_boolean(value)
    if not _has_type(value, cls):
        raise _type_error(value, cls)
    return cls(value)


def _as_boolean(value: object) -> object:
    return _BOOLEAN_WORDS.get(value.lower(), value) if isinstance(value, str) else value


def _structure_choice(value: Any, annotation: Any) -> Any:
    choices = get_args(annotation)
    if isinstance(value, str) and value.lower() in choices:
        return value.lower()
    raise DataError(f"{one_line(repr(value), 40)} is not allowed; {suggest(value, choices)}")


def _structure_union(value: Any, annotation: Any) -> Any:
    members = {_shape(member): member for member in get_args(annotation)}
    if bool in members and str not in members:
        value = _as_boolean(value)
    shape = float if type(value) is int and int not in members else type(value)
    if shape not in members:
        raise _type_error(value, *members)
    return None if value is None else _structure(value, members[shape])


def _structure_container(given: Any, annotation: Any) -> Any:
    shape = _shape(annotation)
    if type(given) is not shape:
        raise _type_error(given, shape)
    inner = get_args(annotation) or (Any, Any)
    if shape is list:
        return [_structure_at((index,), item, inner[0]) for index, item in enumerate(given)]
    return {
        _structure_at((key,), key, inner[0]): _structure_at((key,), item, inner[1])
        for key, item in given.items()
    }


def _structure_class(given: Any, cls: Any) -> Any:
    if type(given) is not dict:
        raise _type_error(given, dict)
    fields = _stored_fields(cls)
    required = [name for name, field in fields.items() if field.default is attrs.NOTHING]
    for key in given:
        if key not in fields:
            raise DataError(f"unknown key; {suggest(key, fields)}", (key,))
    for name in required:
        if name not in given:
            raise DataError(f"the key {name!r} is missing; add it")
    values = {
        field.alias or key: _structure_at((key,), given[key], field.type or Any)
        for key, field in fields.items()
        # A key left empty means the same as a key left out.
        if given.get(key) is not None or key in required
    }
    return cls(**values)


def _unstructure(value: Any, annotation: Any) -> Any:
    """An instance of a subclass is written as the class that is declared, to be read as that."""
    if value is None or type(value) in _SCALARS:
        return value
    if get_origin(annotation) in (Union, UnionType):
        members = set(get_args(annotation)) - {NoneType}
        annotation = members.pop() if len(members) == 1 else Any
    if attrs.has(type(value)):
        cls: Any = annotation if attrs.has(annotation) else type(value)
        fields = _stored_fields(cls)
        return {name: _unstructure(getattr(value, name), fields[name].type) for name in fields}
    inner = get_args(annotation) or (Any,)
    if type(value) is dict:
        return {unstructure(key): _unstructure(item, inner[-1]) for key, item in value.items()}
    if type(value) is list or (type(value) is tuple and inner[-1] is Ellipsis):
        return [_unstructure(item, inner[0]) for item in value]
    return _other_types().unstructure(value, annotation)


@cache
def _stored_fields(cls: Any) -> "dict[str, attrs.Attribute[Any]]":
    """Return the fields of an attrs class that are stored, by name, with their types resolved."""
    if any(isinstance(field.type, str) for field in attrs.fields(cls)):
        attrs.resolve_types(cls)
    return {name: field for name, field in attrs.fields_dict(cls).items() if field.init}
