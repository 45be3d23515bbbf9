"""Compiles a Triton kernel for gfx942, and launches its probed IR through Triton's view of HIP."""

import ctypes
import os
import sys
from pathlib import Path

import sitecustomize
import triton
import triton.language as tl
from triton.backends.amd import driver
from triton.backends.compiler import GPUTarget


@triton.jit
def gather(source, target, count):
    at = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(target + at, tl.load(source + at * 32, mask=at < count), mask=at < count)


signature = {"source": "*fp32", "target": "*fp32", "count": "i32"}
# A promise of small tensors is what makes Triton use buffer instructions.
small = {(at,): [["tt.pointer_range", 32]] for at in (0, 1)} if sys.argv[1] == "buffers" else {}
kernel = triton.compile(
    triton.compiler.ASTSource(gather, signature, attrs=small), target=GPUTarget("hip", "gfx942", 64)
)
Path("gather.hsaco").write_bytes(kernel.asm["hsaco"])
assert ("raw.ptr.buffer.load" in kernel.asm["llir"]) == bool(small)

library = ctypes.CDLL(driver._get_path_to_hip_runtime_dylib())


def hip(name, *arguments):
    function = ctypes.c_void_p()
    assert not library.hipGetProcAddress(name.encode(), ctypes.byref(function), 0, 0, None)
    assert not ctypes.cast(function, ctypes.CFUNCTYPE(ctypes.c_int))(*arguments), name


module, function, source, target, unused = (ctypes.c_void_p() for _ in range(5))
code = sitecustomize.probe(kernel.asm["llir"], "gfx942").encode()
hip("hipModuleLoadData", ctypes.byref(module), code)
hip("hipModuleGetFunction", ctypes.byref(function), module, b"gather")
for pointer in (source, target):
    hip("hipMallocManaged", ctypes.byref(pointer), ctypes.c_size_t(4 * 32 * 300), 1)
(ctypes.c_float * (32 * 300)).from_address(source.value)[:] = range(32 * 300)
values = [source, target, ctypes.c_int(300), unused, unused]
parameters = (ctypes.c_void_p * 5)(*map(ctypes.addressof, values))
hip("hipModuleLaunchKernel", function, 2, 1, 1, 256, 1, 1, 0, None, parameters, None)
hip("hipDeviceSynchronize")
print(sum((ctypes.c_float * 512).from_address(target.value)), os.environ["TRITON_CACHE_DIR"])
