#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "emulator/engine/decode/decoder.h"
#include "emulator/engine/run/services.h"

void *decoder_allocate(struct decoder *decoder, size_t count, size_t size) {
    void *memory = arena_allocate(&decoder->arena, count + 1, size);
    decoder_require(decoder, memory);
    return memory;
}

// Operands -----------------------------------------------------------------------------------

operand new_register(struct decoder *decoder, bool wide) {
    decoder_require(decoder, decoder->register_count < MOST_AREA_BYTES);
    return make_operand(AREA_FRAME, ++decoder->register_count, wide);
}

operand new_lasting_register(struct decoder *decoder, bool wide) {
    operand it = new_register(decoder, wide);
    PUSH(decoder, &decoder->lasting, it);
    return it;
}

operand literal(struct decoder *decoder, uint64_t value, bool wide) {
    if (!wide) value = (uint32_t)value;
    operand it = (operand)(uintptr_t)map_get(&decoder->literals[wide], value);
    if (it) return it;
    size_t width = wide ? sizeof(uint64_t) : sizeof(uint32_t);
    it = make_operand(AREA_CONSTANT, decoder->constants.count, wide);
    decoder_require(decoder, decoder->constants.count < MOST_AREA_BYTES &&
                                 ARRAY_RESERVE(&decoder->constants, width * decoder->lanes) &&
                                 map_put(&decoder->literals[wide], value, (void *)(uintptr_t)it));
    for (uint32_t lane = 0; lane < decoder->lanes; lane++, decoder->constants.count += width)
        memcpy(decoder->constants.items + decoder->constants.count, &value, width);
    return it;
}

operand literal_like(struct decoder *decoder, uint64_t value, operand other) {
    return literal(decoder, value, is_wide(other));
}

bool is_literal(const struct decoder *decoder, operand it, uint64_t *value) {
    if (operand_area(it) != AREA_CONSTANT) return false;
    *value = 0;
    memcpy(value, decoder->constants.items + operand_offset(it), is_wide(it) ? 8 : 4);
    return true;
}

operand slot(const struct decoder *decoder, enum area area, size_t index) {
    return make_operand(area, slot_offset(decoder->lanes, index), false);
}

operand transfer(struct decoder *decoder, size_t position, bool wide) {
    decoder_require(decoder, slot_offset(decoder->lanes, 2 * position) < MOST_AREA_BYTES);
    if (position >= decoder->program->transfer_slots)
        decoder->program->transfer_slots = position + 1;
    return transfer_operand(decoder->lanes, position, wide);
}

// Instructions -------------------------------------------------------------------------------

void append(struct decoder *decoder, struct instruction instruction) {
    PUSH(decoder, &decoder->code, (struct draft){instruction, decoder->origin});
}

operand emit_result(struct decoder *decoder, bool wide, struct instruction instruction) {
    instruction.operands[0] = new_register(decoder, wide);
    instruction.written = 1;
    append(decoder, instruction);
    return instruction.operands[0];
}

// Whether the result and each source of a lanewise operation is wide.
static const bool widths[LANEWISE_COUNT][4] = {
#define ROW(name, result, a, b, c, ...)                                                            \
    {sizeof(result) == 8, sizeof(a) == 8, sizeof(b) == 8, sizeof(c) == 8},
    LANEWISE_OPERATIONS(ROW)
#undef ROW
};

static operand with_width(struct decoder *decoder, operand it, bool wide) {
    return !it || is_wide(it) == wide ? it
                                      : resize(decoder, it, wide ? 32 : 64, wide ? 64 : 32, false);
}

// A source of the wrong width is converted, so no instruction can read beyond a register, whatever
// the inline assembly says.
operand emit_with(struct decoder *decoder, enum opcode opcode, const operand sources[3],
                  uint32_t immediate) {
    if (opcode < TWIN_COUNT && is_wide(sources[0])) opcode++;
    struct instruction instruction = {.opcode = opcode, .immediate = immediate};
    for (size_t index = 1; index < 4; index++)
        instruction.operands[index] =
            with_width(decoder, sources[index - 1], widths[opcode][index]);
    return emit_result(decoder, widths[opcode][0], instruction);
}

operand emit_by(struct decoder *decoder, enum opcode opcode, operand source, uint64_t value) {
    bool zero_is_neutral = opcode == OP_ADD || opcode == OP_OR || opcode == OP_XOR ||
                           opcode == OP_SHIFT_LEFT || opcode == OP_SHIFT_RIGHT;
    if (!value && zero_is_neutral) return source;
    return EMIT(decoder, opcode, source, literal_like(decoder, value, source));
}

void emit_move(struct decoder *decoder, operand to, operand from) {
    from = with_width(decoder, from, is_wide(to));
    append(decoder, (struct instruction){
                        .opcode = OP_MOVE + is_wide(to), .operands = {to, from}, .written = 1});
}

operand emit_scalar(struct decoder *decoder, scalar_function *function, bool wide,
                    const operand sources[4], uint32_t immediate) {
    struct instruction instruction = {
        .opcode = OP_SCALAR, .scalar = function, .immediate = immediate};
    memcpy(instruction.operands + 1, sources, 4 * sizeof *sources);
    return emit_result(decoder, wide, instruction);
}

operand emit_service(struct decoder *decoder, service_function *service, const operand *arguments,
                     size_t count) {
    if (service == service_malloc || service == service_free)
        decoder->program->observes_other_blocks = true;
    for (size_t index = 0; index < count; index++)
        emit_move(decoder, transfer(decoder, index, true), arguments[index]);
    return emit_result(decoder, true,
                       (struct instruction){
                           .opcode = OP_SERVICE, .service = service, .immediate = (uint32_t)count});
}

operand emit_meeting(struct decoder *decoder, const char *name, uint32_t collective,
                     operand members, operand value, operand source_lane) {
    operand zero = literal(decoder, 0, false);
    bool gives_lanes = collective == COLLECTIVE_BALLOT || collective == COLLECTIVE_MATCH;
    return emit_result(
        decoder, gives_lanes ? decoder->lanes == 64 : is_wide(value),
        (struct instruction){
            .opcode = OP_COLLECTIVE,
            .operands = {0, members ? with_width(decoder, members, false) : zero, value,
                         source_lane ? with_width(decoder, source_lane, false) : zero},
            .immediate = collective,
            .name = name});
}

operand emit_collective(struct decoder *decoder, uint32_t collective, operand value,
                        operand source_lane) {
    return emit_meeting(decoder, "", collective, 0, value, source_lane);
}

operand emit_barrier(struct decoder *decoder, enum barrier_use use, operand number, operand threads,
                     operand vote) {
    operand zero = literal(decoder, 0, false);
    append(decoder, (struct instruction){
                        .opcode = OP_BARRIER,
                        .operands = {number ? number : zero, threads ? threads : zero, vote},
                        .immediate = use});
    if (use == BARRIER_GRID) decoder->program->observes_other_blocks = true;
    if (use != BARRIER_VOTE) return zero;
    return emit_result(decoder, false, (struct instruction){.opcode = OP_BARRIER_VOTES});
}

operand emit_block_vote(struct decoder *decoder, enum tally_kind kind, operand number,
                        operand threads, operand vote) {
    if (kind == TALLY_ALL) vote = emit_by(decoder, OP_XOR, vote, 1);
    operand count = emit_barrier(decoder, BARRIER_VOTE, number, threads, vote);
    return kind == TALLY_COUNT
               ? count
               : emit_by(decoder, kind == TALLY_ALL ? OP_EQUAL : OP_UNEQUAL, count, 0);
}

operand emit_clock(struct decoder *decoder, bool wide) {
    return emit_result(decoder, wide, (struct instruction){.opcode = OP_CLOCK});
}

// Labels -------------------------------------------------------------------------------------

label new_label(struct decoder *decoder) {
    PUSH(decoder, &decoder->placed, false);
    return (label)decoder->placed.count - 1;
}

// Lanes may be waiting at a label, and only a jump looks for them.
void place_label(struct decoder *decoder, label it) {
    enum opcode last =
        decoder->code.count ? decoder->code.items[decoder->code.count - 1].instruction.opcode : 0;
    if (last != OP_JUMP && last != OP_BRANCH && last != OP_REPEAT && last != OP_RETURN &&
        last != OP_EXIT)
        emit_jump(decoder, it);
    decoder->placed.items[it] = true;
    append(decoder, (struct instruction){.opcode = OP_LABEL, .targets = {it}});
}

void emit_jump(struct decoder *decoder, label target) {
    bool backward = decoder->placed.items[target];
    decoder->irregular |= backward;
    append(decoder,
           (struct instruction){.opcode = backward ? OP_REPEAT : OP_JUMP, .targets = {target}});
}

static void emit_branch(struct decoder *decoder, operand condition, label taken, label otherwise) {
    append(decoder, (struct instruction){.opcode = OP_BRANCH,
                                         .operands = {with_width(decoder, condition, false)},
                                         .targets = {taken, otherwise}});
}

label emit_guard(struct decoder *decoder, operand condition) {
    label inside = new_label(decoder), after = new_label(decoder);
    emit_branch(decoder, condition, inside, after);
    place_label(decoder, inside);
    return after;
}

// Faults -------------------------------------------------------------------------------------

void emit_fault(struct decoder *decoder, enum fault_kind kind, const char *message) {
    message = arena_string(&decoder->program->arena, message);
    decoder_require(decoder, message);
    append(decoder,
           (struct instruction){.opcode = OP_FAULT, .immediate = kind, .message = message});
}

operand unsupported(struct decoder *decoder, const char *format, ...) {
    char message[512] = "the emulator does not support ";
    size_t length = strlen(message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + length, sizeof message - length, format, arguments);
    va_end(arguments);
    emit_fault(decoder, FAULT_UNSUPPORTED, message);
    return literal(decoder, 0, false);
}

operand unsupported_instruction(struct decoder *decoder) {
    char *printed = LLVMPrintValueToString(decoder->origin), quoted[256];
    const char *start = strstr(printed, " = "), *notes = strstr(printed, ", !");
    start = start ? start + 3 : printed + strspn(printed, " ");
    snprintf(quoted, sizeof quoted, "%.*s", notes ? (int)(notes - start) : INT32_MAX, start);
    LLVMDisposeMessage(printed);
    return unsupported(decoder, "the instruction '%s'", quoted);
}
