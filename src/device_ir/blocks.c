#include "device_ir/blocks.h"

#include <string.h>

#include "base/array.h"
#include "base/demangle.h"
#include "base/text.h"
#include "device_ir/ir.h"
#include "device_ir/sites.h"

// LLVM's C interface does not give these. What device code never has is left out.
// clang-format off
static const char *const opcode_names[] = {
    [0] = "other", [LLVMRet] = "ret", [LLVMBr] = "br", [LLVMSwitch] = "switch",
    [LLVMUnreachable] = "unreachable", [LLVMFNeg] = "fneg", [LLVMAdd] = "add", [LLVMFAdd] = "fadd",
    [LLVMSub] = "sub", [LLVMFSub] = "fsub", [LLVMMul] = "mul", [LLVMFMul] = "fmul",
    [LLVMUDiv] = "udiv", [LLVMSDiv] = "sdiv", [LLVMFDiv] = "fdiv", [LLVMURem] = "urem",
    [LLVMSRem] = "srem", [LLVMFRem] = "frem", [LLVMShl] = "shl", [LLVMLShr] = "lshr",
    [LLVMAShr] = "ashr", [LLVMAnd] = "and", [LLVMOr] = "or", [LLVMXor] = "xor",
    [LLVMAlloca] = "alloca", [LLVMLoad] = "load", [LLVMStore] = "store",
    [LLVMGetElementPtr] = "getelementptr", [LLVMTrunc] = "trunc", [LLVMZExt] = "zext",
    [LLVMSExt] = "sext", [LLVMFPToUI] = "fptoui", [LLVMFPToSI] = "fptosi", [LLVMUIToFP] = "uitofp",
    [LLVMSIToFP] = "sitofp", [LLVMFPTrunc] = "fptrunc", [LLVMFPExt] = "fpext",
    [LLVMPtrToInt] = "ptrtoint", [LLVMIntToPtr] = "inttoptr", [LLVMBitCast] = "bitcast",
    [LLVMAddrSpaceCast] = "addrspacecast", [LLVMICmp] = "icmp", [LLVMFCmp] = "fcmp",
    [LLVMPHI] = "phi", [LLVMCall] = "call", [LLVMSelect] = "select",
    [LLVMExtractElement] = "extractelement", [LLVMInsertElement] = "insertelement",
    [LLVMShuffleVector] = "shufflevector", [LLVMExtractValue] = "extractvalue",
    [LLVMInsertValue] = "insertvalue", [LLVMFreeze] = "freeze", [LLVMFence] = "fence",
    [LLVMAtomicCmpXchg] = "cmpxchg", [LLVMAtomicRMW] = "atomicrmw",
};
// clang-format on

static const char *list_opcodes(LLVMBasicBlockRef block, struct arena *arena) {
    unsigned counts[COUNT_OF(opcode_names)] = {0};
    for (LLVMValueRef instruction = LLVMGetFirstInstruction(block); instruction;
         instruction = LLVMGetNextInstruction(instruction)) {
        size_t opcode = LLVMGetInstructionOpcode(instruction);
        counts[opcode < COUNT_OF(counts) && opcode_names[opcode] ? opcode : 0]++;
    }
    struct text list = {0};
    for (size_t opcode = 0; opcode < COUNT_OF(counts); opcode++)
        if (counts[opcode]) text_format(&list, "%s %u\n", opcode_names[opcode], counts[opcode]);
    const char *kept = list.failed ? NULL : arena_string(arena, text_string(&list));
    text_free(&list);
    return kept;
}

static uint32_t flops_for_each_element(LLVMValueRef instruction) {
    static const struct {
        const char *prefix;
        uint32_t flops;
    } calls[] = {
        {"llvm.fma.", 2},      {"llvm.fmuladd.", 2},  {"llvm.nvvm.fma.", 2}, {"__ocml_fma_", 2},
        {"llvm.nvvm.add.", 1}, {"llvm.nvvm.mul.", 1}, {"llvm.nvvm.div.", 1},
    };
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    if (opcode == LLVMFAdd || opcode == LLVMFSub || opcode == LLVMFMul || opcode == LLVMFDiv)
        return 1;
    for (size_t at = 0; at < COUNT_OF(calls); at++)
        if (starts_with(ir_callee_name(instruction), calls[at].prefix)) return calls[at].flops;
    return 0;
}

static uint32_t count_flops(LLVMBasicBlockRef block) {
    uint32_t flops = 0;
    for (LLVMValueRef instruction = LLVMGetFirstInstruction(block); instruction;
         instruction = LLVMGetNextInstruction(instruction)) {
        LLVMTypeRef type = LLVMTypeOf(instruction);
        flops += flops_for_each_element(instruction) *
                 (LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetVectorSize(type) : 1);
    }
    return flops;
}

struct file_share {
    const char *file;
    uint32_t instructions, first_line, last_line;
    struct file_share *next;
};

// The line of a phi or of an instruction that has lost its own may be anywhere, and is left out.
static bool find_lines(LLVMBasicBlockRef block, struct arena *arena,
                       struct block_description *description) {
    struct file_share *shares = NULL, *largest = NULL;
    for (LLVMValueRef instruction = LLVMGetFirstInstruction(block); instruction;
         instruction = LLVMGetNextInstruction(instruction)) {
        if (LLVMIsAPHINode(instruction) || !LLVMGetDebugLocLine(instruction)) continue;
        struct source_line line = device_ir_source_line(instruction, arena);
        if (!line.file) continue;
        struct file_share *share = shares;
        while (share && strcmp(share->file, line.file) != 0) share = share->next;
        if (!share) {
            if (!(share = ARENA_NEW(arena, struct file_share, 1))) return false;
            *share = (struct file_share){line.file, 0, line.line, line.line, shares};
            shares = share;
        }
        if (line.line < share->first_line) share->first_line = line.line;
        if (line.line > share->last_line) share->last_line = line.line;
        share->instructions++;
        if (!largest || share->instructions > largest->instructions) largest = share;
    }
    if (!largest) return true;
    description->file = largest->file;
    description->first_line = largest->first_line;
    description->last_line = largest->last_line;
    return true;
}

bool device_ir_describe_block(LLVMBasicBlockRef block, struct arena *arena,
                              struct block_description *description) {
    *description = (struct block_description){
        .function = demangle(arena, ir_name(LLVMGetBasicBlockParent(block))),
        .opcodes = list_opcodes(block, arena),
        .flops = count_flops(block),
    };
    return description->function && description->opcodes && find_lines(block, arena, description);
}
