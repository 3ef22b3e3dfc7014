"""Converting between plain data and attrs classes, with errors that name the wrong key."""

import math
import re
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import attrs
import cattrs
from cattrs.cols import list_structure_factory, mapping_structure_factory

from gauntlet._contracts.text import one_line, suggest

T = TypeVar("T")
KeyPath = tuple[str | int, ...]
_Hook = Callable[[Any, Any], Any]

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
    try:
        return _converter.structure(data, cls)
    except Exception as error:  # noqa: BLE001 - a plugin's validator may raise anything
        raise _first_problem(error, ()) from None


def unstructure(value: object) -> Any:
    """Return `value`, which may hold attrs instances, as plain data that is ready for JSON."""
    return _converter.unstructure(value)


def dotted(path: KeyPath) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).lstrip(".")


def _first_problem(error: BaseException, path: KeyPath) -> DataError:
    for note in getattr(error, "__notes__", ()):
        if isinstance(note, cattrs.IterableValidationNote):
            path += (note.index,)
    if isinstance(error, cattrs.BaseValidationError):
        return _first_problem(error.exceptions[0], path)
    if isinstance(error, DataError):
        return DataError(error.problem, path + error.path)
    problem = str(error.args[0]) if error.args else repr(error)
    if blamed := _NAMES_ITS_FIELD.fullmatch(problem):
        return DataError(blamed["problem"], (*path, blamed["field"]))
    return DataError(problem, path)


def _has_origin(*origins: object) -> Callable[[Any], bool]:
    return lambda annotation: get_origin(annotation) in origins


_is_union = _has_origin(Union, UnionType)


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
    if not _has_type(value, cls):
        raise _type_error(value, cls)
    return cls(value)


def _structure_boolean(value: Any, cls: Any) -> Any:
    return _structure_scalar(_as_boolean(value), cls)


def _as_boolean(value: object) -> object:
    return _BOOLEAN_WORDS.get(value.lower(), value) if isinstance(value, str) else value


def _structure_choice(value: Any, annotation: Any) -> Any:
    choices = get_args(annotation)
    if isinstance(value, str) and value.lower() in choices:
        return value.lower()
    raise DataError(f"{one_line(repr(value), 40)} is not allowed; {suggest(value, choices)}")


def _union_hook(annotation: Any) -> _Hook:
    members = {_shape(member): member for member in get_args(annotation)}

    def hook(value: Any, _: Any) -> Any:
        value = _as_boolean(value) if bool in members and str not in members else value
        shape = float if type(value) is int and int not in members else type(value)
        if shape not in members:
            raise _type_error(value, *members)
        return None if value is None else _converter.structure(value, members[shape])

    return hook


def _container_hook(annotation: Any) -> _Hook:
    shape = _shape(annotation)
    factory = mapping_structure_factory if shape is dict else list_structure_factory
    structure_items = factory(annotation, _converter)

    def hook(value: Any, _: Any) -> Any:
        if type(value) is not shape:
            raise _type_error(value, shape)
        return structure_items(value, annotation)

    return hook


def _stored_fields(cls: Any) -> "dict[str, attrs.Attribute[Any]]":
    """Return the fields of an attrs class that are stored, by name, with their types resolved."""
    if any(isinstance(field.type, str) for field in attrs.fields(cls)):
        attrs.resolve_types(cls)
    return {name: field for name, field in attrs.fields_dict(cls).items() if field.init}


def _class_unstructure_hook(cls: Any) -> Callable[[Any], dict[str, Any]]:
    types = {name: field.type for name, field in _stored_fields(cls).items()}

    def hook(value: Any) -> dict[str, Any]:
        return {name: _converter.unstructure(getattr(value, name), types[name]) for name in types}

    return hook


def _class_hook(cls: Any) -> _Hook:
    fields = _stored_fields(cls)
    required = [name for name, field in fields.items() if field.default is attrs.NOTHING]

    def hook(given: Any, _: Any) -> Any:
        if type(given) is not dict:
            raise _type_error(given, dict)
        for key in given:
            if key not in fields:
                raise DataError(f"unknown key; {suggest(key, fields)}", (key,))
        for name in required:
            if name not in given:
                raise DataError(f"the key {name!r} is missing; add it")
        # A key left empty means the same as a key left out.
        kept = (key for key in fields if given.get(key) is not None or key in required)
        values = {
            fields[key].alias or key: _structure_field(given[key], fields[key]) for key in kept
        }
        return cls(**values)

    return hook


def _structure_field(value: Any, field: "attrs.Attribute[Any]") -> Any:
    try:
        return _converter.structure(value, field.type or Any)
    except Exception as error:  # noqa: BLE001 - a plugin's validator may raise anything
        raise _first_problem(error, (field.name,)) from None


_converter = cattrs.Converter()
for _scalar in (str, int, float):
    _converter.register_structure_hook(_scalar, _structure_scalar)
_converter.register_structure_hook(bool, _structure_boolean)
_converter.register_structure_hook_func(_has_origin(Literal), _structure_choice)
_converter.register_structure_hook_factory(_is_union, _union_hook)
_converter.register_structure_hook_factory(_has_origin(list, dict), _container_hook)
# cattrs's own hooks compile code for each class, which costs a short command more than it saves.
_converter.register_structure_hook_factory(attrs.has, _class_hook)
_converter.register_unstructure_hook_factory(attrs.has, _class_unstructure_hook)
