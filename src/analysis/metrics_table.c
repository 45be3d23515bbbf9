// docs/metrics.md gives the sources of the formulas.
#include "analysis/metrics_table.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

const struct profile profiles[] = {
    {"default", "how near the main units are to their limits, in one quick pass", PROFILE_DEFAULT},
    {"limits", "the same, with L1, shared memory and FP64", PROFILE_LIMITS},
    {"quick", "device memory's load and the L2 hit rate", PROFILE_QUICK},
    {"memory", "the whole memory system", PROFILE_MEMORY},
    {"memory_bandwidth", "the bandwidth of device memory and L2", PROFILE_BANDWIDTH},
    {"memory_cache", "hit rates and coalescing", PROFILE_CACHE},
    {"compute", "floating-point work, and the place on the roofline", PROFILE_COMPUTE},
    {"all", "every metric", PROFILE_ALL},
    {0},
};

// clang-format off
#define D PROFILE_DEFAULT
#define L PROFILE_LIMITS
#define Q PROFILE_QUICK
#define M PROFILE_MEMORY
#define B PROFILE_BANDWIDTH
#define C PROFILE_CACHE
#define F PROFILE_COMPUTE

const struct metric metrics[] = {
    {"memory.hbm_bandwidth_utilization", "Percent", "device memory busy", D | L | Q | M | B,
     "bytes read from and written to device memory each second, over its peak", NULL},
    {"memory.hbm_read_bandwidth", "GB/s", "device memory reads", D | L | M | B,
     "bytes read from device memory, over the kernel's time", NULL},
    {"memory.hbm_write_bandwidth", "GB/s", "device memory writes", D | L | M | B,
     "bytes written to device memory, over the kernel's time", NULL},
    {"memory.bytes_transferred_hbm", "Bytes", "device memory traffic", D | L | M | B,
     "bytes read from and written to device memory in one launch", NULL},
    {"memory.l2_utilization", "Percent", "L2 busy", D | L,
     "requests that the L2 cache served, over the most that it could", NULL},
    {"memory.l2_bandwidth", "GB/s", "L2 bandwidth", M | B | C,
     "bytes looked up in the L2 cache, over the kernel's time", NULL},
    {"memory.bytes_transferred_l2", "Bytes", "L2 traffic", 0,
     "bytes asked of the L2 cache in one launch, in whole sectors or lines", NULL},
    {"memory.l2_hit_rate", "Percent", "L2 hit rate", Q | M | C,
     "lookups in the L2 cache that hit", "it asked nothing of the L2 cache"},
    {"memory.l1_utilization", "Percent", "L1 and shared busy", L,
     "cycles in which the L1 cache or shared memory moved data", NULL},
    {"memory.bytes_transferred_l1", "Bytes", "L1 traffic", 0,
     "bytes asked of the L1 cache in one launch, in whole sectors or lines", NULL},
    {"memory.l1_hit_rate", "Percent", "L1 hit rate", M | C,
     "lookups in the L1 cache that hit", "it asked nothing of the L1 cache"},
    {"memory.coalescing_efficiency", "Percent", "coalescing", M | C,
     "how well the lanes' global accesses merge into transactions", "it made no global access"},
    {"memory.global_load_efficiency", "Percent", "load efficiency", M,
     "the share of the global loads' traffic that was needed", "it made no global load"},
    {"memory.global_store_efficiency", "Percent", "store efficiency", M,
     "the share of the global stores' traffic that was needed", "it made no global store"},
    {"memory.lds_bank_conflicts", "Conflicts per Access", "bank conflicts", M,
     "extra passes through the banks for each shared memory (LDS) request",
     "it made no shared memory access"},
    {"memory.lds_utilization", "Percent", "shared memory busy", 0,
     "cycles in which shared memory (LDS) moved data", NULL},
    {"memory.atomic_latency", "Cycles", "atomic latency", M,
     "how long an atomic that leaves the L2 cache takes", "no atomic left the L2 cache"},
    {"compute.gpu_utilization", "Percent", "GPU active", D | L,
     "the share of the launch's cycles in which there was work to do", NULL},
    {"compute.occupancy", "Percent", "occupancy", D | L,
     "warps (waves) in flight on a multiprocessor, over the most that it can hold", NULL},
    {"compute.occupancy_limit", "Percent", "occupancy limit", L,
     "the occupancy that the block's size, registers and shared memory allow", NULL},
    {"compute.issue_rate", "Percent", "issue rate", D | L,
     "cycles in which a scheduler issued an instruction", NULL},
    {"compute.tensor_utilization", "Percent", "tensor cores busy", D | L,
     "cycles in which the tensor (matrix) cores were at work", NULL},
    {"compute.fp64_utilization", "Percent", "FP64 units busy", L,
     "cycles in which the double-precision units were at work", NULL},
    {"compute.total_flops", "FLOPS", "operations", F,
     "floating-point operations in one launch, a fused multiply-add being two", NULL},
    {"compute.hbm_gflops", "GFLOP/s", "operation rate", F,
     "floating-point operations, over the kernel's time", NULL},
    {"compute.hbm_arithmetic_intensity", "FLOPs/Byte", "intensity at memory", F,
     "floating-point operations for each byte of device memory traffic",
     "it moved nothing to or from device memory"},
    {"compute.l2_arithmetic_intensity", "FLOPs/Byte", "intensity at L2", F,
     "floating-point operations for each byte of L2 traffic", "it asked nothing of the L2 cache"},
    {"compute.l1_arithmetic_intensity", "FLOPs/Byte", "intensity at L1", F,
     "floating-point operations for each byte of L1 traffic", "it asked nothing of the L1 cache"},
    {0},
};

#define NVIDIA FAMILIES_NVIDIA
#define AMD FAMILIES_AMD
#define GPUS (NVIDIA | AMD)
#define COUNTED FAMILY_COUNTED
#define TEGRA (FAMILY_ORIN | FAMILY_THOR | FAMILY_GB10)
#define CDNA2_UP (FAMILY_CDNA2 | FAMILY_CDNA3 | FAMILY_CDNA4)
#define CDNA (FAMILY_CDNA1 | CDNA2_UP)
#define RDNA (FAMILY_RDNA2 | FAMILY_RDNA3 | FAMILY_RDNA4)
// A row may serve an unknown chip if every chip that has its counters has this formula.
#define OTHER FAMILY_OTHER_AMD

#define BUSY ".avg.pct_of_peak_sustained_elapsed"
#define LANES(operation) "sm__sass_thread_inst_executed_op_" operation "_pred_on.sum"
#define TENSOR(types) "sm__ops_path_tensor_src_" types ".sum"
#define TENSOR_16 TENSOR("fp16_dst_fp16") " + " TENSOR("fp16_dst_fp32")
#define TENSOR_WIDE TENSOR("bf16_dst_fp32") " + " TENSOR("tf32_dst_fp32") " + " TENSOR("fp64")
#define VECTOR(type)                                                                               \
    "SQ_INSTS_VALU_ADD_" type " + SQ_INSTS_VALU_MUL_" type " + SQ_INSTS_VALU_TRANS_" type          \
    " + 2 * SQ_INSTS_VALU_FMA_" type
#define MATRIX(type) "SQ_INSTS_VALU_MFMA_MOPS_" type
#define MATRIX_WIDE MATRIX("F16") " + " MATRIX("BF16") " + " MATRIX("F32") " + " MATRIX("F64")

// These chips can count four things in a pass from outside the multiprocessors. That costs a
// launch some 50 us, where any counter inside them costs 900.
#define TRIAGED (FAMILY_HOPPER | FAMILY_B200 | FAMILY_B300)
#define TRIAGE(counter) "TPC.TriageCompute." counter BUSY

#define USED_BYTES "the bytes used of each sector, so a broadcast reads low"
#define NO_DRAM "this chip shares the processor's memory, and has no counters on it"

const struct definition definitions[] = {
    {"nanoseconds", NVIDIA, "gpu__time_duration.sum", NULL},
    {"nanoseconds", GPUS, "traced_nanoseconds", NULL},
    {"cycles", AMD, "GRBM_GUI_ACTIVE / dies", "ROCm's tools sum this counter over the dies"},

    // Device memory
    {"read_bytes", TEGRA, NULL, NO_DRAM},
    {"read_bytes", FAMILY_BLACKWELL, "dram__bytes_op_read.sum", NULL},
    {"read_bytes", NVIDIA & ~TEGRA & ~FAMILY_BLACKWELL, "dram__bytes_read.sum", NULL},
    {"read_bytes", FAMILY_CDNA3 | FAMILY_CDNA4 | OTHER,
     "128 * TCC_BUBBLE_sum + 32 * TCC_EA0_RDREQ_32B_sum"
     " + 64 * (TCC_EA0_RDREQ_sum - TCC_BUBBLE_sum - TCC_EA0_RDREQ_32B_sum)",
     "what leaves the L2 cache, so hits in the Infinity Cache are included"},
    {"read_bytes", FAMILY_CDNA1 | FAMILY_CDNA2 | OTHER,
     "32 * TCC_EA_RDREQ_32B_sum + 64 * (TCC_EA_RDREQ_sum - TCC_EA_RDREQ_32B_sum)", NULL},
    {"read_bytes", FAMILY_RDNA2 | FAMILY_RDNA3 | OTHER,
     "32 * GL2C_EA_RDREQ_32B_sum + 64 * GL2C_EA_RDREQ_64B_sum + 96 * GL2C_EA_RDREQ_96B_sum"
     " + 128 * GL2C_EA_RDREQ_128B_sum",
     "what leaves the L2 cache, so hits in the Infinity Cache are included"},
    {"read_bytes", FAMILY_RDNA4, "256 * GL2C_EA_RDREQ_sum", "each request is taken to be full"},
    {"read_bytes", AMD, "1024 * FETCH_SIZE", NULL},
    {"written_bytes", TEGRA, NULL, NO_DRAM},
    {"written_bytes", FAMILY_BLACKWELL, "dram__bytes_op_write.sum", NULL},
    {"written_bytes", NVIDIA & ~TEGRA & ~FAMILY_BLACKWELL, "dram__bytes_write.sum",
     "what is still in the L2 cache at the end is charged to the kernel that evicts it"},
    {"written_bytes", FAMILY_CDNA3 | FAMILY_CDNA4 | OTHER,
     "64 * TCC_EA0_WRREQ_64B_sum + 32 * (TCC_EA0_WRREQ_sum - TCC_EA0_WRREQ_64B_sum)", NULL},
    {"written_bytes", FAMILY_CDNA1 | FAMILY_CDNA2 | OTHER,
     "64 * TCC_EA_WRREQ_64B_sum + 32 * (TCC_EA_WRREQ_sum - TCC_EA_WRREQ_64B_sum)", NULL},
    {"written_bytes", FAMILY_RDNA2 | FAMILY_RDNA3 | OTHER,
     "64 * GL2C_EA_WRREQ_64B_sum + 32 * (GL2C_MC_WRREQ_sum - GL2C_EA_WRREQ_64B_sum)", NULL},
    {"written_bytes", FAMILY_RDNA4, "256 * GL2C_EA_WRREQ_sum", "each request is taken to be full"},
    {"written_bytes", AMD, "1024 * WRITE_SIZE", NULL},
    {"peak_bandwidth", TEGRA, NULL, NO_DRAM},
    {"peak_bandwidth", NVIDIA & ~TEGRA,
     "dram__bytes.sum.peak_sustained * dram__cycles_elapsed.avg.per_second / 1e9", NULL},
    {"peak_bandwidth", AMD, "memory_gigabytes_per_second", NULL},
    {"memory.bytes_transferred_hbm", GPUS, "read_bytes + written_bytes", NULL},
    {"memory.hbm_read_bandwidth", GPUS, "read_bytes / nanoseconds", NULL},
    {"memory.hbm_write_bandwidth", GPUS, "written_bytes / nanoseconds", NULL},
    {"memory.hbm_bandwidth_utilization", GPUS,
     "100 * memory.bytes_transferred_hbm / nanoseconds / peak_bandwidth", NULL},

    // The L2 cache
    {"l2_hits", NVIDIA, "lts__t_sectors_lookup_hit.sum", NULL},
    {"l2_hits", CDNA | OTHER, "TCC_HIT_sum", NULL},
    {"l2_hits", RDNA | OTHER, "GL2C_HIT_sum", NULL},
    {"l2_misses", NVIDIA, "lts__t_sectors_lookup_miss.sum", NULL},
    {"l2_misses", CDNA | OTHER, "TCC_MISS_sum", NULL},
    {"l2_misses", RDNA | OTHER, "GL2C_MISS_sum", NULL},
    {"memory.l2_hit_rate", GPUS, "100 * l2_hits / (l2_hits + l2_misses)", NULL},
    {"memory.l2_hit_rate", AMD, "L2CacheHit", NULL},
    {"memory.bytes_transferred_l2", NVIDIA, "32 * lts__t_sectors.sum", NULL},
    {"memory.bytes_transferred_l2", CDNA | OTHER, "128 * TCC_REQ_sum", NULL},
    {"memory.bytes_transferred_l2", AMD, "128 * (l2_hits + l2_misses)", NULL},
    {"memory.l2_bandwidth", GPUS, "memory.bytes_transferred_l2 / nanoseconds", NULL},
    {"memory.l2_utilization", NVIDIA, "lts__t_sectors" BUSY, NULL},
    {"memory.l2_utilization", CDNA | OTHER, "100 * TCC_REQ_sum / TCC_CYCLE_sum",
     "a channel takes one request in each cycle"},

    // The L1 cache and shared memory
    {"memory.bytes_transferred_l1", NVIDIA, "32 * l1tex__t_sectors.sum", NULL},
    {"memory.bytes_transferred_l1", FAMILY_CDNA1 | FAMILY_CDNA2,
     "64 * TCP_TOTAL_CACHE_ACCESSES_sum", NULL},
    {"memory.bytes_transferred_l1", FAMILY_CDNA3 | FAMILY_CDNA4,
     "128 * TCP_TOTAL_CACHE_ACCESSES_sum", NULL},
    {"memory.bytes_transferred_l1", COUNTED,
     "transaction_bytes * (global_transactions + local_transactions)", NULL},
    {"memory.l1_hit_rate", NVIDIA,
     "100 * l1tex__t_sectors_lookup_hit.sum"
     " / (l1tex__t_sectors_lookup_hit.sum + l1tex__t_sectors_lookup_miss.sum)", NULL},
    {"memory.l1_hit_rate", CDNA | OTHER,
     "100 - 100 * (TCP_TCC_READ_REQ_sum + TCP_TCC_WRITE_REQ_sum + TCP_TCC_ATOMIC_WITH_RET_REQ_sum"
     " + TCP_TCC_ATOMIC_WITHOUT_RET_REQ_sum) / TCP_TOTAL_CACHE_ACCESSES_sum",
     "the share of accesses that are not sent on to the L2 cache"},
    {"memory.l1_hit_rate", CDNA | OTHER,
     "100 - 100 * (TCP_TCC_READ_REQ_sum + TCP_TCC_WRITE_REQ_sum) / TCP_TOTAL_CACHE_ACCESSES_sum",
     "atomics then count as hits"},
    {"memory.l1_utilization", NVIDIA, "l1tex__data_pipe_lsu_wavefronts" BUSY, NULL},
    {"memory.l1_utilization", CDNA,
     "max(100 * TCP_TOTAL_CACHE_ACCESSES_sum / (cycles * multiprocessors), memory.lds_utilization)",
     "they are two units, and this is the busier"},
    {"memory.lds_utilization", NVIDIA, "l1tex__data_pipe_lsu_wavefronts_mem_shared" BUSY, NULL},
    {"memory.lds_utilization", CDNA | OTHER,
     "100 * SQ_LDS_IDX_ACTIVE / (cycles * multiprocessors)", NULL},
    {"memory.lds_bank_conflicts", NVIDIA,
     "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum / smsp__sass_inst_executed_op_shared.sum",
     "the counter also takes in passes lost to the cache's own traffic"},
    {"memory.lds_bank_conflicts", CDNA | OTHER, "SQ_LDS_BANK_CONFLICT / SQ_INSTS_LDS", NULL},
    {"memory.lds_bank_conflicts", RDNA | OTHER, "SQC_LDS_BANK_CONFLICT / SQ_INSTS_LDS", NULL},
    {"memory.lds_bank_conflicts", COUNTED,
     "(shared_transactions - shared_ideal) / shared_requests", NULL},

    // Access patterns
    {"memory.coalescing_efficiency", NVIDIA,
     "min(100, 100 * smsp__sass_data_bytes_mem_global.sum"
     " / (32 * smsp__sass_sectors_mem_global.sum))", USED_BYTES},
    {"memory.coalescing_efficiency", CDNA | OTHER,
     "min(100, 100 * 16 * (SQ_INSTS_VMEM_RD + SQ_INSTS_VMEM_WR) / TCP_TOTAL_ACCESSES_sum)",
     "25% is the least, and a contiguous copy of doubles reads that too"},
    {"memory.coalescing_efficiency", COUNTED, "100 * global_ideal / global_transactions", NULL},
    {"memory.global_load_efficiency", NVIDIA,
     "min(100, 100 * smsp__sass_data_bytes_mem_global_op_ld.sum"
     " / (32 * l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum))", USED_BYTES},
    {"memory.global_load_efficiency", CDNA | OTHER,
     "min(100, 100 * SQ_INSTS_VMEM_RD / TCP_TCC_READ_REQ_sum)",
     "instructions for each request to the L2 cache, so wide loads read low"},
    {"memory.global_load_efficiency", COUNTED, "100 * load_ideal / load_transactions", NULL},
    {"memory.global_store_efficiency", NVIDIA,
     "min(100, 100 * smsp__sass_data_bytes_mem_global_op_st.sum"
     " / (32 * l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum))",
     "the bytes used of each sector"},
    {"memory.global_store_efficiency", CDNA | OTHER,
     "min(100, 100 * SQ_INSTS_VMEM_WR / TCP_TCC_WRITE_REQ_sum)",
     "instructions for each request to the L2 cache, so wide stores read low"},
    {"memory.global_store_efficiency", COUNTED, "100 * store_ideal / store_transactions", NULL},
    {"memory.atomic_latency", NVIDIA, NULL, "NVIDIA's counters do not time atomics"},
    {"memory.atomic_latency", FAMILY_CDNA2, NULL, "its counter is faulty on gfx90a"},
    {"memory.atomic_latency", FAMILY_CDNA3 | FAMILY_CDNA4 | OTHER,
     "TCC_EA0_ATOMIC_LEVEL_sum / TCC_EA0_ATOMIC_sum", NULL},

    // The multiprocessors
    {"compute.gpu_utilization", TRIAGED, TRIAGE("sm__cycles_active"),
     "the mean over the multiprocessors"},
    {"compute.gpu_utilization", NVIDIA, "sm__cycles_active" BUSY,
     "the mean over the multiprocessors"},
    {"compute.gpu_utilization", AMD, "100 * GRBM_GUI_ACTIVE / GRBM_COUNT", NULL},
    {"compute.occupancy", TRIAGED,
     "100 * " TRIAGE("tpc__warps_active_shader_cs_realtime") " / compute.gpu_utilization",
     "over the cycles in which it had work"},
    {"compute.occupancy", NVIDIA, "sm__warps_active.avg.pct_of_peak_sustained_active",
     "over the cycles in which it had work"},
    {"compute.occupancy", CDNA,
     "100 * 4 * SQ_WAVE_CYCLES / (cycles * multiprocessors * most_waves)",
     "the counter is in units of four cycles"},
    {"compute.occupancy", RDNA, "100 * SQ_WAVE_CYCLES / (cycles * multiprocessors * 32)", NULL},
    {"compute.occupancy", AMD, "OccupancyPercent", NULL},
    {"block_waves", GPUS, "ceil(block_threads / wave_size)", NULL},
    {"waves_by_registers", NVIDIA | CDNA2_UP, "4 * floor(512 / max(8, 8 * ceil(registers / 8)))",
     NULL},
    {"block_shared_bytes", FAMILY_TURING, "256 * ceil(shared_bytes / 256)", NULL},
    {"block_shared_bytes", NVIDIA & ~FAMILY_TURING, "128 * ceil(shared_bytes / 128) + 1024",
     "the driver keeps 1 KiB of each block"},
    {"block_shared_bytes", CDNA2_UP, "512 * ceil(shared_bytes / 512)", NULL},
    {"compute.occupancy_limit", NVIDIA | CDNA2_UP,
     "100 * block_waves / most_waves * floor(min(min(most_waves, waves_by_registers) / block_waves,"
     " min(most_blocks, most_shared_bytes / max(1, block_shared_bytes))))", NULL},
    {"compute.issue_rate", TRIAGED, TRIAGE("sm__inst_executed_realtime"), NULL},
    {"compute.issue_rate", NVIDIA, "sm__issue_active" BUSY, NULL},
    {"compute.issue_rate", CDNA | OTHER, "100 * SQ_ACTIVE_INST_VALU / (cycles * multiprocessors)",
     "of vector arithmetic, which has an issue slot of its own"},
    {"compute.issue_rate", RDNA, "100 * SQ_INSTS_VALU / (cycles * multiprocessors * 2)",
     "of vector arithmetic in waves of 32"},
    {"compute.tensor_utilization", TRIAGED, TRIAGE("sm__pipe_tensor_cycles_active_realtime"), NULL},
    {"compute.tensor_utilization", NVIDIA, "sm__pipe_tensor_cycles_active" BUSY, NULL},
    {"compute.tensor_utilization", CDNA2_UP | OTHER,
     "100 * SQ_VALU_MFMA_BUSY_CYCLES / (cycles * multiprocessors * 4)", NULL},
    // Each chip has the one of these two that needs no pass of its own.
    {"compute.fp64_utilization", FAMILY_A100 | FAMILY_HOPPER, "sm__pipe_fp64_cycles_active" BUSY,
     NULL},
    {"compute.fp64_utilization", NVIDIA & ~FAMILY_A100 & ~FAMILY_HOPPER,
     "sm__inst_executed_pipe_fp64" BUSY, NULL},
    {"compute.fp64_utilization", AMD, NULL, "AMD's chips have no separate FP64 unit"},

    // Floating-point work
    {"flops_16", NVIDIA, "2 * (" LANES("hadd") " + " LANES("hmul") " + 2 * " LANES("hfma") ")",
     "each works on a pair; ptxas also loads some constants with one, which then counts as four"},
    {"flops_32", NVIDIA, LANES("fadd") " + " LANES("fmul") " + 2 * " LANES("ffma"), NULL},
    {"flops_64", NVIDIA, LANES("dadd") " + " LANES("dmul") " + 2 * " LANES("dfma"), NULL},
    {"flops_16", CDNA2_UP | OTHER, "64 * (" VECTOR("F16") ")", NULL},
    {"flops_32", CDNA2_UP | OTHER, "64 * (" VECTOR("F32") ")", "idle lanes are counted too"},
    {"flops_64", CDNA2_UP | OTHER, "64 * (" VECTOR("F64") ")", NULL},
    {"tensor_flops", FAMILY_TURING,
     TENSOR("fp16_dst_fp16") " + " TENSOR("fp16_bf16_tf32_dst_fp32"), NULL},
    {"tensor_flops", FAMILY_A100 | FAMILY_AMPERE | FAMILY_ORIN, TENSOR_16 " + " TENSOR_WIDE, NULL},
    {"tensor_flops", FAMILY_ADA, TENSOR("fp8") " + " TENSOR_16 " + " TENSOR_WIDE, NULL},
    {"tensor_flops", FAMILY_HOPPER, TENSOR("fp8") " + " TENSOR("fp16") " + " TENSOR_WIDE, NULL},
    {"tensor_flops", FAMILY_B200 | FAMILY_THOR,
     TENSOR("fp4_dst_fp32") " + " TENSOR("fp4_fp6_fp8_dst_fp16") " + "
     TENSOR("fp4_fp6_fp8_dst_fp32") " + " TENSOR_16 " + " TENSOR_WIDE, NULL},
    {"tensor_flops", FAMILY_B300 | FAMILY_BLACKWELL | FAMILY_GB10,
     TENSOR("fp4_dst_fp32") " + " TENSOR("fp4_fp6_dst_fp16") " + " TENSOR("fp4_fp6_dst_fp32") " + "
     TENSOR("fp8_dst_fp16") " + " TENSOR("fp8_dst_fp32") " + " TENSOR_16 " + " TENSOR_WIDE, NULL},
    {"tensor_flops", FAMILY_CDNA4,
     "512 * (" MATRIX("F6F4") " + " MATRIX("F8") " + " MATRIX_WIDE ")", NULL},
    {"tensor_flops", FAMILY_CDNA3 | FAMILY_CDNA4 | OTHER,
     "512 * (" MATRIX("F8") " + " MATRIX_WIDE ")", NULL},
    {"tensor_flops", CDNA2_UP | OTHER, "512 * (" MATRIX_WIDE ")", "FP8 is then left out"},
    {"compute.total_flops", NVIDIA | CDNA2_UP | OTHER,
     "flops_16 + flops_32 + flops_64 + tensor_flops", NULL},
    {"compute.total_flops", COUNTED, "counted_flops",
     "additions, multiplications and divisions in the IR, by active lanes"},
    {"compute.hbm_gflops", GPUS, "compute.total_flops / nanoseconds", NULL},
    {"compute.hbm_arithmetic_intensity", GPUS,
     "compute.total_flops / memory.bytes_transferred_hbm", NULL},
    {"compute.l2_arithmetic_intensity", GPUS,
     "compute.total_flops / memory.bytes_transferred_l2", NULL},
    {"compute.l1_arithmetic_intensity", FAMILIES_ALL,
     "compute.total_flops / memory.bytes_transferred_l1", NULL},

    // The roofline: the kernel's own mix of operations, with the busiest kind of unit never idle.
    {"gigahertz", NVIDIA, "sm__cycles_elapsed.avg.per_second / 1e9", NULL},
    {"gigahertz", AMD, "clock_megahertz / 1000", NULL},
    {"least_cycles", NVIDIA,
     "max(max(flops_16 / (4 * " LANES("hfma") ".peak_sustained),"
     " flops_32 / (2 * " LANES("ffma") ".peak_sustained)),"
     " max(flops_64 / (2 * " LANES("dfma") ".peak_sustained),"
     " min(tensor_flops, compute.tensor_utilization / 100 * nanoseconds * gigahertz)))",
     "tensor cores that did only integer work are left out"},
    {"least_cycles", CDNA2_UP,
     "max((flops_16 + flops_32 + flops_64) / 128, min(tensor_flops, SQ_VALU_MFMA_BUSY_CYCLES / 4))"
     " / multiprocessors", NULL},
    {"peak_gflops", GPUS, "compute.total_flops / least_cycles * gigahertz", NULL},
    {0},
};

static const struct {
    enum family family;
    const char *name;
    int first_capability; // NVIDIA's, as in sm_90; each reaches to the next
    const char *prefix;   // AMD's
} family_table[] = {
    {FAMILY_TURING, "sm_75", 0, NULL},       {FAMILY_A100, "sm_80", 80, NULL},
    {FAMILY_AMPERE, "sm_86", 86, NULL},      {FAMILY_ORIN, "sm_87", 87, NULL},
    {FAMILY_ADA, "sm_89", 89, NULL},         {FAMILY_HOPPER, "sm_90", 90, NULL},
    {FAMILY_B200, "sm_100", 100, NULL},      {FAMILY_B300, "sm_103", 103, NULL},
    {FAMILY_THOR, "sm_110", 110, NULL},      {FAMILY_BLACKWELL, "sm_120", 120, NULL},
    {FAMILY_GB10, "sm_121", 121, NULL},      {FAMILY_CDNA1, "gfx908", 0, "gfx908"},
    {FAMILY_CDNA2, "gfx90a", 0, "gfx90a"},   {FAMILY_CDNA3, "gfx942", 0, "gfx94"},
    {FAMILY_CDNA4, "gfx950", 0, "gfx950"},   {FAMILY_RDNA2, "gfx103x", 0, "gfx103"},
    {FAMILY_RDNA3, "gfx11xx", 0, "gfx11"},   {FAMILY_RDNA4, "gfx120x", 0, "gfx120"},
    {FAMILY_OTHER_AMD, "other AMD chips", 0, ""},
};
// clang-format on

enum family family_of(const char *arch) {
    if (!arch) return FAMILY_OTHER_AMD;
    long capability = starts_with(arch, "sm_") ? strtol(arch + 3, NULL, 10) : -1;
    enum family nearest = FAMILY_TURING;
    for (size_t at = 0; at < COUNT_OF(family_table); at++) {
        const char *prefix = family_table[at].prefix;
        if (!prefix && capability >= family_table[at].first_capability)
            nearest = family_table[at].family;
        if (prefix && capability < 0 && starts_with(arch, prefix)) return family_table[at].family;
    }
    return nearest;
}

const char *family_name(enum family family) {
    for (size_t at = 0; at < COUNT_OF(family_table); at++)
        if (family_table[at].family == family) return family_table[at].name;
    return "the emulator";
}

const struct metric *metric_find(const char *name) {
    for (const struct metric *metric = metrics; metric->name; metric++)
        if (strcmp(metric->name, name) == 0) return metric;
    return NULL;
}

bool metric_is_in(const struct metric *metric, enum profile_bit profile) {
    return (metric->profiles | PROFILE_ALL) & profile;
}

bool counter_is_nvidias(const char *name) {
    return isalpha((unsigned char)*name) && strstr(name, "__");
}

bool is_counter_name(const char *name) {
    for (const char *next = name; *next; next++)
        if (!isalnum((unsigned char)*next) && *next != '_' && *next != '.') return false;
    return counter_is_nvidias(name) || (isupper((unsigned char)*name) && !strchr(name, '.'));
}

const struct definition *definition_next(const char *name, unsigned families,
                                         const struct definition *previous) {
    for (const struct definition *row = previous ? previous + 1 : definitions; row->name; row++)
        if ((row->families & families) && strcmp(row->name, name) == 0) return row;
    return NULL;
}
