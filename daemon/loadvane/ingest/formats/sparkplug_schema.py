"""The fields of Sparkplug B's protobuf messages that loadvane reads. The library skips the others."""

from functools import cache
from typing import Any

# Each field's number, name and type; a type in a list is repeated. Text is read as bytes, so that a name
# that is not UTF-8 spoils only itself.
_MESSAGES: dict[str, list[tuple[int, str, str | list[str]]]] = {
    "Payload": [
        (1, "timestamp", "uint64"),
        (2, "metrics", ["Metric"]),
        (3, "seq", "uint64"),
        (4, "uuid", "bytes"),
    ],
    "Metric": [
        (1, "name", "bytes"),
        (2, "alias", "uint64"),
        (3, "timestamp", "uint64"),
        (4, "datatype", "uint32"),
        (5, "is_historical", "bool"),
        (7, "is_null", "bool"),
        (9, "properties", "PropertySet"),
        (10, "int_value", "uint32"),
        (11, "long_value", "uint64"),
        (12, "float_value", "float"),
        (13, "double_value", "double"),
        (14, "boolean_value", "bool"),
        (15, "string_value", "bytes"),
    ],
    "PropertySet": [(1, "keys", ["bytes"]), (2, "values", ["PropertyValue"])],
    "PropertyValue": [(3, "int_value", "uint32"), (4, "long_value", "uint64"), (8, "string_value", "bytes")],
}


@cache
def payload_class() -> Any:
    from google.protobuf import descriptor_pb2, message_factory  # most sites have no Sparkplug

    kinds = descriptor_pb2.FieldDescriptorProto
    schema = descriptor_pb2.FileDescriptorProto(name="sparkplug_b.proto", package="sparkplug")
    for name, fields in _MESSAGES.items():
        message = schema.message_type.add(name=name)
        for number, field_name, kind in fields:
            label = kinds.LABEL_REPEATED if isinstance(kind, list) else kinds.LABEL_OPTIONAL
            field = message.field.add(name=field_name, number=number, label=label)
            kind = kind[0] if isinstance(kind, list) else kind
            if kind in _MESSAGES:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".sparkplug.{kind}"
            else:
                field.type = kinds.Type.Value(f"TYPE_{kind.upper()}")
    return message_factory.GetMessages([schema])["sparkplug.Payload"]
