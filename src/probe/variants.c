#include "probe/variants.h"

#include <string.h>

#include "base/arena.h"
#include "device_ir/ir.h"
#include "probe/copy.h"
#include "probe/table.h"

// What a probed function hands to those that it calls.
enum { GIVEN_TABLE, GIVEN_COPY, GIVEN_COUNT };

struct maker {
    const struct plan *plan;
    enum variant variant;
    LLVMModuleRef module;
    LLVMContextRef context;
    LLVMBuilderRef builder;
    struct map twins;
    struct arena arena;
    bool failed;

    // Of the function at hand.
    LLVMValueRef original, given[GIVEN_COUNT];
    LLVMValueRef timing; // a variable, for the blocks
    LLVMValueRef *sums;  // a variable for each meter that keeps them
    size_t first_site, end_site;
};

static void *twin_of(const struct maker *maker, const void *original) {
    return map_get(&maker->twins, (uintptr_t)original);
}

static LLVMValueRef number(const struct maker *maker, unsigned bits, uint64_t value) {
    return LLVMConstInt(LLVMIntTypeInContext(maker->context, bits), value, false);
}

static LLVMValueRef call_probe(const struct maker *maker, const char *name,
                               LLVMValueRef *arguments) {
    LLVMValueRef probe = LLVMGetNamedFunction(maker->module, name);
    return LLVMBuildCall2(maker->builder, LLVMGlobalGetValueType(probe), probe, arguments,
                          LLVMCountParams(probe), "");
}
#define CALL_PROBE(maker, name, ...) call_probe(maker, name, (LLVMValueRef[]){__VA_ARGS__})

static LLVMValueRef new_variable(const struct maker *maker, unsigned bits) {
    LLVMValueRef zero = number(maker, bits, 0),
                 variable = ir_build_variable(maker->builder, LLVMTypeOf(zero));
    LLVMBuildStore(maker->builder, zero, variable);
    return variable;
}

static LLVMValueRef load(const struct maker *maker, LLVMValueRef variable) {
    return LLVMBuildLoad2(maker->builder, LLVMGetAllocatedType(variable), variable, "");
}

// Sites ------------------------------------------------------------------------------------------

static LLVMValueRef recipe_of(const struct maker *maker, const struct planned_site *site) {
    struct probe_recipe recipe = {site->request.kind, maker->plan->arch->rules,
                                  maker->plan->meters.items[site->meter].flags};
    uint64_t word;
    _Static_assert(sizeof recipe == sizeof word, "a recipe is one word");
    memcpy(&word, &recipe, sizeof word);
    return number(maker, 64, word);
}

// Loads are under way, and stores still wait for their data, while their probes run.
static void probe_site(struct maker *maker, size_t index) {
    const struct planned_site *site = &maker->plan->sites.items[index];
    const struct planned_meter *meter = &maker->plan->meters.items[site->meter];
    bool is_measured = meter->site == index;
    if (!is_measured && maker->variant == VARIANT_COUNT) return;
    LLVMValueRef instruction = twin_of(maker, site->instruction), takes_part;
    LLVMPositionBuilderBefore(maker->builder, site->request.kind.access == ACCESS_LOAD
                                                  ? LLVMGetNextInstruction(instruction)
                                                  : instruction);
    LLVMValueRef address = request_build_address(maker->builder, instruction, &site->request,
                                                 maker->plan->arch->vendor, &takes_part);
    LLVMValueRef sums = maker->sums[site->meter];
    LLVMValueRef arguments[] = {maker->given[GIVEN_TABLE],
                                maker->given[GIVEN_COPY],
                                number(maker, 32, is_measured ? site->meter : UINT32_MAX),
                                number(maker, 32, maker->plan->meters.count),
                                recipe_of(maker, site),
                                address,
                                takes_part,
                                maker->variant == VARIANT_WATCH ? number(maker, 32, index)
                                                                : number(maker, 1, sums != NULL),
                                sums ? load(maker, sums) : number(maker, 32, 0)};
    LLVMValueRef result = call_probe(maker,
                                     maker->variant == VARIANT_WATCH ? "kernhone_watch"
                                     : meter->is_inlined             ? "kernhone_meter"
                                                                     : "kernhone_meter_apart",
                                     arguments);
    if (sums) LLVMBuildStore(maker->builder, result, sums);
}

// Entries and returns ----------------------------------------------------------------------------

static const struct planned_site *site_with_sums(const struct maker *maker, size_t index) {
    const struct planned_site *site = &maker->plan->sites.items[index];
    const struct planned_meter *meter = &maker->plan->meters.items[site->meter];
    return maker->variant == VARIANT_COUNT && meter->keeps_sums && meter->site == index ? site
                                                                                        : NULL;
}

// After the variables, which must stay in the first block when probes are inlined.
static LLVMValueRef start_of(LLVMBasicBlockRef block) {
    LLVMValueRef start = LLVMGetFirstInstruction(block);
    while (LLVMIsAPHINode(start) || LLVMIsAAllocaInst(start)) start = LLVMGetNextInstruction(start);
    return start;
}

static void probe_entry(struct maker *maker) {
    LLVMValueRef function = twin_of(maker, maker->original), added[PROBE_WORDS] = {0};
    unsigned own = LLVMCountParams(maker->original);
    for (unsigned at = own; at < LLVMCountParams(function); at++)
        added[at - own] = LLVMGetParam(function, at);
    LLVMPositionBuilderBefore(maker->builder, start_of(LLVMGetEntryBasicBlock(function)));
    maker->given[GIVEN_TABLE] = added[GIVEN_TABLE];
    maker->given[GIVEN_COPY] =
        ir_is_kernel(function) ? call_probe(maker, "kernhone_enter", added) : added[GIVEN_COPY];
    for (size_t index = maker->first_site; index < maker->end_site; index++)
        if (site_with_sums(maker, index))
            maker->sums[site_with_sums(maker, index)->meter] = new_variable(maker, 32);
    if (maker->variant != VARIANT_BLOCKS) return;
    maker->timing = new_variable(maker, 64);
    if (ir_is_kernel(function)) call_probe(maker, "kernhone_place", maker->given);
}

static void stop_timing(const struct maker *maker) {
    if (maker->timing)
        CALL_PROBE(maker, "kernhone_stop_timing", maker->given[GIVEN_COPY],
                   load(maker, maker->timing));
}

static void probe_return(const struct maker *maker, LLVMValueRef instruction) {
    LLVMPositionBuilderBefore(maker->builder, instruction);
    stop_timing(maker);
    for (size_t index = maker->first_site; index < maker->end_site; index++) {
        const struct planned_site *site = site_with_sums(maker, index);
        if (site)
            CALL_PROBE(maker, "kernhone_flush", maker->given[GIVEN_COPY],
                       number(maker, 32, site->meter), recipe_of(maker, site),
                       load(maker, maker->sums[site->meter]));
    }
}

static void probe_blocks(const struct maker *maker) {
    for (size_t index = 0; index < maker->plan->blocks.count; index++) {
        LLVMBasicBlockRef block = maker->plan->blocks.items[index];
        if (LLVMGetBasicBlockParent(block) != maker->original) continue;
        // The builder is still at the end of the entry's own probes.
        if (LLVMGetPreviousBasicBlock(block))
            LLVMPositionBuilderBefore(maker->builder, start_of(twin_of(maker, block)));
        LLVMValueRef timing = CALL_PROBE(maker, "kernhone_block", maker->given[GIVEN_COPY],
                                         number(maker, 32, index), load(maker, maker->timing));
        LLVMBuildStore(maker->builder, timing, maker->timing);
    }
}

// Calls ------------------------------------------------------------------------------------------

// The time in the callee is its own blocks'.
static LLVMValueRef call_twin(struct maker *maker, LLVMValueRef call, LLVMValueRef callee) {
    stop_timing(maker);
    LLVMValueRef result =
        copy_call(maker->builder, call, twin_of(maker, callee), maker->given, GIVEN_COUNT);
    if (maker->timing)
        LLVMBuildStore(maker->builder,
                       CALL_PROBE(maker, "kernhone_resume_timing", load(maker, maker->timing)),
                       maker->timing);
    maker->failed |= !result;
    return result;
}

// The lanes whose pointer is `callee` call its probed copy, and the others go on to `call`.
static void divert_call(struct maker *maker, LLVMValueRef call, LLVMValueRef callee) {
    LLVMBuilderRef builder = maker->builder;
    LLVMBasicBlockRef before = LLVMGetInstructionParent(call),
                      other = ir_split_block(builder, call);
    LLVMBasicBlockRef after = ir_split_block(builder, LLVMGetNextInstruction(call));
    LLVMBuildBr(builder, after);
    LLVMBasicBlockRef same = LLVMInsertBasicBlockInContext(maker->context, other, "");
    LLVMPositionBuilderAtEnd(builder, before);
    LLVMBuildCondBr(builder,
                    LLVMBuildICmp(builder, LLVMIntEQ, LLVMGetCalledValue(call), callee, ""), same,
                    other);
    LLVMPositionBuilderAtEnd(builder, same);
    LLVMValueRef result = call_twin(maker, call, callee);
    LLVMBuildBr(builder, after);
    if (!result || !LLVMGetFirstUse(call)) return;
    LLVMPositionBuilderBefore(builder, LLVMGetFirstInstruction(after));
    LLVMValueRef either = LLVMBuildPhi(builder, LLVMTypeOf(call), "");
    LLVMReplaceAllUsesWith(call, either);
    LLVMAddIncoming(either, (LLVMValueRef[]){result, call}, (LLVMBasicBlockRef[]){same, other}, 2);
}

static void probe_call(struct maker *maker, LLVMValueRef call) {
    LLVMValueRef callee = LLVMGetCalledValue(call);
    LLVMSetTailCallKind(call, LLVMTailCallKindNone);
    if (!LLVMIsAFunction(callee) && !LLVMIsAInlineAsm(callee)) {
        ARRAY_EACH (function, &maker->plan->functions)
            if (plan_may_reach(call, *function)) divert_call(maker, call, *function);
    } else if (twin_of(maker, callee) &&
               LLVMGlobalGetValueType(callee) == LLVMGetCalledFunctionType(call)) {
        LLVMPositionBuilderBefore(maker->builder, call);
        LLVMValueRef result = call_twin(maker, call, callee);
        if (result) ir_replace(call, result);
    }
}

// The whole
// ----------------------------------------------------------------------------------------

static void probe_function(struct maker *maker, LLVMValueRef original) {
    const struct plan *plan = maker->plan;
    maker->original = original;
    for (maker->first_site = maker->end_site; maker->end_site < plan->sites.count;
         maker->end_site++)
        if (LLVMGetBasicBlockParent(LLVMGetInstructionParent(
                plan->sites.items[maker->end_site].instruction)) != original)
            break;
    probe_entry(maker);
    if (maker->variant == VARIANT_BLOCKS)
        probe_blocks(maker);
    else
        for (size_t index = maker->first_site; index < maker->end_site; index++)
            probe_site(maker, index);
    for (LLVMValueRef instruction = NULL;
         (instruction = ir_next_instruction(original, instruction));) {
        if (LLVMIsAReturnInst(instruction)) probe_return(maker, twin_of(maker, instruction));
        if (LLVMIsACallInst(instruction)) probe_call(maker, twin_of(maker, instruction));
    }
}

static bool copy_functions(struct maker *maker) {
    ARRAY_EACH (function, &maker->plan->functions) {
        bool is_kernel = function == maker->plan->functions.items;
        const char *name =
            arena_format(&maker->arena, "%s%s", variant_prefix(maker->variant), ir_name(*function));
        LLVMValueRef copy =
            name ? copy_function(*function, name, is_kernel ? PROBE_WORDS : GIVEN_COUNT,
                                 &maker->twins)
                 : NULL;
        if (!copy) return false;
        if (!is_kernel) LLVMSetLinkage(copy, LLVMInternalLinkage);
    }
    return true;
}

LLVMValueRef variant_make(const struct plan *plan, enum variant variant) {
    struct maker maker = {
        .plan = plan, .variant = variant, .module = LLVMGetGlobalParent(plan->functions.items[0])};
    maker.context = LLVMGetModuleContext(maker.module);
    maker.builder = LLVMCreateBuilderInContext(maker.context);
    maker.sums = ARENA_NEW(&maker.arena, LLVMValueRef, plan->meters.count + 1);
    maker.failed = !maker.sums || !copy_functions(&maker);
    ARRAY_EACH (function, &plan->functions)
        if (!maker.failed) probe_function(&maker, *function);
    LLVMValueRef kernel = maker.failed ? NULL : twin_of(&maker, plan->functions.items[0]);
    LLVMDisposeBuilder(maker.builder);
    map_free(&maker.twins);
    arena_release(&maker.arena);
    return kernel;
}
