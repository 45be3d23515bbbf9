// libdw turns the unwind tables into expressions, and this file evaluates them. libdw's own walker
// works out a frame's rules anew at every step, and wants a fixed set of libraries for each
// process.
#include "collect/cpu/unwind.h"

#include <dwarf.h>
#include <string.h>

#include "run/samples.h"

enum { MOST_OPERANDS = 16 };

struct walk {
    const struct snapshot *snapshot;
    uint64_t registers[REGISTER_COUNT];
    uint64_t frame_address; // DWARF's CFA
    bool ran_off_the_copy;
};

struct operands {
    uint64_t values[MOST_OPERANDS];
    size_t count;
};

static bool load(struct walk *walk, uint64_t address, uint64_t *value) {
    const struct snapshot *snapshot = walk->snapshot;
    uint64_t bottom = snapshot->registers[REGISTER_STACK];
    if (address < bottom) return false;
    if (snapshot->size < sizeof *value || address - bottom > snapshot->size - sizeof *value) {
        walk->ran_off_the_copy = true;
        return false;
    }
    memcpy(value, snapshot->stack + (address - bottom), sizeof *value);
    return true;
}

static bool push(struct operands *operands, uint64_t value) {
    if (operands->count == MOST_OPERANDS) return false;
    operands->values[operands->count++] = value;
    return true;
}

static bool combine(uint8_t operation, uint64_t *left, uint64_t right) {
    switch (operation) {
    case DW_OP_plus: *left += right; return true;
    case DW_OP_minus: *left -= right; return true;
    case DW_OP_mul: *left *= right; return true;
    case DW_OP_and: *left &= right; return true;
    case DW_OP_or: *left |= right; return true;
    case DW_OP_shl: *left <<= right & 63; return true;
    case DW_OP_shr: *left >>= right & 63; return true;
    case DW_OP_ge: *left = (int64_t)*left >= (int64_t)right; return true;
    case DW_OP_lt: *left = (int64_t)*left < (int64_t)right; return true;
    default: return false;
    }
}

static bool push_register(const struct walk *walk, struct operands *operands, uint64_t number,
                          uint64_t offset) {
    return number < REGISTER_COUNT && push(operands, walk->registers[number] + offset);
}

// What compilers, linkers (for the PLT) and C libraries (for signal frames) put in their tables.
static bool apply(struct walk *walk, struct operands *operands, const Dwarf_Op *step) {
    uint8_t atom = step->atom;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) return push(operands, atom - DW_OP_lit0);
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts) return push(operands, step->number);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return push_register(walk, operands, atom - DW_OP_breg0, step->number);
    if (atom == DW_OP_bregx) return push_register(walk, operands, step->number, step->number2);
    if (atom == DW_OP_regx) return push_register(walk, operands, step->number, 0);
    if (atom == DW_OP_call_frame_cfa) return push(operands, walk->frame_address);
    if (!operands->count) return false;
    uint64_t *top = &operands->values[operands->count - 1];
    switch (atom) {
    case DW_OP_stack_value: return true;
    case DW_OP_plus_uconst: *top += step->number; return true;
    case DW_OP_deref: return load(walk, *top, top);
    case DW_OP_dup: return push(operands, *top);
    case DW_OP_drop: operands->count--; return true;
    default: return --operands->count && combine(atom, top - 1, *top);
    }
}

static bool evaluate(struct walk *walk, const Dwarf_Op *steps, size_t count, uint64_t *value) {
    struct operands operands;
    operands.count = 0;
    for (size_t at = 0; at < count; at++)
        if (!apply(walk, &operands, &steps[at])) return false;
    if (operands.count) *value = operands.values[operands.count - 1];
    return operands.count;
}

enum recovery { RECOVERED, UNCHANGED, UNDEFINED, UNREADABLE };

static enum recovery recover(struct walk *walk, Dwarf_Frame *rules, int number, uint64_t *value) {
    Dwarf_Op room[3], *steps;
    size_t count;
    uint64_t result;
    if (dwarf_frame_register(rules, number, room, &steps, &count) != 0) return UNREADABLE;
    if (!count) return steps ? UNDEFINED : UNCHANGED;
    if (!evaluate(walk, steps, count, &result)) return UNREADABLE;
    uint8_t last = steps[count - 1].atom;
    if (last != DW_OP_stack_value && last != DW_OP_regx && !load(walk, result, &result))
        return UNREADABLE;
    *value = result;
    return RECOVERED;
}

enum step { STEP_TO_CALLER, STEP_TO_INTERRUPTED, STEP_AT_END, STEP_FAILED };

static enum step step_by_rules(struct walk *walk, Dwarf_Frame *rules) {
    bool is_signal;
    Dwarf_Op *steps;
    size_t count;
    int link = dwarf_frame_info(rules, NULL, NULL, &is_signal);
    if (link < 0 || link >= REGISTER_COUNT || dwarf_frame_cfa(rules, &steps, &count) != 0 ||
        !evaluate(walk, steps, count, &walk->frame_address))
        return STEP_FAILED;

    // A register that cannot be recovered keeps its value. That is right in an epilogue, where the
    // rules still name a slot that has been popped.
    uint64_t caller[REGISTER_COUNT];
    memcpy(caller, walk->registers, sizeof caller);
    caller[REGISTER_STACK] = walk->frame_address;
    for (int number = 0; number < REGISTER_COUNT; number++) {
        enum recovery recovery = recover(walk, rules, number, &caller[number]);
        if (number == link && recovery == UNDEFINED) return STEP_AT_END;
        if (number == link && recovery == UNREADABLE) return STEP_FAILED;
    }
    caller[REGISTER_PROGRAM] = caller[link] & CODE_ADDRESS_MASK;
    if (!caller[REGISTER_PROGRAM]) return STEP_AT_END;
    if (caller[REGISTER_STACK] == walk->registers[REGISTER_STACK] &&
        caller[REGISTER_PROGRAM] == walk->registers[REGISTER_PROGRAM])
        return STEP_FAILED;
    memcpy(walk->registers, caller, sizeof caller);
    return is_signal ? STEP_TO_INTERRUPTED : STEP_TO_CALLER;
}

static enum step step_by_frame_pointer(struct walk *walk) {
    uint64_t *registers = walk->registers, frame = registers[REGISTER_FRAME];
    bool loaded = frame >= registers[REGISTER_STACK] && frame % sizeof frame == 0 &&
                  load(walk, frame, &registers[REGISTER_FRAME]) &&
                  load(walk, frame + sizeof frame, &registers[REGISTER_PROGRAM]);
    walk->ran_off_the_copy = false; // the register may have held anything
    registers[REGISTER_PROGRAM] &= CODE_ADDRESS_MASK;
    registers[REGISTER_STACK] = frame + 2 * sizeof frame;
    return loaded ? STEP_TO_CALLER : STEP_FAILED;
}

static Dwarf_Frame *rules_at(struct unwinder *unwinder, struct code_address code) {
    if (!code.object) return NULL;
    uint64_t serial = code.object->serial,
             mixed = (code.address + (serial << 40)) * 0x9e3779b97f4a7c15u;
    struct cached_rules *slot = &unwinder->cache[mixed >> (64 - CACHED_RULES_BITS)];
    if (slot->serial != serial || slot->address != code.address) {
        free(slot->rules);
        *slot = (struct cached_rules){serial, code.address,
                                      object_unwind_rules(code.object, code.address)};
    }
    return slot->rules;
}

struct code_address code_address_of(const struct process *process, uint64_t address) {
    const struct mapping *mapping = process_find(process, address);
    return mapping ? (struct code_address){mapping->object, address - mapping->bias}
                   : (struct code_address){0};
}

void unwind(struct unwinder *unwinder, const struct process *process,
            const struct snapshot *snapshot, struct call_stack *stack) {
    struct walk walk = {.snapshot = snapshot};
    memcpy(walk.registers, snapshot->registers, sizeof walk.registers);
    struct code_address code = code_address_of(process, walk.registers[REGISTER_PROGRAM]);
    stack->gap = NULL;
    for (;;) {
        stack->frames[stack->count++] = code;
        Dwarf_Frame *rules = rules_at(unwinder, code);
        // The dynamic loader's first instructions have no rules, and no caller.
        if (!rules && code.object && object_is_entry(code.object, code.address)) return;
        walk.ran_off_the_copy = false;
        enum step step = rules ? step_by_rules(&walk, rules) : step_by_frame_pointer(&walk);
        if (step == STEP_AT_END) return;
        if (!rules) stack->gap = GAP_GUESSED;
        code =
            code_address_of(process, walk.registers[REGISTER_PROGRAM] - (step == STEP_TO_CALLER));
        if (step == STEP_FAILED || !code.object || stack->count == MOST_FRAMES) break;
    }
    bool is_too_deep = walk.ran_off_the_copy || stack->count == MOST_FRAMES;
    stack->gap = is_too_deep && !stack->gap ? GAP_TOO_DEEP : GAP_NO_TABLE;
}

void unwinder_free(struct unwinder *unwinder) {
    for (size_t at = 0; at < COUNT_OF(unwinder->cache); at++) free(unwinder->cache[at].rules);
}
