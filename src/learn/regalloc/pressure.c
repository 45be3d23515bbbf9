#include "learn/regalloc/pressure.h"

// For the operands that must be in certain registers.
enum { SPARE_REGISTERS = 1 };

bool pressure_measure(struct pressure *pressure, const struct routine *routine,
                      struct arena *arena) {
    size_t slots = 2 * routine->block_at.count;
    for (int bank = 0; bank < MOST_BANKS; bank++) {
        pressure->registers[bank] = 0;
        if (!(pressure->live[bank] = ARENA_NEW(arena, int32_t, slots + 1))) return false;
    }
    ARRAY_EACH (range, &routine->ranges) {
        const struct register_class *kind = &routine->classes.items[range->register_class];
        pressure->registers[kind->bank] = MOST(pressure->registers[kind->bank], kind->order.count);
        ARRAY_EACH (span, &range->spans) {
            pressure->live[kind->bank][span->start]++;
            pressure->live[kind->bank][span->end]--;
        }
    }
    for (int bank = 0; bank < MOST_BANKS; bank++)
        for (size_t slot = 0; slot < slots; slot++)
            pressure->live[bank][slot + 1] += pressure->live[bank][slot];
    return true;
}

// What is live where a call writes its results has lived through it.
static bool overflows_at_a_call(const struct pressure *pressure, const struct routine *routine,
                                const struct live_range *range) {
    const struct register_class *kind = &routine->classes.items[range->register_class];
    const uint32_t *call = routine->calls.items, *end = call + routine->calls.count;
    ARRAY_EACH (span, &range->spans)
        for (; call < end && 2 * *call + 1 < span->end; call++)
            if (2 * *call >= span->start &&
                pressure->live[kind->bank][2 * *call + 1] > (int32_t)kind->preserved)
                return true;
    return false;
}

bool pressure_may_spill(const struct pressure *pressure, const struct routine *routine) {
    for (int bank = 0; bank < MOST_BANKS; bank++)
        for (size_t slot = 0; pressure->registers[bank] && slot < 2 * routine->block_at.count;
             slot++)
            if (pressure->live[bank][slot] + SPARE_REGISTERS > (int32_t)pressure->registers[bank])
                return true;
    if (routine->calls.count)
        ARRAY_EACH (range, &routine->ranges)
            if (overflows_at_a_call(pressure, routine, range)) return true;
    return false;
}
