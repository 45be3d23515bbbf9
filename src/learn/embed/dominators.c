// Semidominators with path compression, then nearest common ancestors (Georgiadis's SEMI-NCA). The
// simpler iterative method is quadratic on a long function whose checks all jump to one exit.
#include "learn/embed/dominators.h"

// A reachable block. Vertices are numbered in depth-first order.
struct vertex {
    uint32_t block, parent, next_edge;
    uint32_t semidominator, lowest, ancestor, dominator;
    uint32_t size, rank, next_rank; // in the dominator tree
};

struct search {
    struct vertex *vertices;
    uint32_t count;
    uint32_t *vertex_of; // for each block
    uint32_t *path;
    struct graph predecessors; // of vertices
};

static void add_vertex(struct search *search, const struct graph *successors, uint32_t block,
                       uint32_t parent) {
    uint32_t number = search->vertex_of[block] = search->count++;
    search->vertices[number] = (struct vertex){
        .block = block,
        .parent = parent,
        .next_edge = successors->first[block],
        .semidominator = number,
        .lowest = number,
        .ancestor = parent,
        .size = 1,
    };
}

static bool number_vertices(struct search *search, const struct graph *successors,
                            struct arena *arena) {
    struct arcs reversed = {0};
    add_vertex(search, successors, 0, NONE);
    for (uint32_t at = 0; at != NONE;) {
        struct vertex *vertex = &search->vertices[at];
        if (vertex->next_edge == successors->first[vertex->block + 1]) {
            at = vertex->parent;
            continue;
        }
        uint32_t block = successors->edges[vertex->next_edge++].to;
        bool is_new = search->vertex_of[block] == NONE;
        if (is_new) add_vertex(search, successors, block, at);
        arcs_add(&reversed, search->vertex_of[block], at, 0);
        if (is_new) at = search->vertex_of[block];
    }
    return graph_build(&search->predecessors, search->count, &reversed, arena);
}

// The lowest semidominator among `start` and those of its ancestors that are numbered above
// `limit`.
static uint32_t lowest_on_path(struct search *search, uint32_t start, uint32_t limit) {
    if (start <= limit) return start;
    struct vertex *vertices = search->vertices;
    uint32_t length = 0;
    for (uint32_t at = start; vertices[at].ancestor > limit; at = vertices[at].ancestor)
        search->path[length++] = at;
    while (length--) {
        struct vertex *vertex = &vertices[search->path[length]];
        const struct vertex *ancestor = &vertices[vertex->ancestor];
        if (ancestor->lowest < vertex->lowest) vertex->lowest = ancestor->lowest;
        vertex->ancestor = ancestor->ancestor;
    }
    return vertices[start].lowest;
}

static void find_immediate_dominators(struct search *search) {
    struct vertex *vertices = search->vertices;
    for (uint32_t at = search->count - 1; at > 0; at--) {
        EACH_EDGE (edge, &search->predecessors, at) {
            uint32_t lowest = lowest_on_path(search, edge->to, at);
            if (lowest < vertices[at].semidominator) vertices[at].semidominator = lowest;
        }
        vertices[at].lowest = vertices[at].semidominator;
    }
    for (uint32_t at = 1; at < search->count; at++) {
        uint32_t dominator = vertices[at].parent;
        while (dominator > vertices[at].semidominator) dominator = vertices[dominator].dominator;
        vertices[at].dominator = dominator;
    }
}

static void rank_vertices(struct search *search, struct dominators *dominators) {
    struct vertex *vertices = search->vertices;
    for (uint32_t at = search->count - 1; at > 0; at--)
        vertices[vertices[at].dominator].size += vertices[at].size;
    for (uint32_t at = 0; at < search->count; at++) {
        struct vertex *vertex = &vertices[at];
        if (at > 0) {
            vertex->rank = vertices[vertex->dominator].next_rank;
            vertices[vertex->dominator].next_rank += vertex->size;
        }
        vertex->next_rank = vertex->rank + 1;
        dominators->rank_of[vertex->block] = vertex->rank;
        dominators->block_at[vertex->rank] = vertex->block;
        dominators->end[vertex->rank] = vertex->rank + vertex->size;
    }
}

static bool list_predecessors(struct dominators *dominators, const struct graph *successors,
                              struct arena *arena) {
    struct arcs arcs = {0};
    for (uint32_t rank = 0; rank < dominators->count; rank++)
        EACH_EDGE (edge, successors, dominators->block_at[rank])
            arcs_add(&arcs, dominators->rank_of[edge->to], rank, 0);
    return graph_build(&dominators->predecessors, dominators->count, &arcs, arena);
}

static bool list_frontiers(struct dominators *dominators, const struct search *search,
                           struct arena *arena) {
    const struct vertex *vertices = search->vertices;
    uint32_t *latest_join = none_array(arena, search->count);
    if (!latest_join) return false;
    struct arcs arcs = {0};
    for (uint32_t join = 1; join < search->count; join++)
        EACH_EDGE (edge, &search->predecessors, join)
            for (uint32_t at = edge->to; at != vertices[join].dominator && latest_join[at] != join;
                 at = vertices[at].dominator) {
                latest_join[at] = join;
                arcs_add(&arcs, vertices[at].rank, vertices[join].rank, 0);
            }
    return graph_build(&dominators->frontiers, dominators->count, &arcs, arena);
}

bool dominators_find(struct dominators *dominators, const struct graph *successors,
                     struct arena *arena) {
    uint32_t count = successors->node_count;
    struct search search = {
        .vertices = ARENA_NEW(arena, struct vertex, count),
        .vertex_of = none_array(arena, count),
        .path = ARENA_NEW(arena, uint32_t, count),
    };
    *dominators = (struct dominators){
        .rank_of = none_array(arena, count),
        .block_at = ARENA_NEW(arena, uint32_t, count),
        .end = ARENA_NEW(arena, uint32_t, count),
    };
    if (!search.vertices || !search.vertex_of || !search.path || !dominators->rank_of ||
        !dominators->block_at || !dominators->end || !number_vertices(&search, successors, arena))
        return false;
    dominators->count = search.count;
    find_immediate_dominators(&search);
    rank_vertices(&search, dominators);
    return list_predecessors(dominators, successors, arena) &&
           list_frontiers(dominators, &search, arena);
}
