// PTX's operations on memory, and those where threads work together. Every access takes effect at
// once, and those that synchronise keep their order (run/memory.c). So fences, cache hints and
// waits for asynchronous copies have nothing to do.
#include "emulator/engine/decode/ptx.h"
#include "emulator/engine/run/services.h"

#define PTX_LONG ((struct ptx_type){PTX_UNSIGNED, 64, 1, 0})

// Memory -------------------------------------------------------------------------------------

static unsigned take_space(struct statement *statement) {
    static const unsigned spaces[] = {ADDRESS_GENERIC,  ADDRESS_GLOBAL,  ADDRESS_SHARED,
                                      ADDRESS_SHARED,   ADDRESS_SHARED,  ADDRESS_PRIVATE,
                                      ADDRESS_CONSTANT, ADDRESS_CONSTANT};
    return spaces[1 + ptx_take_one(statement,
                                   "global shared shared::cta shared::cluster local const param")];
}

// Gives whether one of them asks that other threads' writes be seen.
static bool take_hints(struct statement *statement) {
    bool synchronises = false;
    while (ptx_take(statement, "volatile relaxed acquire release acq_rel mmio cv"))
        synchronises = true;
    while (ptx_take(statement, "weak cta cluster gpu sys ca cg cs lu wb wt nc noftz")) {
    }
    for (unsigned index = 0; index < statement->word_count; index++) {
        const char *word = statement->words[index];
        if (word && (starts_with(word, "L1::") || starts_with(word, "L2::")))
            statement->words[index] = NULL;
    }
    return synchronises;
}

static struct address address_at(struct statement *statement, unsigned index, unsigned space) {
    const struct ptx_operand *written = &statement->operands[index];
    statement->malformed |= !written->bracketed;
    return (struct address){
        .base = ptx_source(statement, index, address_window(space) ? PTX_WORD : PTX_LONG),
        .displacement = written->kind == PTX_REGISTER ? (int64_t)written->integer : 0,
        .space = space,
    };
}

static const struct ptx_operand *item_of(const struct ptx_operand *list, unsigned count,
                                         unsigned index) {
    static const struct ptx_operand missing = {.kind = PTX_NAME};
    if (list->kind != PTX_LIST) return count == 1 ? list : &missing;
    return list->count == count ? &list->items[index] : &missing;
}

static unsigned take_vector_length(struct statement *statement) {
    return 1u << (1 + ptx_take_one(statement, "v2 v4 v8"));
}

TRANSLATE(load_or_store) {
    struct decoder *decoder = statement->decoder;
    struct ptx_type type = statement->types[0];
    bool loads = detail == ACCESS_LOAD;
    unsigned count = take_vector_length(statement), bits = type.bits * type.count,
             bytes = count * bits / 8;
    struct address address = address_at(statement, loads, take_space(statement));
    address.synchronises = take_hints(statement);
    if (bits < 8 || bytes > WIDEST_ACCESS) {
        ptx_refuse(statement);
        return;
    }
    unsigned part_bytes = bytes < 4 ? bytes : bits == 64 ? 8 : 4;
    struct access_site site = {.access = (uint8_t)detail,
                               .bytes = (uint8_t)bytes,
                               .part_bytes = (uint8_t)part_bytes,
                               .is_request = address.space != ADDRESS_CONSTANT};
    const struct ptx_operand *data = &statement->operands[!loads];
    struct value items = new_value(decoder, count), parts = new_value(decoder, bytes / part_bytes);
    for (unsigned index = 0; !loads && index < count; index++)
        items.parts[index] = ptx_read(statement, item_of(data, count, index), type);
    if (!loads) parts = repack(decoder, items, bits, 8 * part_bytes, bytes / part_bytes);
    if (statement->malformed) return;
    emit_access(decoder, address, site, parts.parts);
    if (loads) items = repack(decoder, parts, 8 * part_bytes, bits, count);
    for (unsigned index = 0; loads && index < count; index++)
        ptx_write(statement, item_of(data, count, index), type, items.parts[index]);
}

static enum combination take_combination(struct statement *statement, struct ptx_type type) {
    static const enum combination combinations[][3] = {
        // unsigned, signed, float
        {COMBINE_ADD, COMBINE_ADD, COMBINE_FLOAT_ADD},
        {COMBINE_MINIMUM, COMBINE_MINIMUM_SIGNED, COMBINE_FLOAT_MINIMUM},
        {COMBINE_MAXIMUM, COMBINE_MAXIMUM_SIGNED, COMBINE_FLOAT_MAXIMUM},
    };
    static const enum combination on_bits[] = {COMBINE_AND,
                                               COMBINE_OR,
                                               COMBINE_XOR,
                                               COMBINE_EXCHANGE,
                                               COMBINE_COMPARE_EXCHANGE,
                                               COMBINE_INCREMENT,
                                               COMBINE_DECREMENT};
    int index = ptx_take_one(statement, "add min max");
    if (index >= 0) return combinations[index][type.kind ? type.kind - PTX_UNSIGNED : 0];
    index = ptx_take_one(statement, "and or xor exch cas inc dec");
    statement->malformed |= index < 0;
    return on_bits[index < 0 ? 0 : index];
}

// `detail` is whether there is a result. Of a vector, each element is atomic by itself.
TRANSLATE(atomic) {
    struct ptx_type type = statement->types[0];
    unsigned count = take_vector_length(statement), bytes = type.bits * type.count / 8u;
    struct address address = address_at(statement, (unsigned)detail, take_space(statement));
    take_hints(statement);
    struct access_site site = {.bytes = (uint8_t)bytes,
                               .combination = take_combination(statement, type),
                               .format = type.format};
    statement->malformed |= bytes < 2 || type.format > FORMAT_F64;
    bool compares = site.combination == COMBINE_COMPARE_EXCHANGE;
    for (unsigned index = 0; index < count && !statement->malformed; index++) {
        operand value = ptx_read(
            statement, item_of(&statement->operands[detail + 1 + compares], count, index), type);
        operand expected = compares ? ptx_source(statement, 2, type) : 0;
        operand old = emit_atomic(statement->decoder, address, site, value, expected,
                                  detail && LLVMGetFirstUse(statement->decoder->origin));
        if (detail) ptx_write(statement, item_of(&statement->operands[0], count, index), type, old);
        address.displacement += bytes;
    }
}

TRANSLATE(convert_address) {
    struct decoder *decoder = statement->decoder;
    unsigned space = take_space(statement);
    bool from_generic = ptx_take(statement, "to");
    operand pointer =
        ptx_source(statement, 1, from_generic || !address_window(space) ? PTX_LONG : PTX_WORD);
    pointer = from_generic ? cast_pointer(decoder, pointer, ADDRESS_GENERIC, space)
                           : cast_pointer(decoder, pointer, space, ADDRESS_GENERIC);
    ptx_result(statement, is_wide(pointer) ? PTX_LONG : PTX_WORD, pointer, 0);
}

TRANSLATE(test_space) {
    unsigned space = take_space(statement);
    ptx_result(statement, PTX_PREDICATE,
               is_in_space(statement->decoder, ptx_source(statement, 1, PTX_LONG), space), 0);
}

TRANSLATE(ignore) {
    statement->word_count = 0;
}

// Loads parts in some lanes, and leaves zeros in the others.
static void load_where(struct decoder *decoder, operand condition, struct address address,
                       struct access_site site, operand *parts) {
    operand loaded[4];
    for (unsigned part = 0; part < site.bytes / 4u; part++)
        parts[part] = EMIT(decoder, OP_MOVE, literal(decoder, 0, false));
    label after = emit_guard(decoder, condition);
    emit_access(decoder, address, site, loaded);
    for (unsigned part = 0; part < site.bytes / 4u; part++)
        emit_move(decoder, parts[part], loaded[part]);
    place_label(decoder, after);
}

// A fourth operand says how many bytes to read, or as a predicate, to read none. The rest are zero.
static void read_for_copy(struct statement *statement, struct access_site site, operand *parts) {
    struct decoder *decoder = statement->decoder;
    struct address from = address_at(statement, 1, ADDRESS_GLOBAL);
    const struct ptx_operand *limit = &statement->operands[3];
    unsigned limit_bits = limit->kind == PTX_REGISTER ? limit->target->bits : 32;
    if (statement->operand_count < 4 || limit_bits == 64) {
        emit_access(decoder, from, site, parts);
        return;
    }
    operand wanted = ptx_source(statement, 3, PTX_WORD);
    if (limit_bits == 1)
        wanted = emit_by(decoder, OP_MULTIPLY, emit_by(decoder, OP_XOR, wanted, 1), site.bytes);
    site.extent = 1;
    load_where(decoder, wanted, from, site, parts);
    for (unsigned part = 0; part < site.bytes / 4u; part++) {
        operand bytes =
            emit_by(decoder, OP_MAXIMUM_SIGNED, emit_by(decoder, OP_SUBTRACT, wanted, 4 * part), 0);
        operand above = EMIT(decoder, OP_SHIFT_LEFT, literal(decoder, 1, false),
                             emit_by(decoder, OP_SHIFT_LEFT, bytes, 3));
        parts[part] = EMIT(decoder, OP_AND, parts[part], emit_by(decoder, OP_SUBTRACT, above, 1));
    }
}

static operand update_barrier(struct statement *statement, struct address address, operand change) {
    struct access_site site = {.bytes = 8, .combination = COMBINE_ARRIVE};
    address.within_block = true;
    return emit_atomic(statement->decoder, address, site, change, 0, false);
}

// A bulk copy goes past the load and store units, so it makes no requests.
static void copy_pieces(struct decoder *decoder, struct address to, struct address from,
                        operand bytes) {
    enum { PIECE = 16 };
    label whole = emit_guard(decoder, emit_by(decoder, OP_AND, bytes, PIECE - 1));
    emit_fault(decoder, FAULT_MISALIGNED_ADDRESS,
               "the size of a bulk copy must be a multiple of 16 bytes");
    place_label(decoder, whole);

    operand done = EMIT(decoder, OP_MOVE, literal(decoder, 0, false)), parts[PIECE / 4];
    label again = new_label(decoder);
    place_label(decoder, again);
    label finished = emit_guard(decoder, EMIT(decoder, OP_LESS, done, bytes));
    from.base = EMIT(decoder, OP_ADD, from.base, done);
    to.base = EMIT(decoder, OP_ADD, to.base, done);
    struct access_site site = {.access = ACCESS_LOAD, .bytes = PIECE, .part_bytes = 4};
    emit_access(decoder, from, site, parts);
    site.access = ACCESS_STORE;
    emit_access(decoder, to, site, parts);
    emit_move(decoder, done, emit_by(decoder, OP_ADD, done, PIECE));
    emit_jump(decoder, again);
    place_label(decoder, finished);
}

static void copy_in_bulk(struct statement *statement) {
    struct decoder *decoder = statement->decoder;
    if (ptx_take(statement, "commit_group wait_group prefetch")) {
        statement->word_count = 0;
        return;
    }
    // One side is global and one shared. How the copy is awaited tells which is which.
    bool tells_barrier = ptx_take(statement, "mbarrier::complete_tx::bytes");
    if (!ptx_take(statement, "global") || take_space(statement) != ADDRESS_SHARED ||
        ptx_take(statement, "tensor") || !(tells_barrier || ptx_take(statement, "bulk_group"))) {
        ptx_refuse(statement);
        return;
    }
    take_hints(statement);
    struct address to = address_at(statement, 0, tells_barrier ? ADDRESS_SHARED : ADDRESS_GLOBAL);
    struct address from = address_at(statement, 1, tells_barrier ? ADDRESS_GLOBAL : ADDRESS_SHARED);
    copy_pieces(decoder, to, from, ptx_source(statement, 2, PTX_WORD));
    if (tells_barrier)
        update_barrier(
            statement, address_at(statement, 3, ADDRESS_SHARED),
            emit_by(decoder, OP_MULTIPLY, ptx_source(statement, 2, PTX_LONG), ARRIVAL_BYTES));
}

TRANSLATE(copy_asynchronously) {
    struct decoder *decoder = statement->decoder;
    statement->malformed |= !ptx_take(statement, "async");
    if (ptx_take(statement, "bulk")) {
        copy_in_bulk(statement);
        return;
    }
    if (ptx_take(statement, "commit_group wait_group wait_all")) return;
    if (ptx_take(statement, "mbarrier") && ptx_take(statement, "arrive")) {
        struct address address = address_at(statement, 0, take_space(statement));
        if (ptx_take(statement, "noinc"))
            update_barrier(statement, address, literal(decoder, 1, true));
        return;
    }
    uint64_t bytes;
    if (!ptx_take(statement, "ca cg") || take_space(statement) != ADDRESS_GLOBAL ||
        take_space(statement) != ADDRESS_SHARED ||
        !is_literal(decoder, ptx_source(statement, 2, PTX_WORD), &bytes) ||
        (bytes != 4 && bytes != 8 && bytes != 16)) {
        ptx_refuse(statement);
        return;
    }
    take_hints(statement);
    struct access_site site = {.access = ACCESS_LOAD,
                               .operation = OPERATION_ASYNC_COPY,
                               .bytes = (uint8_t)bytes,
                               .part_bytes = 4,
                               .is_request = true};
    operand parts[4];
    read_for_copy(statement, site, parts);
    site.access = ACCESS_STORE;
    emit_access(decoder, address_at(statement, 0, ADDRESS_SHARED), site, parts);
}

// The 16 bits in one column of the row that a lane has loaded.
static operand matrix_element(struct decoder *decoder, const operand *row, operand lane,
                              operand column, bool takes_pair) {
    operand word = 0, which = emit_by(decoder, OP_SHIFT_RIGHT, column, 1);
    for (unsigned part = 0; part < 4; part++) {
        operand candidate = emit_collective(decoder, COLLECTIVE_GATHER, row[part], lane);
        word = part ? EMIT(decoder, OP_SELECT, candidate, word,
                           emit_by(decoder, OP_EQUAL, which, part))
                    : candidate;
    }
    if (takes_pair) return word;
    operand shift = emit_by(decoder, OP_SHIFT_LEFT, wrap(decoder, column, 1), 4);
    return wrap(decoder, EMIT(decoder, OP_SHIFT_RIGHT, word, shift), 16);
}

// Eight lanes name the rows of each matrix. Lane 4r + c gets columns 2c and 2c + 1 of row r.
TRANSLATE(load_matrices) {
    struct decoder *decoder = statement->decoder;
    int size = ptx_take_one(statement, "x1 x2 x4");
    bool transposes = ptx_take(statement, "trans");
    if (size < 0 || !ptx_take(statement, "m8n8") || !ptx_take(statement, "sync") ||
        !ptx_take(statement, "aligned")) {
        ptx_refuse(statement);
        return;
    }
    operand lane = slot(decoder, AREA_THREAD, SLOT_LANE), row[4];
    emit_meeting(decoder, "ldmatrix.sync", COLLECTIVE_BALLOT, literal(decoder, UINT32_MAX, false),
                 lane, 0);
    struct access_site site = {.access = ACCESS_LOAD,
                               .operation = OPERATION_MATRIX,
                               .bytes = 16,
                               .part_bytes = 4,
                               .is_request = true};
    load_where(decoder, emit_by(decoder, OP_LESS, lane, 8u << size),
               address_at(statement, 1, take_space(statement)), site, row);
    operand quad = emit_by(decoder, OP_SHIFT_RIGHT, lane, 2),
            pair = emit_by(decoder, OP_SHIFT_LEFT, wrap(decoder, lane, 2), 1);
    for (unsigned matrix = 0; matrix < 1u << size; matrix++) {
        operand source = emit_by(decoder, OP_ADD, transposes ? pair : quad, 8 * matrix);
        operand result =
            matrix_element(decoder, row, source, transposes ? quad : pair, !transposes);
        if (transposes) {
            operand upper =
                matrix_element(decoder, row, emit_by(decoder, OP_ADD, source, 1), quad, false);
            result = EMIT(decoder, OP_OR, result, emit_by(decoder, OP_SHIFT_LEFT, upper, 16));
        }
        ptx_write(statement, item_of(&statement->operands[0], 1u << size, matrix), PTX_WORD,
                  result);
    }
}

// Threads together ---------------------------------------------------------------------------

// A barrier in memory is laid out as COMBINE_ARRIVE says, and an arrival's token is its old value.
TRANSLATE(memory_barrier) {
    enum { INITIALISE, INVALIDATE, EXPECT, COMPLETE, ARRIVE, ARRIVE_AND_DROP, TEST, TRY };
    struct decoder *decoder = statement->decoder;
    bool expects = ptx_take(statement, "expect_tx");
    int what = ptx_take_one(
        statement, "init inval expect_tx complete_tx arrive arrive_drop test_wait try_wait");
    if (expects && what < 0) what = EXPECT;
    struct address address = address_at(statement, what >= ARRIVE, take_space(statement));
    take_hints(statement);
    ptx_take(statement, "noComplete");
    address.synchronises = address.within_block = true;
    struct access_site site = {.access = what == INITIALISE ? ACCESS_STORE : ACCESS_LOAD,
                               .bytes = 8};
    operand state;
    if (what == INITIALISE) {
        state =
            emit_by(decoder, OP_MULTIPLY, ptx_source(statement, 1, PTX_LONG), ARRIVAL_DROPS + 1);
        emit_access(decoder, address, site, &state);
    } else if (what == EXPECT || what == COMPLETE) {
        update_barrier(statement, address,
                       emit_by(decoder, OP_MULTIPLY, ptx_source(statement, 1, PTX_LONG),
                               expects ? -ARRIVAL_BYTES : ARRIVAL_BYTES));
    } else if (what == ARRIVE || what == ARRIVE_AND_DROP) {
        if (expects)
            update_barrier(
                statement, address,
                emit_by(decoder, OP_MULTIPLY, ptx_source(statement, 2, PTX_LONG), -ARRIVAL_BYTES));
        operand count = statement->operand_count > 2 && !expects
                            ? ptx_source(statement, 2, PTX_LONG)
                            : literal(decoder, 1, true);
        if (what == ARRIVE_AND_DROP)
            count = emit_by(decoder, OP_MULTIPLY, count, ARRIVAL_DROPS + 1);
        ptx_result(statement, PTX_LONG, update_barrier(statement, address, count), 0);
    } else if (what >= TEST) {
        operand phase = ptx_source(statement, 2, PTX_LONG);
        phase = ptx_take(statement, "parity") ? wrap(decoder, phase, 1)
                                              : emit_by(decoder, OP_SHIFT_RIGHT, phase, 63);
        emit_access(decoder, address, site, &state);
        ptx_result(statement, PTX_PREDICATE,
                   EMIT(decoder, OP_UNEQUAL, emit_by(decoder, OP_SHIFT_RIGHT, state, 63), phase),
                   0);
    }
    statement->malformed |= what < 0;
}

// The last operand of a statement that has .sync; else whichever lanes are active.
static operand members_of(struct statement *statement) {
    return ptx_take(statement, "sync")
               ? ptx_source(statement, statement->operand_count - 1, PTX_WORD)
               : 0;
}

static operand ballot(struct decoder *decoder, const char *name, operand members, operand vote) {
    return emit_meeting(decoder, name, COLLECTIVE_BALLOT, members,
                        vote ? vote : literal(decoder, 1, false), 0);
}

TRANSLATE(shuffle) {
    static const enum opcode opcodes[] = {OP_SHUFFLE_UP_LANE, OP_SHUFFLE_DOWN_LANE,
                                          OP_SHUFFLE_XOR_LANE, OP_SHUFFLE_INDEX_LANE};
    static const char *const names[] = {"shfl.sync.up", "shfl.sync.down", "shfl.sync.bfly",
                                        "shfl.sync.idx"};
    struct decoder *decoder = statement->decoder;
    int mode = ptx_take_one(statement, "up down bfly idx");
    statement->malformed |= mode < 0;
    if (mode < 0) return;
    operand source = EMIT(decoder, opcodes[mode], ptx_source(statement, 2, PTX_WORD),
                          ptx_source(statement, 3, PTX_WORD));
    operand value = emit_meeting(decoder, names[mode], COLLECTIVE_GATHER, members_of(statement),
                                 ptx_source(statement, 1, PTX_WORD), source);
    ptx_result(statement, PTX_WORD, value, emit_by(decoder, OP_LESS, source, SHUFFLE_OUT_OF_RANGE));
}

TRANSLATE(vote) {
    enum { BALLOT, ANY, ALL, UNIFORM };
    static const char *const names[] = {"vote.sync.ballot", "vote.sync.any", "vote.sync.all",
                                        "vote.sync.uni"};
    struct decoder *decoder = statement->decoder;
    int mode = ptx_take_one(statement, "ballot any all uni");
    statement->malformed |= mode < 0;
    if (mode < 0) return;
    operand members = members_of(statement), yes = ptx_source(statement, 1, PTX_PREDICATE);
    operand result =
        ballot(decoder, names[mode], members, mode == ALL ? emit_by(decoder, OP_XOR, yes, 1) : yes);
    if (mode == UNIFORM)
        result = EMIT(decoder, OP_MINIMUM, result,
                      ballot(decoder, names[mode], members, emit_by(decoder, OP_XOR, yes, 1)));
    if (mode > BALLOT) result = emit_by(decoder, mode == ANY ? OP_UNEQUAL : OP_EQUAL, result, 0);
    ptx_result(statement, PTX_WORD, result, 0);
}

TRANSLATE(match) {
    struct decoder *decoder = statement->decoder;
    operand members = members_of(statement), agree = 0;
    bool all = ptx_take_one(statement, "any all") == 1;
    const char *name = all ? "match.all.sync" : "match.any.sync";
    operand alike = emit_meeting(decoder, name, COLLECTIVE_MATCH, members,
                                 ptx_source(statement, 1, statement->types[0]), 0);
    if (all) {
        agree = EMIT(decoder, OP_EQUAL, alike, ballot(decoder, name, members, 0));
        alike = EMIT(decoder, OP_MULTIPLY, alike, agree);
    }
    ptx_result(statement, PTX_WORD, alike, agree);
}

TRANSLATE(reduce) {
    enum combination combination = take_combination(statement, statement->types[0]);
    statement->malformed |= statement->types[0].kind == PTX_FLOAT;
    operand members = members_of(statement), value = ptx_source(statement, 1, PTX_WORD);
    ptx_result(statement, PTX_WORD,
               emit_meeting(statement->decoder, "redux.sync", COLLECTIVE_REDUCE + combination,
                            members, value, 0),
               0);
}

TRANSLATE(active_mask) {
    ptx_result(statement, PTX_WORD, ballot(statement->decoder, "activemask", 0, 0), 0);
}

TRANSLATE(elect) {
    struct decoder *decoder = statement->decoder;
    operand lane = slot(decoder, AREA_THREAD, SLOT_LANE);
    operand leader = emit_meeting(decoder, "elect.sync", COLLECTIVE_REDUCE + COMBINE_MINIMUM,
                                  members_of(statement), lane, 0);
    ptx_result(statement, PTX_WORD, leader, EMIT(decoder, OP_EQUAL, leader, lane));
}

TRANSLATE(barrier) {
    enum { SYNC, ARRIVE, REDUCE };
    struct decoder *decoder = statement->decoder;
    if (ptx_take(statement, "warp")) {
        ballot(decoder, "bar.warp.sync", members_of(statement), 0);
        return;
    }
    while (ptx_take(statement, "cta aligned")) {
    }
    int use = ptx_take_one(statement, "sync arrive red");
    unsigned votes = use == REDUCE;
    operand number = ptx_source(statement, votes, PTX_WORD);
    operand threads =
        statement->operand_count > 1 + 2 * votes ? ptx_source(statement, votes + 1, PTX_WORD) : 0;
    statement->malformed |= use < 0;
    if (statement->malformed) return;
    if (!votes) {
        emit_barrier(decoder, use == ARRIVE ? BARRIER_ARRIVE : BARRIER_WAIT, number, threads, 0);
        return;
    }
    int tally = ptx_take_one(statement, "popc and or");
    operand yes = ptx_source(statement, statement->operand_count - 1, PTX_PREDICATE);
    ptx_result(statement, PTX_WORD,
               emit_block_vote(decoder, tally < 0 ? TALLY_COUNT : (enum tally_kind)tally, number,
                               threads, yes),
               0);
}

TRANSLATE(leave) {
    if (detail)
        emit_service(statement->decoder, service_trap, NULL, 0);
    else
        append(statement->decoder, (struct instruction){.opcode = OP_EXIT});
}

const struct ptx_instruction ptx_instructions_with_effects[] = {
    {"ld", NULL, load_or_store, ACCESS_LOAD},
    {"ldu", NULL, load_or_store, ACCESS_LOAD},
    {"st", NULL, load_or_store, ACCESS_STORE},
    {"atom", NULL, atomic, true},
    {"red", NULL, atomic, false},
    {"cvta", NULL, convert_address, 0},
    {"isspacep", NULL, test_space, 0},
    {"cp", NULL, copy_asynchronously, 0},
    {"ldmatrix", NULL, load_matrices, 0},
    {"mbarrier", NULL, memory_barrier, 0},
    {"shfl", NULL, shuffle, 0},
    {"vote", NULL, vote, 0},
    {"match", NULL, match, 0},
    {"redux", NULL, reduce, 0},
    {"activemask", NULL, active_mask, 0},
    {"elect", NULL, elect, 0},
    {"bar", NULL, barrier, 0},
    {"barrier", NULL, barrier, 0},
    {"exit", NULL, leave, false},
    {"trap", NULL, leave, true},
    {"brkpt", NULL, leave, true},
    {"membar", NULL, ignore, 0},
    {"fence", NULL, ignore, 0},
    {"nanosleep", NULL, ignore, 0},
    {"prefetch", NULL, ignore, 0},
    {"prefetchu", NULL, ignore, 0},
    {"applypriority", NULL, ignore, 0},
    {"createpolicy", NULL, ignore, 0},
    {"discard", NULL, ignore, 0},
    {"griddepcontrol", NULL, ignore, 0},
    {"setmaxnreg", NULL, ignore, 0},
    {"pmevent", NULL, ignore, 0},
    {0},
};
