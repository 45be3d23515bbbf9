// Three things are settled here, so that a kernel need not settle them each time it runs:
//   - Accesses of one basic block run with the same lanes, so one meter counts the requests of all.
//   - Like accesses of one block that lie a whole number of lines or bank slots apart cost the
//     same, so one is measured. That is most of any unrolled loop.
//   - An address that no lane's index has gone into is one transaction.
#include "probe/plan.h"

#include <string.h>

#include "base/map.h"
#include "device_ir/ir.h"
#include "probe/table.h"

// Beyond these, registers and code size cost more than they save.
enum { MOST_KEPT_SUMS = 16, MOST_INLINED_METERS = 48, DEEPEST_UNIFORM_SEARCH = 6 };
#define NO_METER UINT32_MAX

// Functions --------------------------------------------------------------------------------------

static void note_uncounted(struct plan *plan, const char *what) {
    if (what && !strstr(text_string(&plan->uncounted), what))
        text_format(&plan->uncounted, "%s\n", what);
}

// These are the vendors' own, and the emulator does not count in them either.
static bool is_library(LLVMValueRef function) {
    static const char *const starts[] = {"llvm.",    "__ockl_", "__ocml", "__printf_",
                                         "__assert", "__nvvm_", "__cxa_"};
    const char *name = ir_name(function);
    for (size_t at = 0; at < COUNT_OF(starts); at++)
        if (starts_with(name, starts[at])) return true;
    return LLVMIsDeclaration(function) &&
           (strcmp(name, "vprintf") == 0 || strcmp(name, "malloc") == 0 ||
            strcmp(name, "free") == 0);
}

static void add_function(struct plan *plan, LLVMValueRef function) {
    if (is_library(function)) return;
    if (LLVMIsDeclaration(function) || LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function))) {
        note_uncounted(plan, "device functions that are variadic or defined in another file");
        return;
    }
    ARRAY_EACH (known, &plan->functions)
        if (*known == function) return;
    plan->failed |= !ARRAY_PUSH(&plan->functions, function);
}

bool plan_may_reach(LLVMValueRef call, LLVMValueRef function) {
    return !ir_is_kernel(function) &&
           LLVMGlobalGetValueType(function) == LLVMGetCalledFunctionType(call) &&
           ir_is_address_taken(function);
}

static void follow_call(struct plan *plan, LLVMValueRef call) {
    LLVMValueRef callee = LLVMGetCalledValue(call);
    size_t length;
    const char *name = LLVMIsAInlineAsm(callee) ? LLVMGetInlineAsmAsmString(callee, &length)
                                                : ir_callee_name(call);
    if (LLVMIsAInlineAsm(callee) || starts_with(name, "llvm.")) {
        plan->may_exit |= strstr(name, "exit") || strstr(name, "endpgm");
    } else if (LLVMIsAFunction(callee)) {
        add_function(plan, callee);
    } else {
        for (LLVMValueRef function =
                 LLVMGetFirstFunction(LLVMGetGlobalParent(plan->functions.items[0]));
             function; function = LLVMGetNextFunction(function))
            if (plan_may_reach(call, function)) add_function(plan, function);
    }
}

// Addresses --------------------------------------------------------------------------------------

// A phi is never taken to be uniform: its lanes may have come by different ways.
static bool is_uniform(LLVMValueRef value, int depth) {
    static const char *const registers[] = {
        "llvm.nvvm.read.ptx.sreg.ctaid.", "llvm.nvvm.read.ptx.sreg.ntid.",
        "llvm.nvvm.read.ptx.sreg.nctaid.", "llvm.amdgcn.workgroup.id."};
    if (LLVMIsAConstant(value)) return true;
    if (LLVMIsAArgument(value)) return ir_is_kernel(LLVMGetParamParent(value));
    for (size_t at = 0; at < COUNT_OF(registers); at++)
        if (starts_with(ir_callee_name(value), registers[at])) return true;
    bool is_pure =
        LLVMIsABinaryOperator(value) || LLVMIsACastInst(value) || LLVMIsAGetElementPtrInst(value);
    for (int index = 0; is_pure && index < LLVMGetNumOperands(value); index++)
        is_pure = depth < DEEPEST_UNIFORM_SEARCH &&
                  is_uniform(LLVMGetOperand(value, (unsigned)index), depth + 1);
    return is_pure;
}

// What is left of a site's address when the constants are taken off.
static LLVMValueRef base_of(const struct plan *plan, const struct planned_site *site,
                            int64_t *offset) {
    LLVMTargetDataRef layout =
        LLVMGetModuleDataLayout(LLVMGetGlobalParent(plan->functions.items[0]));
    LLVMValueRef base = LLVMGetOperand(site->instruction, site->request.operand);
    for (*offset = site->request.offset;
         LLVMIsAGetElementPtrInst(base) && LLVMGetOperand(base, 0) != base;
         base = LLVMGetOperand(base, 0)) {
        uint64_t step = 0;
        for (struct index_walk walk = {.address = base}; ir_next_index(layout, &walk);
             step += walk.offset)
            if (walk.index) return base;
        *offset += (int64_t)step;
    }
    return base;
}

// Moving every lane by a multiple of this changes no cost.
static int64_t period_of(const struct plan *plan, struct site_kind kind) {
    if (kind.space == SPACE_GLOBAL) return 1 << plan->arch->rules.line_shift;
    return kind.space == SPACE_SHARED && kind.bytes > BANK_BYTES ? kind.bytes : BANK_BYTES;
}

// Meters -----------------------------------------------------------------------------------------

struct stretch {
    uint32_t first_meter; // of this basic block
    uint32_t counting;    // the meter that counts its requests
    bool is_in_loop;
};

static bool share_meter(const struct plan *plan, const struct stretch *stretch,
                        struct planned_site *site) {
    int64_t offset, other_offset;
    LLVMValueRef base = base_of(plan, site, &offset);
    for (uint32_t meter = stretch->first_meter; meter < plan->meters.count; meter++) {
        const struct planned_site *other = &plan->sites.items[plan->meters.items[meter].site];
        if (other->request.guard ||
            memcmp(&other->request.kind, &site->request.kind, sizeof site->request.kind) != 0 ||
            base_of(plan, other, &other_offset) != base ||
            (offset - other_offset) % period_of(plan, site->request.kind))
            continue;
        site->meter = meter;
        site->displacement = offset - other_offset;
        return true;
    }
    return false;
}

static void add_site(struct plan *plan, struct stretch *stretch, struct planned_site site) {
    bool may_share = !site.request.guard && !plan->may_exit;
    if (!may_share || !share_meter(plan, stretch, &site)) {
        site.meter = (uint32_t)plan->meters.count;
        struct planned_meter meter = {.site = (uint32_t)plan->sites.count,
                                      .requests_from = site.meter};
        bool is_side_issue =
            site.request.guard == GUARD_SPACE && site.request.kind.space != SPACE_GLOBAL;
        meter.is_inlined = !is_side_issue;
        meter.keeps_sums = stretch->is_in_loop && !is_side_issue && !plan->may_exit;
        if (may_share && stretch->counting == NO_METER) stretch->counting = site.meter;
        if (may_share) meter.requests_from = stretch->counting;
        meter.flags = (meter.requests_from == site.meter ? RECIPE_COUNTS_REQUESTS : 0) |
                      (site.request.guard ? RECIPE_IS_GUARDED : 0);
        if (!site.request.guard &&
            is_uniform(LLVMGetOperand(site.instruction, site.request.operand), 0))
            meter.flags |= RECIPE_IS_UNIFORM;
        plan->failed |= !ARRAY_PUSH(&plan->meters, meter);
    }
    plan->failed |= !ARRAY_PUSH(&plan->sites, site);
}

static void add_block(struct plan *plan, LLVMBasicBlockRef block, bool is_in_loop) {
    struct stretch stretch = {(uint32_t)plan->meters.count, NO_METER, is_in_loop};
    plan->failed |= !ARRAY_PUSH(&plan->blocks, block);
    for (LLVMValueRef instruction = LLVMGetFirstInstruction(block); instruction && !plan->failed;
         instruction = LLVMGetNextInstruction(instruction)) {
        struct requests requests = requests_of(instruction, plan->arch);
        note_uncounted(plan, requests.unseen);
        for (unsigned at = 0; at < requests.count && !plan->failed; at++) {
            const struct planned_site *last =
                plan->sites.count ? &plan->sites.items[plan->sites.count - 1] : NULL;
            uint32_t number =
                last ? last->number + !(at && requests.items[at].guard == GUARD_SPACE) : 0;
            add_site(plan, &stretch,
                     (struct planned_site){instruction, requests.items[at], number, 0, 0});
        }
    }
}

// A block is taken to be in a loop if a branch goes back across it. A wrong guess costs only time.
static void add_blocks(struct plan *plan, LLVMValueRef function) {
    struct map loop_ends = {0}; // for each block, the last that branches back to it
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block)) {
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
        plan->failed |= !map_put(&loop_ends, (uintptr_t)block, plan);
        for (unsigned index = 0; index < LLVMGetNumSuccessors(branch); index++) {
            LLVMBasicBlockRef target = LLVMGetSuccessor(branch, index);
            if (map_get(&loop_ends, (uintptr_t)target) &&
                LLVMGetNumSuccessors(LLVMGetBasicBlockTerminator(target)))
                map_put(&loop_ends, (uintptr_t)target, block);
        }
    }
    struct map open = {0};
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block && !plan->failed;
         block = LLVMGetNextBasicBlock(block)) {
        void *end = map_get(&loop_ends, (uintptr_t)block);
        if (end != plan) plan->failed |= !map_put(&open, (uintptr_t)end, end);
        add_block(plan, block, open.count);
        map_remove(&open, (uintptr_t)block);
    }
    map_free(&open);
    map_free(&loop_ends);
}

// The meters in loops have the first claim.
static void ration(struct plan *plan) {
    size_t kept = 0, inlined = 0;
    for (int in_loop = 1; in_loop >= 0; in_loop--)
        ARRAY_EACH (meter, &plan->meters)
            if (meter->is_inlined && meter->keeps_sums == in_loop)
                meter->is_inlined = ++inlined <= MOST_INLINED_METERS;
    ARRAY_EACH (meter, &plan->meters)
        meter->keeps_sums = meter->keeps_sums && meter->is_inlined && ++kept <= MOST_KEPT_SUMS;
}

bool plan_make(struct plan *plan, LLVMValueRef kernel) {
    if (!ARRAY_PUSH(&plan->functions, kernel)) return false;
    for (size_t at = 0; at < plan->functions.count; at++)
        for (LLVMValueRef instruction = NULL;
             (instruction = ir_next_instruction(plan->functions.items[at], instruction));)
            if (LLVMIsACallInst(instruction)) follow_call(plan, instruction);
    ARRAY_EACH (function, &plan->functions) add_blocks(plan, *function);
    ration(plan);
    return !plan->failed && !plan->uncounted.failed;
}

void plan_free(struct plan *plan) {
    ARRAY_FREE(&plan->functions);
    ARRAY_FREE(&plan->sites);
    ARRAY_FREE(&plan->meters);
    ARRAY_FREE(&plan->blocks);
    text_free(&plan->uncounted);
}
