#include "device_ir/sites.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Target.h>

#include "base/path.h"
#include "base/text.h"
#include "device_ir/ir.h"

static bool is_uniform(LLVMValueRef pointer) {
    if (LLVMIsAArgument(pointer)) return ir_is_kernel(LLVMGetParamParent(pointer));
    return LLVMIsAConstant(pointer) || ir_has_mark(pointer, "amdgpu.uniform");
}

// The scalar unit reads whole words, at one address for the wave, that the kernel has not written.
static bool is_scalar_load(LLVMValueRef load, const struct memory_site *site) {
    if (site->access != ACCESS_LOAD || site->is_atomic || !is_uniform(site->pointer)) return false;
    unsigned space = ir_address_space(site->pointer);
    if (space == ADDRESS_CONSTANT) return true;
    return space == ADDRESS_GLOBAL && !site->is_volatile && site->bytes >= 4 &&
           site->alignment >= 4 &&
           (ir_has_mark(load, "amdgpu.noclobber") || ir_has_mark(load, "invariant.load"));
}

static bool is_in_constant_bank(LLVMValueRef pointer) {
    LLVMValueRef origin = ir_pointer_origin(pointer);
    if (ir_address_space(pointer) == ADDRESS_CONSTANT ||
        ir_address_space(origin) == ADDRESS_CONSTANT)
        return true;
    if (!LLVMIsAArgument(origin) || !ir_is_kernel(LLVMGetParamParent(origin))) return false;
    LLVMValueRef kernel = LLVMGetParamParent(origin);
    unsigned index = 0;
    while (LLVMGetParam(kernel, index) != origin) index++;
    return ir_type_in_memory(kernel, index);
}

// Only the form that the vectorizer makes: the mask is constant, and the gaps hold nothing.
static bool describe_masked(LLVMValueRef call, struct memory_site *site) {
    bool is_load = starts_with(ir_callee_name(call), "llvm.masked.load.");
    if (!is_load && !starts_with(ir_callee_name(call), "llvm.masked.store.")) return false;
    unsigned pointer_at = is_load ? 0 : 1;
    LLVMAttributeRef alignment = ir_attribute(call, pointer_at + 1, "align");
    LLVMValueRef mask = LLVMGetOperand(call, pointer_at + 1);
    if (!alignment || !LLVMIsAConstant(mask) || (is_load && !LLVMIsUndef(LLVMGetOperand(call, 2))))
        return false;
    *site = (struct memory_site){
        .pointer = LLVMGetOperand(call, pointer_at),
        .type = LLVMTypeOf(is_load ? call : LLVMGetOperand(call, 0)),
        .element_mask = mask,
        .alignment = (uint32_t)LLVMGetEnumAttributeValue(alignment),
        .access = is_load ? ACCESS_LOAD : ACCESS_STORE,
    };
    return true;
}

static bool describe(LLVMValueRef instruction, struct memory_site *site) {
    *site = (struct memory_site){0};
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMLoad:
        site->access = ACCESS_LOAD;
        site->type = LLVMTypeOf(instruction);
        break;
    case LLVMStore:
        site->access = ACCESS_STORE;
        site->type = LLVMTypeOf(LLVMGetOperand(instruction, 0));
        break;
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg:
        site->access = ACCESS_ATOMIC;
        site->type = LLVMTypeOf(LLVMGetOperand(instruction, 1));
        break;
    case LLVMCall: return describe_masked(instruction, site);
    default: return false;
    }
    site->pointer = LLVMGetOperand(instruction, site->access == ACCESS_STORE);
    site->alignment = LLVMGetAlignment(instruction);
    site->is_volatile = LLVMGetVolatile(instruction);
    site->is_atomic = site->access == ACCESS_ATOMIC ||
                      LLVMGetOrdering(instruction) != LLVMAtomicOrderingNotAtomic;
    return true;
}

bool device_ir_site(LLVMValueRef instruction, enum vendor vendor, struct memory_site *site) {
    if (!describe(instruction, site)) return false;
    LLVMModuleRef module =
        LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction)));
    site->bytes = (uint32_t)LLVMStoreSizeOfType(LLVMGetModuleDataLayout(module), site->type);
    site->is_request = vendor == VENDOR_AMD ? !is_scalar_load(instruction, site)
                                            : !is_in_constant_bank(site->pointer);
    return true;
}

// Source lines -----------------------------------------------------------------------------------

static const char *file_of(LLVMMetadataRef scope, struct arena *arena) {
    LLVMMetadataRef file = LLVMDIScopeGetFile(scope);
    if (!file) return NULL;
    unsigned folder_length, name_length;
    const char *folder = LLVMDIFileGetDirectory(file, &folder_length);
    const char *name = LLVMDIFileGetFilename(file, &name_length);
    folder = arena_copy(arena, folder, folder_length);
    name = arena_copy(arena, name, name_length);
    const char *path = folder && name ? path_join(arena, folder, name) : NULL;
    return path ? path_absolute(arena, path) : NULL;
}

static struct source_line own_line(LLVMValueRef value, struct arena *arena) {
    struct source_line innermost = {0};
    if (!LLVMIsAInstruction(value)) return innermost;
    for (LLVMMetadataRef location = LLVMInstructionGetDebugLoc(value); location;
         location = LLVMDILocationGetInlinedAt(location)) {
        struct source_line line = {file_of(LLVMDILocationGetScope(location), arena),
                                   LLVMDILocationGetLine(location),
                                   LLVMDILocationGetColumn(location), false};
        if (!line.file) continue;
        line.in_vendor_header = path_is_vendor_header(line.file);
        if (!line.in_vendor_header) return line.line ? line : (struct source_line){0};
        if (!innermost.file && line.line) innermost = line;
    }
    return innermost;
}

struct source_line device_ir_source_line(LLVMValueRef instruction, struct arena *arena) {
    struct source_line line = own_line(instruction, arena);
    // The last operand first: a store's address says more than its value.
    for (int index = LLVMGetNumOperands(instruction); !line.file && index--;)
        line = own_line(LLVMGetOperand(instruction, (unsigned)index), arena);
    for (LLVMUseRef use = LLVMGetFirstUse(instruction); !line.file && use;
         use = LLVMGetNextUse(use))
        line = own_line(LLVMGetUser(use), arena);
    // The stores of two branches, merged after them: the value still comes from each.
    LLVMValueRef value = LLVMIsAStoreInst(instruction) ? LLVMGetOperand(instruction, 0) : NULL;
    for (unsigned index = 0;
         !line.file && value && LLVMIsAPHINode(value) && index < LLVMCountIncoming(value);
         index++) {
        line = own_line(LLVMGetIncomingValue(value, index), arena);
        if (!line.file)
            line = own_line(LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(value, index)), arena);
    }
    for (LLVMValueRef near = instruction; !line.file && near;
         near = LLVMGetPreviousInstruction(near))
        line = own_line(near, arena);
    for (LLVMValueRef near = instruction; !line.file && near; near = LLVMGetNextInstruction(near))
        line = own_line(near, arena);
    return line;
}

void device_ir_charge_lines(LLVMModuleRef module) {
    struct arena arena = {0};
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;
         function = LLVMGetNextFunction(function))
        for (LLVMValueRef at = NULL; (at = ir_next_instruction(function, at));) {
            LLVMMetadataRef location = LLVMInstructionGetDebugLoc(at);
            for (; location && LLVMDILocationGetInlinedAt(location);
                 location = LLVMDILocationGetInlinedAt(location)) {
                const char *file = file_of(LLVMDILocationGetScope(location), &arena);
                if (file && !path_is_vendor_header(file)) break;
            }
            if (location) LLVMInstructionSetDebugLoc(at, location);
            arena_release(&arena);
        }
}

bool device_ir_in_vendor_header(LLVMValueRef function) {
    LLVMMetadataRef scope = LLVMGetSubprogram(function);
    struct arena arena = {0};
    const char *file = scope ? file_of(scope, &arena) : NULL;
    bool inside = file && path_is_vendor_header(file);
    arena_release(&arena);
    return inside;
}
