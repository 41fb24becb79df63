"""Access to a struct's fields by their stored keys, which stay fixed when code is renamed."""

from functools import cache

from msgspec import Struct
from msgspec.structs import FieldInfo, fields


@cache
def get_stored_fields(struct_type: type[Struct]) -> dict[str, FieldInfo]:
    """Return the fields of `struct_type` in order, by stored key."""
    return {field.encode_name: field for field in fields(struct_type)}


def get_stored_value(struct: Struct, key: str) -> object:
    """Return the value of the field of `struct` that is stored under `key`."""
    return getattr(struct, get_stored_fields(type(struct))[key].name)
