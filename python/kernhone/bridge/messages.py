"""One method of a gRPC service, read from a .proto file, and the messages that it carries."""

# mypy: disable-error-code="import-untyped"

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.descriptor import FieldDescriptor
from numpy.typing import ArrayLike

from .settings import Settings
from .values import DTYPES, TEXT, BridgeError, Features, exactly, typed

OWN_PROTO = Path(__file__).parent / "native" / "bridge.proto"
FIELD_TYPES: dict[int, np.dtype[Any]] = {
    FieldDescriptor.CPPTYPE_FLOAT: np.dtype("f4"),
    FieldDescriptor.CPPTYPE_DOUBLE: np.dtype("f8"),
    FieldDescriptor.CPPTYPE_INT32: np.dtype("i4"),
    FieldDescriptor.CPPTYPE_ENUM: np.dtype("i4"),
    FieldDescriptor.CPPTYPE_INT64: np.dtype("i8"),
    FieldDescriptor.CPPTYPE_UINT32: np.dtype("u4"),
    FieldDescriptor.CPPTYPE_UINT64: np.dtype("u8"),
    FieldDescriptor.CPPTYPE_BOOL: np.dtype("?"),
}


def load_proto(path: Path) -> Any:
    with tempfile.NamedTemporaryFile() as described:
        options = [f"-I{path.parent}", "--include_imports", f"-o{described.name}"]
        command = [sys.executable, "-m", "grpc_tools.protoc", *options, str(path)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            cause = done.stderr.strip()
            cure = "; `pip install grpcio-tools`" if "No module" in cause else ""
            raise BridgeError(f"cannot read {path}: {cause}{cure}")
        files = descriptor_pb2.FileDescriptorSet.FromString(described.read()).file
    pool = descriptor_pool.DescriptorPool()
    return [pool.AddSerializedFile(file.SerializeToString()) for file in files][-1]


def find_method(file: Any, name: str | None, usual: str) -> Any:
    methods = [
        method
        for service in file.services_by_name.values()
        for method in service.methods
        if not (method.client_streaming or method.server_streaming)
    ]

    def names(method: Any) -> list[str]:
        service = method.containing_service
        return [method.name, f"{service.name}/{method.name}", f"{service.full_name}/{method.name}"]

    matching = [method for method in methods if (name or usual) in names(method)]
    if len(matching) == 1 or (not name and len(methods) == 1):
        return (matching or methods)[0]
    listing = ", ".join(names(method)[1] for method in methods)
    raise BridgeError(f"{file.name} has no one method '{name or usual}' among {listing}")


def read_fields(message: Any, prefix: str, features: Features) -> Features:
    """Names each value as the compiler does: "nodes[2].weight"."""
    for field in message.DESCRIPTOR.fields:
        name, value = prefix + field.name, getattr(message, field.name)
        if field.has_presence and not message.HasField(field.name):
            continue
        if field.cpp_type in FIELD_TYPES:
            features[name] = np.array(value, FIELD_TYPES[field.cpp_type])
            continue
        if field.message_type and field.message_type.GetOptions().map_entry:
            features[name] = dict(value)
            continue
        places = enumerate(value) if field.is_repeated else [(None, value)]
        for place, item in places:
            path = name if place is None else f"{name}[{place}]"
            if field.message_type:
                read_fields(item, path + ".", features)
            else:
                features[path] = item if isinstance(item, str) else np.frombuffer(item, np.uint8)
    return features


class Method:
    def __init__(self, settings: Settings, compiler_serves: bool) -> None:
        proto = settings.others.get("proto")
        self.is_own = not proto
        if self.is_own and settings.others.keys() & {"method", "output"}:
            raise BridgeError("method and output go with proto=FILE")
        method = find_method(
            load_proto(Path(proto or OWN_PROTO).absolute()),
            settings.others.get("method"),
            "queryCompiler" if compiler_serves else "getAdvice",
        )
        self.service, self.name = method.containing_service.full_name, method.name
        kinds = [method.input_type, method.output_type]
        question, answer = reversed(kinds) if compiler_serves else kinds
        self.question = message_factory.GetMessageClass(question)
        self.answer = message_factory.GetMessageClass(answer)
        output = settings.others.get("output")
        self.output: Any = (
            answer.fields_by_name.get(output) if output else next(iter(answer.fields), None)
        )
        if not self.output or self.output.message_type:
            raise BridgeError(f"set output= to the field of {answer.full_name} with the advice")

    def read(self, question: bytes) -> Features:
        message = self.question.FromString(question)
        if not self.is_own:
            return read_fields(message, "", {})
        return {
            tensor.name: tensor.values.decode()
            if tensor.type == TEXT
            else np.frombuffer(tensor.values, DTYPES[tensor.type]).reshape(tuple(tensor.shape))
            for tensor in message.features
        }

    def write(self, advice: ArrayLike) -> bytes:
        kind, array = typed(advice)
        field = self.output
        if self.is_own:
            fields: dict[str, Any] = {"type": kind, "shape": array.shape, "values": array.tobytes()}
        elif field.cpp_type not in FIELD_TYPES:
            fields = {field.name: advice if field.type == field.TYPE_STRING else array.tobytes()}
        elif kind == TEXT or (array.size != 1 and not field.is_repeated):
            raise BridgeError(f"the advice does not fit the field {field.full_name}")
        else:
            values = exactly(array, FIELD_TYPES[field.cpp_type]).ravel().tolist()
            fields = {field.name: values if field.is_repeated else values[0]}
        return bytes(self.answer(**fields).SerializeToString())
