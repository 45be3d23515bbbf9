// Where one kernel gets probes, and which of them can share their work.
#ifndef KERNHONE_PROBE_PLAN_H
#define KERNHONE_PROBE_PLAN_H

#include "base/array.h"
#include "base/text.h"
#include "probe/requests.h"

struct planned_site {
    LLVMValueRef instruction;
    struct probed_request request;
    uint32_t number; // the same for all the spaces of one access
    uint32_t meter;
    int64_t displacement; // from the meter's addresses
};

struct planned_meter {
    uint32_t site; // the one that is measured
    uint32_t requests_from;
    uint8_t flags;   // enum recipe_flag
    bool keeps_sums; // in a register, until its function returns
    bool is_inlined;
};

// It starts zeroed, but for `arch`. The lists are in the order of the IR.
struct plan {
    const struct arch *arch;
    ARRAY(LLVMValueRef) functions; // the kernel, then all that it may call
    ARRAY(struct planned_site) sites;
    ARRAY(struct planned_meter) meters;
    ARRAY(LLVMBasicBlockRef) blocks;
    struct text uncounted; // a line for each kind of access that gets no probe
    bool may_exit;         // a thread may end without returning
    bool failed;
};

// The kernel's module has been through device_ir_prepare. False when memory runs out.
bool plan_make(struct plan *plan, LLVMValueRef kernel);
void plan_free(struct plan *plan);

// Whether a call through a pointer may reach this function.
bool plan_may_reach(LLVMValueRef call, LLVMValueRef function);

// Appends the catalog, as probe/catalog.h has it. False when memory runs out.
bool plan_write_catalog(const struct plan *plan, struct text *bytes);

#endif
