// Does on IR what instruction selection does to memory accesses. A struct or an array is accessed
// field by field. A value that no one instruction can move is cut into the widest pieces that its
// alignment allows, and put together again as a vector of equal granules. A short copy becomes such
// pieces, 16 bytes wide where it can, as nvcc makes them; any other becomes a loop.
#include "device_ir/accesses.h"

#include <llvm-c/Target.h>

#include "base/text.h"
#include "device_ir/ir.h"
#include "device_ir/sites.h"

enum { WIDEST_ACCESS = 16, LONGEST_UNROLLED_COPY = 256 };

struct splitter {
    LLVMContextRef context;
    LLVMTargetDataRef layout;
    LLVMBuilderRef builder;
    enum vendor vendor;
};

// One side of an access.
struct place {
    LLVMValueRef pointer;
    unsigned alignment;
    bool is_volatile;
};

static unsigned lowest_bit(uint64_t number) {
    return (unsigned)(number & -number);
}

static LLVMValueRef number(const struct splitter *splitter, uint64_t value) {
    return LLVMConstInt(LLVMInt32TypeInContext(splitter->context), value, false);
}

static struct place place_at(const struct splitter *splitter, struct place place, uint64_t offset) {
    place.pointer = ir_build_offset(splitter->builder, place.pointer, number(splitter, offset));
    place.alignment = lowest_bit(place.alignment | offset);
    return place;
}

// The most that one instruction moves of the bytes from `offset` to `size`.
static unsigned piece_bytes(const struct splitter *splitter, struct place place, uint64_t offset,
                            uint64_t size) {
    uint64_t limit = size - offset < WIDEST_ACCESS ? size - offset : WIDEST_ACCESS;
    unsigned alignment = lowest_bit(place.alignment | offset);
    // AMD's vector memory unit takes any alignment, and three words at once.
    bool flexible =
        splitter->vendor == VENDOR_AMD && ir_address_space(place.pointer) != ADDRESS_SHARED;
    if (flexible && limit >= 12) return (unsigned)limit & ~3u;
    if (!flexible && alignment < limit) limit = alignment;
    return 1u << (63 - __builtin_clzll(limit));
}

static bool is_aggregate(LLVMTypeRef type) {
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    return kind == LLVMStructTypeKind || kind == LLVMArrayTypeKind;
}

static bool is_whole(const struct splitter *splitter, struct place place, LLVMTypeRef type) {
    uint64_t size = LLVMStoreSizeOfType(splitter->layout, type);
    return !is_aggregate(type) && piece_bytes(splitter, place, 0, size) == size;
}

// The largest size, up to a word, that divides every piece.
static unsigned granule_bytes(const struct splitter *splitter, struct place place, uint64_t size) {
    unsigned sizes = 4;
    for (uint64_t offset = 0, piece; offset < size; offset += piece)
        sizes |= (unsigned)(piece = piece_bytes(splitter, place, offset, size));
    return lowest_bit(sizes);
}

static LLVMTypeRef granules_type(const struct splitter *splitter, uint64_t size, unsigned granule) {
    return LLVMVectorType(LLVMIntTypeInContext(splitter->context, 8 * granule),
                          (unsigned)(size / granule));
}

// The integer, or vector of them, that stands for a type with pointers in a cast.
static LLVMTypeRef without_pointers(const struct splitter *splitter, LLVMTypeRef type) {
    if (LLVMGetTypeKind(type) == LLVMVectorTypeKind)
        return LLVMVectorType(without_pointers(splitter, LLVMGetElementType(type)),
                              LLVMGetVectorSize(type));
    if (LLVMGetTypeKind(type) != LLVMPointerTypeKind) return type;
    return LLVMIntTypeInContext(splitter->context,
                                (unsigned)LLVMSizeOfTypeInBits(splitter->layout, type));
}

// The same bits as another type. Only padding bits are added or dropped.
static LLVMValueRef reinterpret(const struct splitter *splitter, LLVMValueRef value,
                                LLVMTypeRef type) {
    LLVMBuilderRef builder = splitter->builder;
    LLVMTypeRef from = without_pointers(splitter, LLVMTypeOf(value));
    LLVMTypeRef to = without_pointers(splitter, type);
    if (from != LLVMTypeOf(value)) value = LLVMBuildPtrToInt(builder, value, from, "");
    unsigned from_bits = (unsigned)LLVMSizeOfTypeInBits(splitter->layout, from);
    unsigned to_bits = (unsigned)LLVMSizeOfTypeInBits(splitter->layout, to);
    if (from_bits != to_bits) {
        value = LLVMBuildBitCast(builder, value, LLVMIntTypeInContext(splitter->context, from_bits),
                                 "");
        value = LLVMBuildIntCast2(builder, value, LLVMIntTypeInContext(splitter->context, to_bits),
                                  false, "");
    }
    value = LLVMBuildBitCast(builder, value, to, "");
    return to == type ? value : LLVMBuildIntToPtr(builder, value, type, "");
}

static LLVMValueRef describe(LLVMValueRef access, struct place place) {
    LLVMSetAlignment(access, place.alignment);
    LLVMSetVolatile(access, place.is_volatile);
    return access;
}

// Copies `count` elements from one vector into another.
static LLVMValueRef move_granules(const struct splitter *splitter, LLVMValueRef to, uint64_t to_at,
                                  LLVMValueRef from, uint64_t from_at, uint64_t count) {
    for (uint64_t index = 0; index < count; index++) {
        LLVMValueRef granule =
            LLVMBuildExtractElement(splitter->builder, from, number(splitter, from_at + index), "");
        to = LLVMBuildInsertElement(splitter->builder, to, granule, number(splitter, to_at + index),
                                    "");
    }
    return to;
}

static LLVMValueRef build_load(const struct splitter *splitter, struct place place,
                               LLVMTypeRef type) {
    if (is_whole(splitter, place, type))
        return describe(LLVMBuildLoad2(splitter->builder, type, place.pointer, ""), place);
    if (is_aggregate(type)) {
        LLVMValueRef value = LLVMGetPoison(type);
        for (unsigned index = 0; index < ir_field_count(type); index++) {
            uint64_t offset = ir_field_offset(splitter->layout, type, index);
            LLVMTypeRef field = ir_field_type(type, index);
            value = LLVMBuildInsertValue(
                splitter->builder, value,
                build_load(splitter, place_at(splitter, place, offset), field), index, "");
        }
        return value;
    }
    uint64_t size = LLVMStoreSizeOfType(splitter->layout, type);
    unsigned granule = granule_bytes(splitter, place, size);
    LLVMValueRef all = LLVMGetPoison(granules_type(splitter, size, granule));
    for (uint64_t offset = 0, bytes; offset < size; offset += bytes) {
        bytes = piece_bytes(splitter, place, offset, size);
        LLVMValueRef piece = build_load(splitter, place_at(splitter, place, offset),
                                        granules_type(splitter, bytes, granule));
        all = move_granules(splitter, all, offset / granule, piece, 0, bytes / granule);
    }
    return reinterpret(splitter, all, type);
}

static void build_store(const struct splitter *splitter, struct place place, LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(value);
    if (is_whole(splitter, place, type)) {
        describe(LLVMBuildStore(splitter->builder, value, place.pointer), place);
        return;
    }
    if (is_aggregate(type)) {
        for (unsigned index = 0; index < ir_field_count(type); index++) {
            uint64_t offset = ir_field_offset(splitter->layout, type, index);
            build_store(splitter, place_at(splitter, place, offset),
                        LLVMBuildExtractValue(splitter->builder, value, index, ""));
        }
        return;
    }
    uint64_t size = LLVMStoreSizeOfType(splitter->layout, type);
    unsigned granule = granule_bytes(splitter, place, size);
    LLVMValueRef all = reinterpret(splitter, value, granules_type(splitter, size, granule));
    for (uint64_t offset = 0, bytes; offset < size; offset += bytes) {
        bytes = piece_bytes(splitter, place, offset, size);
        LLVMValueRef piece = LLVMGetPoison(granules_type(splitter, bytes, granule));
        build_store(splitter, place_at(splitter, place, offset),
                    move_granules(splitter, piece, 0, all, offset / granule, bytes / granule));
    }
}

// Copies and fills -------------------------------------------------------------------------------

struct transfer {
    struct place to, from;
    LLVMValueRef fill; // the byte of a memset, which has no `from`
};

static struct place argument_place(LLVMValueRef call, unsigned index, bool is_volatile) {
    LLVMAttributeRef alignment = ir_attribute(call, index + 1, "align");
    return (struct place){LLVMGetOperand(call, index),
                          alignment ? (unsigned)LLVMGetEnumAttributeValue(alignment) : 1,
                          is_volatile};
}

static LLVMValueRef build_fill(const struct splitter *splitter, LLVMValueRef byte, uint64_t size,
                               unsigned granule) {
    LLVMTypeRef type = LLVMIntTypeInContext(splitter->context, 8 * granule);
    LLVMValueRef word =
        LLVMBuildMul(splitter->builder, LLVMBuildZExtOrBitCast(splitter->builder, byte, type, ""),
                     LLVMConstInt(type, 0x01010101u >> (32 - 8 * granule), false), "");
    LLVMValueRef all = LLVMGetPoison(granules_type(splitter, size, granule));
    for (uint64_t index = 0; index < size / granule; index++)
        all = LLVMBuildInsertElement(splitter->builder, all, word, number(splitter, index), "");
    return all;
}

// All is loaded before anything is stored, so the two sides may overlap.
static void build_short_transfer(const struct splitter *splitter, struct transfer transfer,
                                 uint64_t size) {
    unsigned granule = granule_bytes(splitter, transfer.to, size);
    build_store(splitter, transfer.to,
                transfer.fill
                    ? build_fill(splitter, transfer.fill, size, granule)
                    : build_load(splitter, transfer.from, granules_type(splitter, size, granule)));
}

// A loop before `call` over the bytes from `start` to `end`, from the top where `downward` holds.
static void build_loop(const struct splitter *splitter, LLVMValueRef call, struct transfer transfer,
                       LLVMValueRef start, LLVMValueRef end, unsigned stride,
                       LLVMValueRef downward) {
    LLVMBuilderRef builder = splitter->builder;
    LLVMBasicBlockRef before = LLVMGetInstructionParent(call);
    LLVMBasicBlockRef after = ir_split_block(builder, call);
    LLVMBasicBlockRef body = LLVMInsertBasicBlockInContext(splitter->context, after, "");
    LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntULT, start, end, ""), body, after);

    LLVMPositionBuilderAtEnd(builder, body);
    LLVMValueRef done = LLVMBuildPhi(builder, LLVMTypeOf(end), "");
    LLVMValueRef next =
        LLVMBuildAdd(builder, done, LLVMConstInt(LLVMTypeOf(end), stride, false), "");
    LLVMAddIncoming(done, (LLVMValueRef[]){start, next}, (LLVMBasicBlockRef[]){before, body}, 2);
    LLVMValueRef offset = done;
    if (downward)
        offset = LLVMBuildSelect(builder, downward, LLVMBuildSub(builder, end, next, ""), done, "");

    struct place *sides[] = {&transfer.to, &transfer.from};
    for (size_t side = 0; side < (transfer.fill ? 1u : 2u); side++) {
        sides[side]->pointer = ir_build_offset(builder, sides[side]->pointer, offset);
        sides[side]->alignment = lowest_bit(sides[side]->alignment | stride);
    }
    build_short_transfer(splitter, transfer, stride);
    LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntULT, next, end, ""), body, after);
    ir_build_before(builder, call);
}

static LLVMValueRef generic_address(const struct splitter *splitter, LLVMValueRef pointer) {
    return LLVMBuildPointerCast(splitter->builder, pointer,
                                LLVMPointerTypeInContext(splitter->context, ADDRESS_GENERIC), "");
}

static void expand_transfer(const struct splitter *splitter, LLVMValueRef call) {
    bool is_volatile = !LLVMIsNull(LLVMGetOperand(call, 3));
    struct transfer transfer = {.to = argument_place(call, 0, is_volatile)};
    if (starts_with(ir_callee_name(call), "llvm.memset."))
        transfer.fill = LLVMGetOperand(call, 1);
    else
        transfer.from = argument_place(call, 1, is_volatile);

    LLVMValueRef size = LLVMGetOperand(call, 2), zero = LLVMConstNull(LLVMTypeOf(size));
    unsigned stride = piece_bytes(splitter, transfer.to, 0, WIDEST_ACCESS);
    if (LLVMIsAConstantInt(size) && LLVMConstIntGetZExtValue(size) <= LONGEST_UNROLLED_COPY) {
        if (size != zero) build_short_transfer(splitter, transfer, LLVMConstIntGetZExtValue(size));
    } else if (starts_with(ir_callee_name(call), "llvm.memmove.")) {
        LLVMValueRef downward = LLVMBuildICmp(splitter->builder, LLVMIntUGT,
                                              generic_address(splitter, transfer.to.pointer),
                                              generic_address(splitter, transfer.from.pointer), "");
        build_loop(splitter, call, transfer, zero, size, 1, downward);
    } else {
        LLVMValueRef bulk = LLVMBuildAnd(
            splitter->builder, size, LLVMConstInt(LLVMTypeOf(size), -(uint64_t)stride, true), "");
        build_loop(splitter, call, transfer, zero, bulk, stride, NULL);
        if (stride > 1 && bulk != size) build_loop(splitter, call, transfer, bulk, size, 1, NULL);
    }
    ir_replace(call, NULL);
}

// Accesses with gaps -----------------------------------------------------------------------------

// The vectorizer fills gaps between neighbours and masks them off. A load of that kind stays one
// instruction if the chip has one as wide; the rest go back to their elements.
static void split_masked(const struct splitter *splitter, LLVMValueRef call,
                         const struct memory_site *site) {
    bool is_load = site->access == ACCESS_LOAD;
    LLVMValueRef value = is_load ? LLVMGetPoison(site->type) : LLVMGetOperand(call, 0);
    struct place place = {site->pointer, site->alignment, false};
    if (is_load && is_whole(splitter, place, site->type)) return;

    LLVMTypeRef element = LLVMGetElementType(site->type);
    for (unsigned index = 0; index < LLVMGetVectorSize(site->type); index++) {
        if (LLVMIsNull(LLVMGetAggregateElement(site->element_mask, index))) continue;
        struct place at =
            place_at(splitter, place, index * LLVMStoreSizeOfType(splitter->layout, element));
        LLVMValueRef position = number(splitter, index);
        if (is_load)
            value = LLVMBuildInsertElement(splitter->builder, value,
                                           build_load(splitter, at, element), position, "");
        else
            build_store(splitter, at,
                        LLVMBuildExtractElement(splitter->builder, value, position, ""));
    }
    ir_replace(call, is_load ? value : NULL);
}

static void split_instruction(const struct splitter *splitter, LLVMValueRef instruction) {
    ir_build_before(splitter->builder, instruction);
    if (LLVMIsAMemIntrinsic(instruction)) {
        expand_transfer(splitter, instruction);
        return;
    }
    struct memory_site site;
    if (!device_ir_site(instruction, splitter->vendor, &site) || site.is_atomic) return;
    struct place place = {site.pointer, site.alignment, site.is_volatile};
    if (site.element_mask) {
        split_masked(splitter, instruction, &site);
    } else if (is_whole(splitter, place, site.type)) {
        return;
    } else if (site.access == ACCESS_LOAD) {
        ir_replace(instruction, build_load(splitter, place, site.type));
    } else {
        build_store(splitter, place, LLVMGetOperand(instruction, 0));
        ir_replace(instruction, NULL);
    }
}

void split_accesses(LLVMModuleRef module, enum vendor vendor) {
    LLVMContextRef context = LLVMGetModuleContext(module);
    struct splitter splitter = {context, LLVMGetModuleDataLayout(module),
                                LLVMCreateBuilderInContext(context), vendor};
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;
         function = LLVMGetNextFunction(function)) {
        for (LLVMValueRef instruction = ir_next_instruction(function, NULL), next; instruction;
             instruction = next) {
            next = ir_next_instruction(function, instruction);
            split_instruction(&splitter, instruction);
        }
    }
    LLVMDisposeBuilder(splitter.builder);
}
