"""What each fuzzer starts from. A function gets a folder to work in, and gives the inputs."""

from harness import ROOT, nvidia_tool
from learn.bridge import wire
from programs import build, run
from run import rocprof_output as made

KERNEL = """
struct point { float x, y; int *owner; unsigned flags : 3; short tail[2][2]; };
__attribute__((device)) double table[2];
__attribute__((device)) inline float scaled(point p) { return p.x * table[p.flags & 1]; }
extern "C" __attribute__((global)) void kernel(float *out, const point *in) { *out = scaled(*in); }
"""
PROGRAM = """
#include <nvtx3/nvToolsExt.h>
__global__ void kernel(float *out) { if (threadIdx.x < 3) out[threadIdx.x * 9] = 1; }
int main() {
    float *out, back;
    cudaMalloc(&out, 4096);
    nvtxRangePushA("step");
    for (int at = 0; at < 2; at++) kernel<<<2, 32>>>(out);
    nvtxRangePop();
    return cudaMemcpy(&back, out, 4, cudaMemcpyDeviceToHost);
}
"""


def filters(_):
    return [
        "3:9",
        ":4",
        "random",
        "^a(b|c)$",
        "a.cu:1,4:9;/b/c.h",
        "-lib*.so*\n+/**/k?",
        "3 1 12 9",
    ]


def spool(folder):
    build(folder, PROGRAM)
    for subject in range(8):
        order = f"{subject} 0 12 100"
        run(folder, "./program", KERNHONE_SPOOL=str(folder), KERNHONE_ORDER=order)
    spools = [path.read_bytes() for path in sorted(folder.glob("*.spool"))]
    assert len(spools) == 8
    return spools


def request_log(_):
    return [bytes(range(start, 256)) for start in range(0, 8)] + [bytes(64)]


def capture(_):
    return [path.read_bytes() for path in (ROOT / "tests/validate/samples").glob("*.capture")]


def code_objects(folder):
    (folder / "k.cu").write_text(KERNEL)
    nvcc = (nvidia_tool("nvcc"), "-cubin", "-arch=sm_90", "k.cu", "-o")
    hip = ("clang-22", "-xhip", "-O2", "-nogpulib", "-nogpuinc", "--cuda-device-only", "k.cu")
    hip += ("--offload-arch=gfx942", "-o")
    run(folder, *nvcc, "lines.o", "-lineinfo")
    run(folder, *nvcc, "types.o", "-G")
    run(folder, nvidia_tool("nvcc"), "-ptx", "-lineinfo", "k.cu", "-o", "ptx.o")
    run(folder, *hip, "bundle.o")
    run(folder, *hip, "amd.o", "--no-gpu-bundle-output", "-g")
    run(folder, "clang-22", "-xc++", "-w", "-gdwarf-4", "-c", "k.cu", "-o", "host.o")
    return [path.read_bytes() for path in sorted(folder.glob("*.o"))]


def declarations(_):
    return [
        "const float4 *__restrict__ in",
        "void tools::kernel<float, (int)3>(float*, __half const*, unsigned long)",
        "// kernel(\n__global__ void __launch_bounds__(2) kernel(int a[], /* b */ int8_t c = 1) {}",
        'tt.func public @kernel(%x: !tt.ptr<f32> {tt.divisibility = 16 : i32} loc("x"), %n: i32) {',
    ]


def toolchain(_):
    return [
        "-gencode arch=compute_90,code=[sm_90,compute_90] -Xcompiler '-O2,-g' -dc a.cu -o a.o",
        '--offload-arch=gfx942:xnack- -x hip "a b.cpp" -lamdhip64 -Xlinker=-z,now @1 --optf 2',
        "a.o: a\\ b.cu $$c.h \\\n d.h\n\ne.h:\n",
        "a.cu:3:7: error: no\n  3 | x\n    | ^\na.cu(4): warning #177-D: so\n"
        "ptxas fatal : it\na.cu:(.text+0x1): undefined reference to `f'\n",
    ]


def nvidia_listing(_):
    return [".text.kernel:\n  /*0000*/ MOV R1 ;\n.L_x_0:\n /*0010*/ BRA `(.L_x_0);\n /*0020*/ NOP;"]


def amd_listing(_):
    return ["a.h:3:1\nk.hip:5:2\n\n1640 <L0>:\n\ts_branch L0  // 162C: BF88\n\ts_nop 0 // 1630: 0"]


def ptx(_):
    return [
        "{ .reg .pred p; .reg .b32 t<2>; setp.lt.and.s32 p|_, $4, -0x1F, !p;"
        " @p mov.u32 $0, %tid.x; }",
        "ld.global.nc.v2.f32 {$1, _}, [$3+8]; fma.rn.ftz.sat.f32 $1, $5, 0f3F800000, 1.5e3;",
        "cvt.rzi.s32.f64 $0, $8; mov.b64 $2, {$4, $4}; shfl.sync.bfly.b32 $0, $4, 1, 31, -1;",
        "atom.global.cas.b64 $2, [$3], $6, 1; lop3.b32 $0, $4, $4, 3, 0x96; /* a */ bar.sync 0;",
        "cp.async.ca.shared.global [$4], [$3], 16, 8; mad.hi.cc.u32 $0, $4, $4, 1; // b",
        "cvt.rn.f16x2.f32 $0, $5, $5; prmt.b32 $0, $4, $4, 0x3210; a: bra a; add.f16 $0, $7, $7;",
    ]


def imports(folder):
    made.save_tables(folder / "tables")
    made.save_table(folder / "tables/trace", made.thread_trace_table())
    return [
        *(path.read_bytes() for path in sorted(folder.glob("tables/**/*")) if path.is_file()),
        made.thread_trace_json(),
        "".join(made.results_json().split()),
        "sep=;\nDispatch_ID;Kernel_Name;Grid_Size;TCC_HIT[0];L2CacheHit;Start_Timestamp\n"
        '1;"a;""b""";1.024;1,5E+3;="12";8,1E+14\n',
    ]


def vocabulary(_):
    return [(ROOT / "tests/learn/embed/vocabulary_v1.txt").read_bytes()]


def pipe(_):
    return [
        b'{"a": {"b": [null]}, "out": [[1, -2.5e3], [true, false, NaN, -Infinity]]}',
        b'{"\\u006fut": "\\u00e9"}',
        b"pipe:a,,b,timeout=1.5,limit=9,format=json",
        wire.frame(bytes(12)),
    ]


def grpc(_):
    tensor = b"\x10\x03\x1a\x01\x01\x22\x08" + bytes(8)
    message = b"\0" + len(tensor).to_bytes(4, "big") + tensor
    return [
        wire.grpc_reply(message),
        wire.grpc_request(message),
        tensor,
        b"\x3a\x02\x01\x02\x0a\x01a\x12\x08" + bytes(8),
        b"nodes[0].vectors[0].values",
        b"files[0]",
    ]
