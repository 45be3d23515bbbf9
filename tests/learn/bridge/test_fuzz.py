"""The frame parsers under libFuzzer, AddressSanitizer and UndefinedBehaviorSanitizer.

By default each gets a short seeded run; KERNHONE_FUZZ_SECONDS asks for a longer one.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT
from learn.bridge import support, wire

BRIDGE = ROOT / "src" / "learn" / "bridge"
BASE = [ROOT / "src" / "base" / f"{name}.c" for name in ("arena", "array", "error", "file", "text")]
TENSOR = b"\x10\x03\x1a\x01\x01\x22\x08" + bytes(8)
MESSAGE = b"\0" + len(TENSOR).to_bytes(4, "big") + TENSOR
TARGETS = {
    "pipe": (
        ["decimal.c", "fifo.c", "format_bytes.c", "format_json.c", "settings.c"],
        ["jansson"],
        [
            b'{"a": {"b": [null]}, "out": [[1, -2.5e3], [true, false, NaN, -Infinity]]}',
            b'{"\\u006fut": "\\u00e9"}',
            b"pipe:a,,b,timeout=1.5,limit=9,format=json",
            wire.frame(bytes(12)),
        ],
    ),
    "grpc": (
        ["grpc/connection.c", "grpc/fields.cpp", "grpc/schema.cpp", "grpc/service.cpp"],
        ["libnghttp2", "protobuf"],
        [
            wire.grpc_reply(MESSAGE),
            wire.grpc_request(MESSAGE),
            TENSOR,
            b"\x3a\x02\x01\x02\x0a\x01a\x12\x08" + bytes(8),
            b"nodes[0].vectors[0].values",
            b"files[0]",
        ],
    ),
}


def build(target):
    sources, packages, _ = TARGETS[target]
    clang = shutil.which("clang-22") or "clang"
    proto = (ROOT / "python/kernhone/bridge/native/bridge.proto").read_text()
    Path("bridge_proto.h").write_text(f'static const char bridge_proto[] = R"({proto})";\n')
    found = subprocess.check_output(["pkg-config", "--cflags", "--libs", *packages], text=True)
    command = [
        *(clang, "-g1", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"),
        *("-D_GNU_SOURCE", f'-DUSERS_PROTO="{support.HERE / "users.proto"}"'),
        *("-I.", f"-I{ROOT / 'src'}", f"-I{ROOT / 'include'}"),
        *(BRIDGE / name for name in ("deadline.c", "tensor.c", *sources)),
        *(support.HERE / f"fuzz_{target}.c", *BASE, *found.split(), "-o", "fuzzer"),
    ]
    subprocess.run(command, check=True)


@pytest.mark.parametrize("target", TARGETS)
def test_fuzz(target):
    build(target)
    Path("corpus").mkdir()
    for number, seed in enumerate(TARGETS[target][2]):
        Path("corpus", str(number)).write_bytes(seed)
    seconds = os.environ.get("KERNHONE_FUZZ_SECONDS")
    length = [f"-max_total_time={seconds}"] if seconds else ["-runs=5000", "-seed=1"]
    command = ["./fuzzer", "-max_len=6000", "-timeout=20", *length, "corpus"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr[-6000:]
    print(*(line for line in done.stderr.splitlines() if "DONE" in line))
