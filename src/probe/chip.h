// What the probes' device code asks of the chip: where a thread is, and what time it is.
#ifndef KERNHONE_PROBE_CHIP_H
#define KERNHONE_PROBE_CHIP_H

#include "model/warp.h"
#include "run/records.h"

struct position {
    uint32_t x, y, z;
};

#if WARP_IS_AMD
WARP_FUNCTION position chip_block() {
    return {__builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workgroup_id_y(),
            __builtin_amdgcn_workgroup_id_z()};
}

WARP_FUNCTION uint32_t chip_thread_number() {
    // The packet holds the block's sizes, whatever the version of the code object.
    const auto *sizes =
        (const __attribute__((address_space(4))) uint16_t *)__builtin_amdgcn_dispatch_ptr() + 2;
    return __builtin_amdgcn_workitem_id_x() +
           sizes[0] *
               (__builtin_amdgcn_workitem_id_y() + sizes[1] * __builtin_amdgcn_workitem_id_z());
}

template <int Register, int Start, int Bits> WARP_FUNCTION uint32_t chip_field() {
    return __builtin_amdgcn_s_getreg((Bits - 1) << 11 | Start << 6 | Register);
}

// The registers are HW_ID, XCC_ID and HW_ID1 of AMD's manuals. On RDNA a unit is a work-group
// processor.
WARP_FUNCTION uint32_t chip_unit() {
#if defined(__gfx942__) || defined(__gfx950__)
    return unit_number(chip_field<20, 0, 4>(), chip_field<4, 13, 3>(), chip_field<4, 8, 5>());
#elif defined(__gfx908__) || defined(__gfx90a__)
    return unit_number(0, chip_field<4, 13, 3>(), chip_field<4, 8, 5>());
#elif defined(__GFX9__)
    return unit_number(0, chip_field<4, 13, 2>(), chip_field<4, 8, 5>());
#else
    return unit_number(0, chip_field<23, 18, 3>(),
                       chip_field<23, 16, 1>() << 4 | chip_field<23, 10, 4>());
#endif
}

// Differs among blocks that run at once.
WARP_FUNCTION uint32_t chip_spread() {
    position block = chip_block();
    return block.x + 17 * block.y + 5 * block.z;
}

WARP_FUNCTION uint64_t chip_ticks() {
    return __builtin_readsteadycounter();
}

WARP_FUNCTION void chip_add(uint64_t *counter, uint64_t amount) {
    __scoped_atomic_fetch_add(counter, amount, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}

WARP_FUNCTION void chip_sleep() {
    __builtin_amdgcn_s_sleep(8);
}

WARP_FUNCTION void chip_fence_device() {
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent");
}

WARP_FUNCTION void chip_fence_system() {
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "");
}

#else
WARP_FUNCTION position chip_block() {
    return {(uint32_t)__nvvm_read_ptx_sreg_ctaid_x(), (uint32_t)__nvvm_read_ptx_sreg_ctaid_y(),
            (uint32_t)__nvvm_read_ptx_sreg_ctaid_z()};
}

WARP_FUNCTION uint32_t chip_thread_number() {
    return __nvvm_read_ptx_sreg_tid_x() +
           __nvvm_read_ptx_sreg_ntid_x() *
               (__nvvm_read_ptx_sreg_tid_y() +
                __nvvm_read_ptx_sreg_ntid_y() * __nvvm_read_ptx_sreg_tid_z());
}

WARP_FUNCTION uint32_t chip_unit() {
    return unit_number(0, 0, __nvvm_read_ptx_sreg_smid());
}

WARP_FUNCTION uint32_t chip_spread() {
    return chip_unit();
}

WARP_FUNCTION uint64_t chip_ticks() {
    return __nvvm_read_ptx_sreg_globaltimer();
}

// LLVM's own atomic would wait for an answer.
WARP_FUNCTION void chip_add(uint64_t *counter, uint64_t amount) {
    asm volatile("red.global.add.u64 [%0], %1;" ::"l"(counter), "l"(amount));
}

WARP_FUNCTION void chip_sleep() {
    asm volatile("nanosleep.u32 200;");
}

WARP_FUNCTION void chip_fence_device() {
    __nvvm_membar_gl();
}

WARP_FUNCTION void chip_fence_system() {
    __nvvm_membar_sys();
}
#endif

// Below PLACEMENT_SLOTS, and distinct for each unit.
WARP_FUNCTION uint32_t chip_slot_of(uint32_t unit) {
    return (unit >> 24 << 8 | (unit >> 16 & 7) << 5 | unit) & 4095;
}

WARP_FUNCTION uint64_t chip_cycles() {
    return __builtin_readcyclecounter();
}

WARP_FUNCTION uint64_t chip_cycles_between(uint64_t start, uint64_t end) {
#if defined(__GFX11__)
    return (end - start) & 0xfffff; // its counter has 20 bits
#else
    return end - start;
#endif
}

#endif
