// LLVM inlines a static function that is tiny or has one caller, and few others. Either choice is
// often wrong by a few bytes: a long function has long jumps, and a call hides what is constant.
#include "learn/phases/callees.h"

#include <ctype.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/Core.h>
#include <string.h>

// In unoptimised instructions.
enum { TINY = 25, MOST_COPIED = 400 };

static bool has_attribute(LLVMValueRef function, const char *name) {
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    return LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, kind) != NULL;
}

// Equal attributes are one object.
static LLVMAttributeRef target_features(LLVMValueRef function) {
    static const char key[] = "target-features";
    return LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, key, sizeof key - 1);
}

// Other names cannot be written in an option, or not safely in a shell.
static bool is_plain_name(const char *name) {
    const char *at = name;
    while (isalnum((unsigned char)*at) || *at == '_') at++;
    return at != name && !*at;
}

// 0 if the source has settled the matter, or if a caller is compiled for another processor.
static size_t count_free_calls(LLVMValueRef function) {
    if (LLVMGetLinkage(function) != LLVMInternalLinkage || has_attribute(function, "noinline") ||
        has_attribute(function, "alwaysinline"))
        return 0;
    size_t calls = 0;
    for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef call = LLVMGetUser(use);
        if (!LLVMIsACallInst(call) && !LLVMIsAInvokeInst(call)) continue;
        if (LLVMGetCalledValue(call) != function) continue;
        LLVMValueRef caller = LLVMGetBasicBlockParent(LLVMGetInstructionParent(call));
        if (caller == function || has_attribute(caller, "optnone") ||
            target_features(caller) != target_features(function))
            return 0;
        calls++;
    }
    return calls;
}

static size_t count_instructions(LLVMValueRef function) {
    size_t count = 0;
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
            count++;
    return count;
}

// The attribute that says the opposite of what LLVM is likely to do; NULL if that is hopeless.
static const char *contrary_attribute(LLVMValueRef function) {
    size_t calls = count_free_calls(function), size = calls ? count_instructions(function) : 0;
    if (!calls) return NULL;
    if (calls == 1 || size <= TINY) return "noinline";
    return size * (calls - 1) <= MOST_COPIED ? "alwaysinline" : NULL;
}

static bool add_actions(LLVMModuleRef module, struct arena *arena, struct action *items,
                        size_t *count) {
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function && *count < MOST_ACTIONS;
         function = LLVMGetNextFunction(function)) {
        const char *name = LLVMGetValueName2(function, &(size_t){0});
        const char *attribute = is_plain_name(name) ? contrary_attribute(function) : NULL;
        if (!attribute) continue;
        struct action *action = &items[(*count)++];
        *action = (struct action){
            .name = arena_format(arena, "%s:%s", attribute, name),
            .goals = 1 << GOAL_SIZE,
            .families = 1 << FAMILY_X86 | 1 << FAMILY_AARCH64 | 1 << FAMILY_ARM,
            .options = arena_format(arena, FORCE_ATTRIBUTE "%s:%s", name, attribute),
            .moves_code = true,
        };
        if (!action->name || !action->options) return false;
    }
    return true;
}

bool callees_extend_table(const struct text *source, struct arena *arena,
                          struct action_table *table) {
    struct action *items = ARENA_NEW(arena, struct action, MOST_ACTIONS);
    if (!items) return false;
    table->items = memcpy(items, table->items, table->count * sizeof *items);
    LLVMContextRef context = LLVMContextCreate();
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRange(source->bytes, source->length, "", false);
    LLVMModuleRef module;
    bool extended = !LLVMParseBitcodeInContext2(context, buffer, &module) &&
                    add_actions(module, arena, items, &table->count);
    LLVMDisposeMemoryBuffer(buffer);
    LLVMContextDispose(context);
    return extended;
}
