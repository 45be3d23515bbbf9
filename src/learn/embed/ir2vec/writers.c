#include "learn/embed/ir2vec/writers.h"

struct finder {
    struct body *body;
    struct writers *writers;
    const struct operand **replacement; // for each phi that gave way
    ARRAY(uint32_t) folded;             // those phis, in order
    struct graph accesses;              // from an address to its accesses, in use-list order
    struct arena *arena;
};

static bool is_accessor(uint8_t opcode) {
    return opcode == LLVMLoad || opcode == LLVMGetElementPtr;
}

// The instruction that a reachable load, getelementptr or write has as its address, or NONE.
static uint32_t address_of(const struct body *body, uint32_t at) {
    uint8_t opcode = body->instructions[at].opcode;
    if ((!is_accessor(opcode) && !opcode_writes(opcode)) || !body_is_reachable(body, at))
        return NONE;
    return body_operands(body, at)[opcode_address_operand(opcode)].definition;
}

static const struct operand *replaced(const struct finder *finder, const struct operand *operand) {
    while (operand->definition != NONE && finder->replacement[operand->definition])
        operand = finder->replacement[operand->definition];
    return operand;
}

// The one value, apart from itself, that a phi has; NULL if it has several.
static const struct operand *only_value(const struct finder *finder, uint32_t phi) {
    const struct operand *only = NULL, *operands = body_operands(finder->body, phi);
    for (uint32_t at = 0; at < finder->body->instructions[phi].operand_count; at++) {
        const struct operand *operand = replaced(finder, &operands[at]);
        if (operand->definition == phi) continue;
        if (only && only->value != operand->value) return NULL;
        only = operand;
    }
    return only;
}

static bool fold_phis_of(struct finder *finder, const struct block *block) {
    struct body *body = finder->body;
    if (!finder->replacement) {
        finder->replacement =
            ARENA_NEW(finder->arena, const struct operand *, body->instruction_count);
        if (!finder->replacement) return false;
        body_prune_phis(body);
    }
    for (uint32_t at = block->first; at < block->end && body->instructions[at].opcode == LLVMPHI;
         at++) {
        if (finder->replacement[at] || !(finder->replacement[at] = only_value(finder, at)))
            continue;
        finder->writers->killed[at] = true;
        if (!ARRAY_PUSH(&finder->folded, at)) return false;
    }
    return true;
}

// One phi may be left with a single value only once another has given way, so the order counts.
static bool fold_phis(struct finder *finder) {
    struct body *body = finder->body;
    for (uint32_t dead = 0; dead < body->block_count; dead++) {
        if (body->blocks[dead].reachable) continue;
        EACH_EDGE (edge, &body->successors, dead)
            if (body->blocks[edge->to].reachable && !fold_phis_of(finder, &body->blocks[edge->to]))
                return false;
    }
    if (finder->folded.count)
        ARRAY_EACH (operand, &body->operands) *operand = *replaced(finder, operand);
    return true;
}

// Adds the users of `source` that access memory through `address`.
static void add_accesses(const struct body *body, uint32_t source, uint32_t address,
                         struct arcs *arcs) {
    for (LLVMUseRef use = LLVMGetFirstUse(body->instructions[source].value); use;
         use = LLVMGetNextUse(use)) {
        uint32_t user = body_find_instruction(body, LLVMGetUser(use));
        if (user != NONE && address_of(body, user) == address) arcs_add(arcs, address, user, 0);
    }
}

static void reverse_edges(struct arcs *arcs) {
    for (size_t low = 0, high = arcs->edges.count; low + 1 < high; low++, high--) {
        struct edge edge = arcs->edges.items[low];
        arcs->edges.items[low] = arcs->edges.items[high - 1];
        arcs->edges.items[high - 1] = edge;
    }
}

static bool list_accesses(struct finder *finder) {
    const struct body *body = finder->body;
    bool *listed = ARENA_NEW(finder->arena, bool, body->instruction_count);
    if (!listed) return false;
    // LLVM moves a replaced value's uses one by one to the front of its successor's list.
    struct arcs arcs = {0};
    ARRAY_EACH (phi, &finder->folded) {
        uint32_t address = replaced(finder, finder->replacement[*phi])->definition;
        if (address != NONE) add_accesses(body, *phi, address, &arcs);
    }
    reverse_edges(&arcs);
    for (uint32_t at = 0; at < body->instruction_count; at++) {
        uint32_t address = address_of(body, at);
        if (address == NONE || listed[address]) continue;
        listed[address] = true;
        add_accesses(body, address, address, &arcs);
    }
    return graph_build(&finder->accesses, body->instruction_count, &arcs, finder->arena);
}

// Walks depth-first from each address that no earlier walk has passed.
static bool list_writers(struct finder *finder) {
    const struct body *body = finder->body;
    const struct graph *accesses = &finder->accesses;
    uint32_t *next_edge = none_array(finder->arena, body->instruction_count); // NONE: unvisited
    if (!next_edge) return false;
    struct arcs arcs = {0};
    for (uint32_t start = 0; start < body->instruction_count; start++) {
        uint32_t root = address_of(body, start);
        if (root == NONE || next_edge[start] != NONE || next_edge[root] != NONE) continue;
        next_edge[root] = accesses->first[root];
        for (uint32_t at = root; at != NONE;) {
            if (next_edge[at] == accesses->first[at + 1]) {
                at = at == root ? NONE : address_of(body, at);
                continue;
            }
            uint32_t user = accesses->edges[next_edge[at]++].to;
            if (next_edge[user] != NONE) continue;
            if (opcode_writes(body->instructions[user].opcode)) {
                arcs_add(&arcs, root, user, 0);
                finder->writers->root_of[user] = root;
            } else {
                next_edge[user] = accesses->first[user];
                at = user;
            }
        }
    }
    return graph_build(&finder->writers->of_root, body->instruction_count, &arcs, finder->arena);
}

// A chain that has left the write's block cannot come back, since each link dominates the last.
static void kill_address(const struct body *body, uint32_t write, bool *killed) {
    uint32_t block = body->instructions[write].block;
    for (uint32_t at = address_of(body, write);
         at != NONE && body->instructions[at].block == block && !killed[at];
         at = is_accessor(body->instructions[at].opcode) ? address_of(body, at) : NONE)
        killed[at] = true;
}

// Going backwards through an address's use list, each write kills those before it in its block.
static bool list_kills(struct finder *finder) {
    const struct body *body = finder->body;
    const struct graph *accesses = &finder->accesses;
    uint32_t *survivor = none_array(finder->arena, body->block_count);
    bool *seen = ARENA_NEW(finder->arena, bool, body->instruction_count);
    if (!survivor || !seen) return false;
    for (uint32_t at = accesses->first[accesses->node_count]; at--;) {
        uint32_t address = accesses->edges[at].from, write = accesses->edges[at].to;
        if (!opcode_writes(body->instructions[write].opcode) || seen[write]) continue;
        seen[write] = true;
        kill_address(body, write, finder->writers->killed);
        uint32_t *last = &survivor[body->instructions[write].block];
        if (*last != NONE && address_of(body, *last) == address)
            finder->writers->killed[*last] = true;
        *last = write;
    }
    return true;
}

bool writers_find(struct writers *writers, struct body *body, struct arena *arena) {
    struct finder finder = {.body = body, .writers = writers, .arena = arena};
    writers->root_of = none_array(arena, body->instruction_count);
    writers->killed = ARENA_NEW(arena, bool, body->instruction_count);
    bool found = writers->root_of && writers->killed && fold_phis(&finder) &&
                 list_accesses(&finder) && list_writers(&finder) && list_kills(&finder);
    ARRAY_FREE(&finder.folded);
    return found;
}
