// Shuffles, votes, matches and reductions. Since Volta, the lanes of one such operation may come to
// it by different paths, and even at different places: each waits until the members that it names
// have come to an instruction of the same kind, with the same members.
#include <string.h>

#include "emulator/engine/run/steps.h"
#include "emulator/engine/run/worker.h"

// The operands of the lanes that have come, wherever they are.
struct meeting {
    uint64_t present;
    uint64_t members[MAX_LANES], values[MAX_LANES];
    uint32_t sources[MAX_LANES];
};

static void join(struct meeting *meeting, const struct warp *warp,
                 const struct instruction *instruction, uint64_t lanes) {
    meeting->present |= lanes;
    EACH_LANE (lane, lanes) {
        uint64_t named = read_lane(warp, instruction->operands[1], lane);
        meeting->members[lane] = (named ? named & warp->live : lanes) | (uint64_t)1 << lane;
        meeting->values[lane] = read_lane(warp, instruction->operands[2], lane);
        meeting->sources[lane] =
            (uint32_t)read_lane(warp, instruction->operands[3], lane) & (warp->lanes - 1);
    }
}

static uint64_t complete_lanes(const struct meeting *meeting, uint64_t lanes) {
    EACH_LANE (lane, lanes)
        if (meeting->members[lane] & ~meeting->present) lanes &= ~((uint64_t)1 << lane);
    return lanes;
}

static uint64_t agreeing_lanes(const struct meeting *meeting, uint64_t lanes) {
    EACH_LANE (lane, lanes)
        EACH_LANE (other, meeting->members[lane])
            if (meeting->members[other] != meeting->members[lane]) lanes &= ~((uint64_t)1 << lane);
    return lanes;
}

static uint64_t result_of(const struct meeting *meeting, uint32_t collective, uint64_t lane) {
    uint64_t members = meeting->members[lane], result = 0;
    switch (collective) {
    case COLLECTIVE_GATHER:
        return meeting->present >> meeting->sources[lane] & 1
                   ? meeting->values[meeting->sources[lane]]
                   : 0;
    case COLLECTIVE_SCATTER:
        EACH_LANE (other, members)
            if (meeting->sources[other] == lane) result = meeting->values[other];
        return result;
    case COLLECTIVE_BALLOT:
        EACH_LANE (other, members) result |= (uint64_t)(meeting->values[other] != 0) << other;
        return result;
    case COLLECTIVE_MATCH:
        EACH_LANE (other, members)
            result |= (uint64_t)(meeting->values[other] == meeting->values[lane]) << other;
        return result;
    default:
        result = meeting->values[first_lane(members)];
        EACH_LANE (other, members & (members - 1))
            result = combine(collective - COLLECTIVE_REDUCE, 4, result, meeting->values[other]);
        return result;
    }
}

static void deliver(const struct meeting *meeting, const struct warp *warp,
                    const struct instruction *instruction, uint64_t lanes) {
    uint32_t collective = instruction->immediate;
    bool same_for_members = collective == COLLECTIVE_BALLOT || collective >= COLLECTIVE_REDUCE;
    uint64_t last_members = 0, result = 0;
    EACH_LANE (lane, lanes) {
        if (!same_for_members || meeting->members[lane] != last_members)
            result = result_of(meeting, collective, lane);
        last_members = meeting->members[lane];
        write_lane(warp, instruction->operands[0], lane, result);
    }
}

static bool waits_for(const struct path *path, const struct instruction *collective) {
    return path->state == PATH_AT_COLLECTIVE && path->next->immediate == collective->immediate &&
           strcmp(path->next->name, collective->name) == 0;
}

static void meet_for(struct warp *warp, const struct instruction *collective) {
    struct meeting meeting = {0};
    struct path *end = warp->paths + warp->path_count;
    for (struct path *path = warp->paths; path < end; path++) {
        if (!waits_for(path, collective)) continue;
        warp->areas[AREA_FRAME] = path->frame->registers;
        join(&meeting, warp, path->next, path->lanes);
    }
    for (struct path *path = warp->paths; path < end; path++) {
        if (!waits_for(path, collective)) continue;
        uint64_t lanes = agreeing_lanes(&meeting, complete_lanes(&meeting, path->lanes));
        if (!lanes) continue;
        warp->areas[AREA_FRAME] = path->frame->registers;
        deliver(&meeting, warp, path->next, lanes);
        struct path freed = {path->next + 1, path->frame, lanes, PATH_READY};
        path->lanes &= ~lanes;
        *(path->lanes ? &warp->paths[warp->path_count++] : path) = freed;
    }
}

void warp_meet(struct warp *warp) {
    for (unsigned index = 0; index < warp->path_count; index++)
        if (warp->paths[index].state == PATH_AT_COLLECTIVE) meet_for(warp, warp->paths[index].next);
}

const struct instruction *step_collective(struct warp *warp,
                                          const struct instruction *instruction) {
    struct meeting meeting;
    meeting.present = 0;
    join(&meeting, warp, instruction, warp->mask);
    if (complete_lanes(&meeting, warp->mask) == warp->mask) {
        deliver(&meeting, warp, instruction, warp->mask);
        return instruction + 1;
    }
    warp_park(warp, instruction, warp->mask, PATH_AT_COLLECTIVE);
    meet_for(warp, instruction);
    return warp_resume(warp);
}
