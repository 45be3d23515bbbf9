// The fast path of loads, stores and atomic operations, as memory.h describes it. This is part of
// vector_steps.c.
#ifndef KERNHONE_EMULATOR_ENGINE_RUN_VECTOR_MEMORY_H
#define KERNHONE_EMULATOR_ENGINE_RUN_VECTOR_MEMORY_H

#include <string.h>

#include "emulator/engine/run/vector_lanes.h"

#define UNLIKELY(condition) __builtin_expect(!!(condition), false)
#define OUT_OF_LINE static __attribute__((noinline))

// A site whose shapes never repeat would push all others out of the table, so after this many
// misses it keeps to one spare entry, and only now and then tries the table again.
enum { PATIENCE = 16 };

LANE_FUNCTION void describe_shape(struct shape *shape, const s32 *distances, u64 mask,
                                  const struct site_state *state) {
    s32 lowest = 0, highest = 0, bytes = state->bytes;
    u32 any_bits = 0, out_of_step = 0;
    ALL_LANES (lane) {
        s32 distance = shape->distances[lane] = distances[lane];
        lowest = distance < lowest ? distance : lowest;
        highest = distance > highest ? distance : highest;
        any_bits |= (u32)distance;
        out_of_step |= (u32)(distance ^ (s32)lane * bytes);
    }
    shape->mask = mask;
    shape->kind = state->kind;
    shape->lowest = lowest;
    shape->highest = highest;
    shape->any_bits = any_bits;
    shape->form = !any_bits ? FORM_UNIFORM : out_of_step ? FORM_SCATTERED : FORM_CONSECUTIVE;
    shape->may_have_chunks = shape->form == FORM_SCATTERED && bytes == 4 && any_bits % 4 == 0;
    EACH_LANE (group, shape->known_costs)
        memset(shape->costs + group * COSTS_IN_A_GROUP, 0, COSTS_IN_A_GROUP * sizeof *shape->costs);
    shape->known_costs = 0;
}

#ifdef CHUNK
// Rows of a two-dimensional block, and lanes with gaps between them, can still move as vectors.
LANE_FUNCTION void describe_chunks(struct shape *shape) {
    shape->may_have_chunks = false;
    bool in_rows = true;
    for (u32 chunk = 0; chunk < LANES / CHUNK; chunk++) {
        const s32 *distances = shape->distances + chunk * CHUNK;
        u64 lanes = shape->mask >> chunk * CHUNK & ((1u << CHUNK) - 1);
        s64 lowest = lanes ? distances[first_lane(lanes)] : 0;
        s64 row = lanes ? lowest - 4 * (s64)first_lane(lanes) : 0;
        bool is_row = row >= INT32_MIN;
        EACH_LANE (lane, lanes) {
            is_row &= distances[lane] == row + 4 * (s64)lane;
            if (distances[lane] < lowest) lowest = distances[lane];
        }
        s64 start = is_row ? row : lowest;
        u32 words = 0;
        EACH_LANE (lane, lanes) {
            if (distances[lane] - start >= 4 * CHUNK) return;
            words |= 1u << (distances[lane] - start) / 4;
        }
        shape->chunk_starts[chunk] = (s32)start;
        shape->chunk_words[chunk] = (uint16_t)words;
        in_rows &= is_row;
    }
    shape->form = in_rows ? FORM_ROWS : FORM_NEAR;
}
#endif

// False if the lanes lie too far apart to have a shape.
OUT_OF_LINE bool find_shape(struct warp *warp, struct site_state *state, operand address) {
    _Alignas(REGISTER_ALIGNMENT) s32 all[LANES], distances[LANES] = {0};
    u64 mask = warp->mask;
    if (is_wide(address)) {
        const u64 *addresses = register_at(warp, address);
        u64 first = addresses[first_lane(mask)];
        ALL_LANES (lane) all[lane] = (s32)(addresses[lane] - first);
        if (wide_strays(addresses, first, all) & mask) return false;
    } else {
        const u32 *addresses = register_at(warp, address);
        u32 first = addresses[first_lane(mask)];
        ALL_LANES (lane) all[lane] = (s32)(addresses[lane] - first);
    }
    blend_narrow((u32 *)distances, (u32 *)all, mask);

    struct shape *shapes = warp->worker->shapes;
    if (state->misses >= PATIENCE) {
        state->misses++; // and so comes round to 0
        describe_shape(state->shape = &shapes[SHAPE_COUNT], distances, mask, state);
        return true;
    }
    u32 sum = 0;
    ALL_LANES (lane) sum += (u32)distances[lane] * ((lane * 0x9e3779b1u) ^ 0x85ebca6bu);
    u64 hash = ((u64)state->kind << 32 ^ sum) * 0x9e3779b97f4a7c15u + mask * 0xc2b2ae3d27d4eb4fu;
    struct shape *shape = state->shape =
        &shapes[(hash ^ hash >> 27) * 0x9e3779b97f4a7c15u >> (64 - SHAPE_BITS)];

    bool known = shape->mask == mask && shape->kind == state->kind &&
                 !(narrow_strays((u32 *)distances, 0, shape->distances) & mask);
    // A shape that is new to the table may yet be common; one that pushes another out is suspect.
    state->misses = known ? 0 : state->misses + (shape->mask != 0);
    if (!known) describe_shape(shape, distances, mask, state);
#ifdef CHUNK
    if (shape->may_have_chunks && state->misses <= 1) describe_chunks(shape);
#endif
    return true;
}

LANE_FUNCTION bool fits(const struct site_state *state, const struct shape *shape, u64 first) {
    u64 offset = first - state->start;
    return (offset + (u64)shape->lowest < state->room) &
           (offset + (u64)shape->highest < state->room) &
           !((first | shape->any_bits) & (state->alignment - 1u));
}

LANE_FUNCTION void add_request(struct tally *tally, struct short_cost cost) {
    tally->requests++;
    tally->transactions += cost.transactions;
    tally->ideal += cost.ideal;
}

// Gives the first lane's generic address, and whether the lanes have the site's last shape.
LANE_FUNCTION bool repeats_shape(const struct warp *warp, const struct instruction *instruction,
                                 const struct site_state *state, u64 *first) {
    const struct shape *shape = state->shape;
    operand address = instruction->operands[0];
    u64 mask = warp->mask, strays;
    if (is_wide(address)) {
        const u64 *addresses = register_at(warp, address);
        *first = addresses[first_lane(mask)] + (u64)instruction->displacement;
        strays = wide_strays(addresses, addresses[first_lane(mask)], shape->distances);
    } else {
        const u32 *addresses = register_at(warp, address);
        *first = state->window * SHARED_WINDOW +
                 (u32)(addresses[first_lane(mask)] + instruction->displacement);
        strays = narrow_strays(addresses, addresses[first_lane(mask)], shape->distances);
    }
    return !((strays & mask) | (shape->mask ^ mask) | (shape->kind ^ state->kind));
}

// Checks and counts a request for which something must be looked up or computed. Gives the first
// lane's generic address, or 0, with nothing counted, if the request must go lane by lane.
OUT_OF_LINE u64 admit_slowly(struct warp *warp, const struct instruction *instruction) {
    struct site_state *state = &warp->sites[instruction->immediate];
    u64 first;
    bool repeats = repeats_shape(warp, instruction, state, &first);
    if (first - state->start >= state->room) {
        if (!site_aim(warp, instruction->immediate, first)) return 0;
        repeats = repeats && state->shape->kind == state->kind;
    }
    if (!repeats && !find_shape(warp, state, instruction->operands[0])) return 0;
    const struct shape *shape = state->shape;
    if (!fits(state, shape, first)) return 0;
    if (state->space == SPACE_LOCAL) {
        u32 word = state->bytes < 4 ? state->bytes : 4;
        if ((first | shape->any_bits) & (word - 1) || instruction->opcode == OP_ATOMIC ||
            (u32)(first + (u64)shape->highest) + state->bytes > warp->frame->local_end)
            return 0;
    }
    if (state->observed) shape_observe(warp, instruction->immediate, first);
    if (!state->tally) return first;
    struct short_cost cost = shape->costs[first % COST_PERIOD];
    if (!cost.transactions) cost = shape_cost(warp, instruction->immediate, first);
    add_request(state->tally, cost);
    if (cost.transactions > cost.ideal + state->tally->worst_waste)
        shape_keep_as_worst(warp, state, first, (u32)(cost.transactions - cost.ideal));
    return first;
}

// The same for a request in global or shared memory that needs nothing new; else false.
LANE_FUNCTION bool admit(struct warp *warp, const struct instruction *instruction,
                         const struct site_state *state, u64 *first) {
    if (UNLIKELY(!repeats_shape(warp, instruction, state, first) ||
                 !fits(state, state->shape, *first) || !state->is_plain))
        return false;
    struct tally *tally = state->tally;
    if (!tally) return true;
    struct short_cost cost = state->shape->costs[*first % COST_PERIOD];
    if (UNLIKELY(cost.transactions - 1u >= cost.ideal + tally->worst_waste)) return false;
    add_request(tally, cost);
    return true;
}

LANE_FUNCTION char *host_address(const struct warp *warp, const struct site_state *state,
                                 u64 first) {
    return (char *)(first + state->to_host +
                    (state->space == SPACE_SHARED ? (uintptr_t)warp->shared : 0));
}

// Moving the data ----------------------------------------------------------------------------

// Compilers gather into vectors element by element, which is slower than plain loads and stores.
#define KEEP_SCALAR(value) __asm__("" : "+r"(value))

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
// Lanes outside the mask have the first lane's address, so it is safe to load for them too.
#define DEFINE_MOVES(name, stored, held)                                                           \
    typedef stored __attribute__((aligned(1), may_alias)) loose_##name;                            \
                                                                                                   \
    LANE_FUNCTION void load_##name(struct warp *warp, operand result, const struct shape *shape,   \
                                   const char *host, bool only_part) {                             \
        bool whole = is_whole(warp);                                                               \
        held *values = result_at(warp, result, whole);                                             \
        if (shape->form == FORM_UNIFORM) {                                                         \
            held value = *(const loose_##name *)host;                                              \
            ALL_LANES (lane) values[lane] = value;                                                 \
        } else if (shape->form == FORM_CONSECUTIVE && only_part) {                                 \
            ALL_LANES (lane) values[lane] = ((const loose_##name *)host)[lane];                    \
        } else {                                                                                   \
            ALL_CHUNKS (lane, 1) {                                                                 \
                held value = *(const loose_##name *)(host + shape->distances[lane]);               \
                KEEP_SCALAR(value);                                                                \
                values[lane] = value;                                                              \
            }                                                                                      \
        }                                                                                          \
        if (!whole) commit(warp, result, sizeof(held) == 8);                                       \
    }                                                                                              \
                                                                                                   \
    LANE_FUNCTION void store_##name(struct warp *warp, operand source, const struct shape *shape,  \
                                    char *host, bool only_part) {                                  \
        const held *values = register_at(warp, source);                                            \
        if (shape->form == FORM_CONSECUTIVE && only_part) {                                        \
            ALL_LANES (lane) ((loose_##name *)host)[lane] = (stored)values[lane];                  \
        } else if (shape->form == FORM_UNIFORM) {                                                  \
            *(loose_##name *)host = (stored)values[63 - __builtin_clzll(shape->mask)];             \
        } else {                                                                                   \
            EACH_LANE (lane, shape->mask)                                                          \
                *(loose_##name *)(host + shape->distances[lane]) = (stored)values[lane];           \
        }                                                                                          \
    }

// NOLINTEND(bugprone-macro-parentheses)
DEFINE_MOVES(byte, uint8_t, u32)
DEFINE_MOVES(short, uint16_t, u32)
DEFINE_MOVES(word, u32, u32)
DEFINE_MOVES(long, u64, u64)

LANE_FUNCTION void move_part(struct warp *warp, operand data, const struct site_state *state,
                             char *host, bool loads) {
    bool only = state->bytes == state->part_bytes;
    switch (state->part_bytes) {
    case 1:
        (loads ? load_byte(warp, data, state->shape, host, only)
               : store_byte(warp, data, state->shape, host, only));
        break;
    case 2:
        (loads ? load_short(warp, data, state->shape, host, only)
               : store_short(warp, data, state->shape, host, only));
        break;
    case 4:
        (loads ? load_word(warp, data, state->shape, host, only)
               : store_word(warp, data, state->shape, host, only));
        break;
    default:
        (loads ? load_long(warp, data, state->shape, host, only)
               : store_long(warp, data, state->shape, host, only));
    }
}

// One word or less of each lane's private memory, to or from every `stride`th word of a register.
LANE_FUNCTION void move_local(struct warp *warp, u32 *values, u32 stride, const struct shape *shape,
                              u32 offset, size_t bytes, bool loads) {
    EACH_LANE (lane, shape->mask) {
        char *host = local_byte(warp, LANES, lane, offset + (u32)shape->distances[lane]);
        u32 *value = &values[lane * stride];
        if (loads) *value = 0;
        memcpy(loads ? (void *)value : host, loads ? host : (void *)value, bytes);
    }
}

LANE_FUNCTION void move_local_part(struct warp *warp, operand data, const struct site_state *state,
                                   u32 offset, bool loads) {
    const struct shape *shape = state->shape;
    u32 *values = register_at(warp, data);
    if (state->part_bytes == 1) {
        move_local(warp, values, 1, shape, offset, 1, loads);
    } else if (state->part_bytes == 2) {
        move_local(warp, values, 1, shape, offset, 2, loads);
    } else if (state->part_bytes == 8) {
        move_local(warp, values, 2, shape, offset, 4, loads);
        move_local(warp, values + 1, 2, shape, offset + 4, 4, loads);
    } else if (shape->form == FORM_UNIFORM) {
        u32 *row = (u32 *)local_byte(warp, LANES, 0, offset);
        blend_narrow(loads ? values : row, loads ? row : values, shape->mask);
    } else {
        move_local(warp, values, 1, shape, offset, 4, loads);
    }
}

// Consecutive vectors of words, such as float4, are a transposition that compilers vectorise.
LANE_FUNCTION void move_vectors(const struct warp *warp, const operand *data, u32 count, char *host,
                                bool loads) {
    u32 *parts[4];
    for (u32 part = 0; part < count; part++) parts[part] = register_at(warp, data[part]);
    ALL_LANES (lane) {
        for (size_t part = 0; part < count; part++) {
            loose_word *word = (loose_word *)host + (size_t)lane * count + part;
            if (loads)
                parts[part][lane] = *word;
            else
                *word = parts[part][lane];
        }
    }
}

LANE_FUNCTION const struct instruction *
move_parts(struct warp *warp, const struct instruction *instruction, u64 first, bool loads) {
    if (!first) return access_by_lane(warp, instruction);
    const struct site_state *state = &warp->sites[instruction->immediate];
    const operand *data = instruction->operands + 1;
    if (state->part_bytes == 4 && state->bytes % 8 == 0 && state->shape->form == FORM_CONSECUTIVE &&
        state->space != SPACE_LOCAL) {
        if (state->bytes == 8)
            move_vectors(warp, data, 2, host_address(warp, state, first), loads);
        else
            move_vectors(warp, data, 4, host_address(warp, state, first), loads);
        CONTINUE_AT(instruction + 1);
    }
    for (u32 offset = 0; offset < state->bytes; offset += state->part_bytes, data++) {
        if (state->space == SPACE_LOCAL)
            move_local_part(warp, *data, state, (u32)first + offset, loads);
        else
            move_part(warp, *data, state, host_address(warp, state, first) + offset, loads);
    }
    CONTINUE_AT(instruction + 1);
}

// The steps ----------------------------------------------------------------------------------

OUT_OF_LINE const struct instruction *load_parts(struct warp *warp,
                                                 const struct instruction *instruction, u64 first) {
    return move_parts(warp, instruction, first, true);
}

OUT_OF_LINE const struct instruction *
store_parts(struct warp *warp, const struct instruction *instruction, u64 first) {
    return move_parts(warp, instruction, first, false);
}

OUT_OF_LINE const struct instruction *access_slowly(struct warp *warp,
                                                    const struct instruction *instruction) {
    u64 first = admit_slowly(warp, instruction);
    return instruction->written ? load_parts(warp, instruction, first)
                                : store_parts(warp, instruction, first);
}

STEP(step_access) {
    u64 first;
    if (!admit(warp, instruction, &warp->sites[instruction->immediate], &first))
        return access_slowly(warp, instruction);
    return instruction->written ? load_parts(warp, instruction, first)
                                : store_parts(warp, instruction, first);
}

// A site's requests mostly advance through global memory by even steps, often too long for the CPU
// to foresee.
LANE_FUNCTION void fetch_ahead(struct site_state *state, u64 first) {
    if (state->space != SPACE_GLOBAL) return;
    const char *ahead =
        (const char *)(first + (u64)(4 * (s64)(s32)((u32)first - state->last_first)));
    state->last_first = (u32)first;
    ALL_CHUNKS (lane, 16) __builtin_prefetch(ahead + 4 * lane);
}

OUT_OF_LINE const struct instruction *gather_words(struct warp *warp,
                                                   const struct instruction *instruction,
                                                   const struct shape *shape, const char *host) {
    load_word(warp, instruction->operands[1], shape, host, true);
    CONTINUE_AT(instruction + 1);
}

STEP(step_load_word) {
    struct site_state *state = &warp->sites[instruction->immediate];
    u64 first;
    if (!admit(warp, instruction, state, &first)) return access_slowly(warp, instruction);
    const struct shape *shape = state->shape;
    const char *host = host_address(warp, state, first);
    bool whole = is_whole(warp);
    u32 *values = result_at(warp, instruction->operands[1], whole);
    fetch_ahead(state, first);
    if (shape->form == FORM_CONSECUTIVE) {
        ALL_LANES (lane) values[lane] = ((const loose_word *)host)[lane];
    } else if (shape->form == FORM_UNIFORM) {
        u32 value = *(const loose_word *)host;
        ALL_LANES (lane) values[lane] = value;
#ifdef CHUNK
    } else if (shape->form != FORM_SCATTERED) {
        ALL_CHUNKS (lane, CHUNK)
            load_near(values + lane, host, shape->chunk_starts[lane / CHUNK],
                      shape->chunk_words[lane / CHUNK], shape->distances + lane);
#endif
    } else {
        return gather_words(warp, instruction, shape, host);
    }
    if (!whole) commit(warp, instruction->operands[1], false);
    CONTINUE_AT(instruction + 1);
}

STEP(step_store_word) {
    struct site_state *state = &warp->sites[instruction->immediate];
    u64 first;
    if (!admit(warp, instruction, state, &first)) return access_slowly(warp, instruction);
    const struct shape *shape = state->shape;
    char *host = host_address(warp, state, first);
    fetch_ahead(state, first);
#ifdef CHUNK
    if (shape->form == FORM_ROWS) {
        const u32 *values = register_at(warp, instruction->operands[1]);
        ALL_CHUNKS (lane, CHUNK)
            store_row(host + shape->chunk_starts[lane / CHUNK], shape->chunk_words[lane / CHUNK],
                      values + lane);
        CONTINUE_AT(instruction + 1);
    }
#endif
    store_word(warp, instruction->operands[1], shape, host, true);
    CONTINUE_AT(instruction + 1);
}

STEP(step_atomic) {
    u64 first = admit_slowly(warp, instruction);
    if (!first) return access_by_lane(warp, instruction);
    const struct site_state *state = &warp->sites[instruction->immediate];
    char *host = host_address(warp, state, first);
    bool contended =
        state->is_open_to_host || (state->space == SPACE_GLOBAL && !warp->worker->grid->alone);
    EACH_LANE (lane, warp->mask)
        atomic_apply(warp, instruction, (unsigned)lane, host + state->shape->distances[lane],
                     contended);
    return instruction + 1;
}

#endif
