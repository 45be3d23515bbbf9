"""Frames put together by hand."""

import struct


def frame(payload):
    return struct.pack("<Q", len(payload)) + payload


def http2_frame(kind, flags, stream, payload):
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def header(name, value):
    return bytes([0, len(name), *name, len(value), *value])


SETTINGS = http2_frame(4, 0, 0, b"")


def grpc_reply(data, status=b"0"):
    trailers = header(b"grpc-status", status) + header(b"grpc-message", b"50%25 %C3%A9")
    parts = [(1, 4, b"\x88"), (0, 0, data), (1, 5, trailers)]
    return SETTINGS + b"".join(http2_frame(kind, flags, 1, part) for kind, flags, part in parts)


def grpc_request(data):
    headers = b"\x83\x86" + header(b":path", b"/S/f") + header(b":authority", b"localhost")
    return SETTINGS + http2_frame(1, 4, 1, headers) + http2_frame(0, 1, 1, data)
