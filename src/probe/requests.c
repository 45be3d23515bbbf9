#include "probe/requests.h"

#include <string.h>

#include <llvm-c/DebugInfo.h>

#include "base/text.h"
#include "device_ir/buffers.h"
#include "device_ir/ir.h"
#include "device_ir/sites.h"
#include "probe/catalog.h"

enum { LONGEST_SEARCH = 32 };

static const unsigned address_spaces[SPACE_COUNT] = {ADDRESS_GLOBAL, ADDRESS_SHARED,
                                                     ADDRESS_PRIVATE};

// Where a pointer may lead ------------------------------------------------------------------------

struct search {
    LLVMValueRef seen[LONGEST_SEARCH];
    unsigned count;
};

// As a set of spaces. The back ends too take a kernel's own pointers to be global.
static unsigned spaces_of(struct search *search, LLVMValueRef pointer) {
    const unsigned any = (1 << SPACE_COUNT) - 1;
    if (LLVMGetTypeKind(LLVMTypeOf(pointer)) != LLVMPointerTypeKind) return any;
    if (ir_address_space(pointer) == ADDRESS_GENERIC) pointer = ir_pointer_origin(pointer);
    if (LLVMIsAAllocaInst(pointer) || ir_address_space(pointer) == ADDRESS_PRIVATE)
        return 1 << SPACE_LOCAL;
    if (ir_address_space(pointer) == ADDRESS_SHARED) return 1 << SPACE_SHARED;
    if (ir_address_space(pointer) != ADDRESS_GENERIC) return 1 << SPACE_GLOBAL;
    if (LLVMIsAArgument(pointer) && ir_is_kernel(LLVMGetParamParent(pointer)))
        return 1 << SPACE_GLOBAL;
    if (!LLVMIsAPHINode(pointer) && !LLVMIsASelectInst(pointer)) return any;

    for (unsigned at = 0; at < search->count; at++)
        if (search->seen[at] == pointer) return 0;
    if (search->count == LONGEST_SEARCH) return any;
    search->seen[search->count++] = pointer;
    unsigned spaces = 0;
    for (int index = LLVMIsASelectInst(pointer) ? 1 : 0; index < LLVMGetNumOperands(pointer);
         index++)
        spaces |= spaces_of(search, LLVMGetOperand(pointer, (unsigned)index));
    return spaces;
}

void requests_add(struct requests *requests, LLVMValueRef instruction,
                  struct probed_request request) {
    unsigned spaces =
        request.kind.space < SPACE_COUNT
            ? 1u << request.kind.space
            : spaces_of(&(struct search){0}, LLVMGetOperand(instruction, request.operand));
    if (spaces & (spaces - 1)) request.guard = GUARD_SPACE;
    for (unsigned space = 0; space < SPACE_COUNT; space++) {
        request.kind.space = (uint8_t)space;
        if (spaces >> space & 1) requests->items[requests->count++] = request;
    }
}

// Instructions -----------------------------------------------------------------------------------

static bool is_increment(LLVMValueRef instruction, const struct memory_site *site,
                         const struct arch *arch) {
    if (arch->vendor != VENDOR_NVIDIA || arch->major < 8 || !LLVMIsAAtomicRMWInst(instruction))
        return false;
    LLVMValueRef amount = LLVMGetOperand(instruction, 1);
    return ir_address_space(site->pointer) == ADDRESS_SHARED && site->bytes == 4 &&
           LLVMGetAtomicRMWBinOp(instruction) == LLVMAtomicRMWBinOpAdd &&
           !LLVMGetFirstUse(instruction) && LLVMIsAConstantInt(amount) &&
           LLVMConstIntGetZExtValue(amount) == 1;
}

static void add_plain(struct requests *requests, LLVMValueRef instruction,
                      const struct memory_site *site, const struct arch *arch) {
    if (!site->is_request || !site->bytes) return;
    if (ir_address_space(site->pointer) > ADDRESS_PRIVATE || site->bytes > 16) {
        requests->unseen = "accesses through pointers of a rare address space";
        return;
    }
    uint8_t operation =
        is_increment(instruction, site, arch) ? OPERATION_INCREMENT : OPERATION_PLAIN;
    requests_add(requests, instruction,
                 (struct probed_request){
                     .kind = {SPACE_COUNT, site->access, operation, (uint8_t)site->bytes},
                     .operand = site->access == ACCESS_STORE});
}

static void add_amd(struct requests *requests, LLVMValueRef call) {
    const char *name = ir_callee_name(call);
    struct buffer_access buffer;
    struct probed_request request = {0};
    if (buffer_access_of(call, &buffer)) {
        request.kind = (struct site_kind){
            SPACE_GLOBAL, buffer.access,
            buffer.fills_shared ? OPERATION_ASYNC_COPY : OPERATION_PLAIN, (uint8_t)buffer.bytes};
        request.guard = GUARD_BUFFER;
    } else if (strcmp(name, "llvm.amdgcn.global.load.lds") == 0) {
        request.kind =
            (struct site_kind){SPACE_GLOBAL, ACCESS_LOAD, OPERATION_ASYNC_COPY,
                               (uint8_t)LLVMConstIntGetZExtValue(LLVMGetOperand(call, 2))};
        request.offset = LLVMConstIntGetSExtValue(LLVMGetOperand(call, 3));
    } else if (strcmp(name, "__ockl_atomic_add_noret_f32") == 0) {
        request.kind = (struct site_kind){SPACE_COUNT, ACCESS_ATOMIC, OPERATION_PLAIN, 4};
    } else if (LLVMIsAInlineAsm(LLVMGetCalledValue(call))) {
        size_t length;
        const char *assembly = LLVMGetInlineAsmAsmString(LLVMGetCalledValue(call), &length);
        if (strstr(assembly, "_load") || strstr(assembly, "_store") ||
            strstr(assembly, "_atomic") || strstr(assembly, "ds_read") ||
            strstr(assembly, "ds_write"))
            requests->unseen = "accesses in inline assembly";
    } else if (starts_with(name, "llvm.amdgcn.") && !starts_with(name, "llvm.amdgcn.s.") &&
               (strstr(name, ".load") || strstr(name, ".store") || strstr(name, ".atomic") ||
                strstr(name, ".ds.read") || strstr(name, ".image."))) {
        requests->unseen = "images, indexed or formatted buffers, and transposing loads";
    }
    if (request.kind.operation == OPERATION_ASYNC_COPY)
        requests->unseen = "the shared side of loads straight into shared memory";
    if (request.kind.bytes) requests_add(requests, call, request);
}

// The optimiser drops the mark from accesses that it merges. But the libraries have no lines of
// their own, so those still share a place in the source with marked instructions beside them.
static bool is_in_library(LLVMValueRef instruction, const struct arch *arch) {
    if (ir_has_mark(instruction, LIBRARY_MARK)) return true;
    bool is_access = LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction);
    LLVMMetadataRef place = LLVMInstructionGetDebugLoc(instruction);
    if (arch->vendor != VENDOR_AMD || !is_access || !place) return false;
    for (LLVMValueRef other = LLVMGetFirstInstruction(LLVMGetInstructionParent(instruction)); other;
         other = LLVMGetNextInstruction(other))
        if (LLVMInstructionGetDebugLoc(other) == place && ir_has_mark(other, LIBRARY_MARK))
            return true;
    return false;
}

struct requests requests_of(LLVMValueRef instruction, const struct arch *arch) {
    struct requests requests = {0};
    struct memory_site site;
    if (is_in_library(instruction, arch)) return requests;
    if (device_ir_site(instruction, arch->vendor, &site))
        add_plain(&requests, instruction, &site, arch);
    else if (LLVMIsACallInst(instruction) && arch->vendor == VENDOR_AMD)
        add_amd(&requests, instruction);
    else if (LLVMIsACallInst(instruction))
        requests_add_nvidia(&requests, instruction);
    return requests;
}

// Addresses --------------------------------------------------------------------------------------

static LLVMValueRef build_intrinsic(LLVMBuilderRef builder, const char *name,
                                    LLVMValueRef argument) {
    LLVMModuleRef module =
        LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)));
    LLVMValueRef function =
        LLVMGetIntrinsicDeclaration(module, LLVMLookupIntrinsicID(name, strlen(name)), NULL, 0);
    return LLVMBuildCall2(builder, LLVMGlobalGetValueType(function), function, &argument,
                          argument != NULL, "");
}

static LLVMValueRef build_is_in(LLVMBuilderRef builder, LLVMValueRef pointer, enum space space,
                                enum vendor vendor) {
    static const char *const tests[][SPACE_COUNT] = {
        [VENDOR_NVIDIA] = {NULL, "llvm.nvvm.isspacep.shared", "llvm.nvvm.isspacep.local"},
        [VENDOR_AMD] = {NULL, "llvm.amdgcn.is.shared", "llvm.amdgcn.is.private"},
    };
    if (space != SPACE_GLOBAL) return build_intrinsic(builder, tests[vendor][space], pointer);
    LLVMValueRef is_shared = build_is_in(builder, pointer, SPACE_SHARED, vendor);
    return LLVMBuildNot(
        builder,
        LLVMBuildOr(builder, is_shared, build_is_in(builder, pointer, SPACE_LOCAL, vendor), ""),
        "");
}

static LLVMValueRef build_guard(LLVMBuilderRef builder, LLVMValueRef instruction,
                                const struct probed_request *request, LLVMValueRef pointer,
                                enum vendor vendor) {
    if (request->guard == GUARD_SPACE)
        return build_is_in(builder, pointer, request->kind.space, vendor);
    if (request->guard == GUARD_OPERAND)
        return LLVMBuildIsNotNull(builder, LLVMGetOperand(instruction, request->guard_number), "");
    if (request->guard == GUARD_NONE)
        return LLVMConstAllOnes(LLVMInt1TypeInContext(LLVMGetTypeContext(LLVMTypeOf(pointer))));
    LLVMValueRef lane = build_intrinsic(builder, "llvm.nvvm.read.ptx.sreg.laneid", NULL);
    return LLVMBuildICmp(builder, LLVMIntULT, lane,
                         LLVMConstInt(LLVMTypeOf(lane), request->guard_number, false), "");
}

LLVMValueRef request_build_address(LLVMBuilderRef builder, LLVMValueRef instruction,
                                   const struct probed_request *request, enum vendor vendor,
                                   LLVMValueRef *takes_part) {
    struct buffer_access buffer;
    if (buffer_access_of(instruction, &buffer))
        return buffer_build_address(builder, &buffer, takes_part);
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(instruction));
    LLVMTypeRef wide = LLVMInt64TypeInContext(context);
    LLVMValueRef address = LLVMGetOperand(instruction, request->operand);
    if (request->guard == GUARD_SPACE && LLVMTypeOf(address) == wide)
        address = LLVMBuildIntToPtr(builder, address,
                                    LLVMPointerTypeInContext(context, ADDRESS_GENERIC), "");
    *takes_part = build_guard(builder, instruction, request, address, vendor);

    if (LLVMGetTypeKind(LLVMTypeOf(address)) == LLVMPointerTypeKind) {
        if (request->kind.space != SPACE_GLOBAL)
            address = LLVMBuildPointerCast(
                builder, address,
                LLVMPointerTypeInContext(context, address_spaces[request->kind.space]), "");
        address = LLVMBuildPtrToInt(builder, address, wide, "");
    }
    address = LLVMBuildAdd(builder, LLVMBuildZExtOrBitCast(builder, address, wide, ""),
                           LLVMConstInt(wide, (uint64_t)request->offset, true), "");
    // A lane that takes no part may hold a pointer that is poison in this space.
    if (request->guard != GUARD_NONE) address = LLVMBuildFreeze(builder, address, "");
    return request->kind.space == SPACE_GLOBAL
               ? address
               : LLVMBuildAnd(builder, address, LLVMConstInt(wide, UINT32_MAX, false), "");
}
