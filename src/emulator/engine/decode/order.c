#include "emulator/engine/decode/order.h"

struct edge {
    struct node *from;
    struct edge *next;
};

// A block. A loop goes by the node of its header, and NULL stands for the whole function.
struct node {
    LLVMBasicBlockRef block;
    size_t rank; // in reverse postorder
    unsigned successors_left;
    struct node *below; // on the stack of a search
    struct edge *predecessors;
    struct node *dominator;
    bool is_header;
    struct node *outer;   // the innermost loop around it, not counting its own
    struct node *home;    // the loop that it is laid out in: `outer`, or one that it leaves
    struct node *way_out; // of a loop: the block where it ends when nothing cuts it short
    struct node *first_member, *next_member;
};

struct graph {
    struct decoder *decoder;
    struct node **nodes; // by rank
    size_t count;
};

static struct node *node_of(const struct graph *graph, LLVMBasicBlockRef block) {
    return map_get(&graph->decoder->blocks, (uintptr_t)block);
}

static unsigned successor_count(const struct node *node) {
    return LLVMGetNumSuccessors(LLVMGetBasicBlockTerminator(node->block));
}

static LLVMBasicBlockRef successor(const struct node *node, unsigned index) {
    return LLVMGetSuccessor(LLVMGetBasicBlockTerminator(node->block), index);
}

static struct node *add_node(struct graph *graph, LLVMBasicBlockRef block, struct node *below) {
    struct node *node = SCRATCH(graph->decoder, struct node, 1);
    *node = (struct node){.block = block, .below = below};
    node->successors_left = successor_count(node);
    decoder_require(graph->decoder, map_put(&graph->decoder->blocks, (uintptr_t)block, node));
    return node;
}

// Successors are searched last first, so that "then" comes before "else".
static void rank_blocks(struct graph *graph, LLVMValueRef function) {
    size_t room = LLVMCountBasicBlocks(function);
    graph->nodes = SCRATCH(graph->decoder, struct node *, room) + room;
    for (struct node *top = add_node(graph, LLVMGetEntryBasicBlock(function), NULL); top;) {
        if (!top->successors_left) {
            *--graph->nodes = top;
            graph->count++;
            top = top->below;
            continue;
        }
        LLVMBasicBlockRef block = successor(top, --top->successors_left);
        struct node *known = node_of(graph, block),
                    *next = known ? known : add_node(graph, block, top);
        struct edge *edge = SCRATCH(graph->decoder, struct edge, 1);
        *edge = (struct edge){top, next->predecessors};
        if (!edge->next || edge->next->from != top) next->predecessors = edge;
        if (!known) top = next;
    }
    for (size_t rank = 0; rank < graph->count; rank++) graph->nodes[rank]->rank = rank;
}

static struct node *common_dominator(struct node *left, struct node *right) {
    while (left != right) {
        if (left->rank > right->rank)
            left = left->dominator;
        else
            right = right->dominator;
    }
    return left;
}

// The iteration of Cooper, Harvey and Kennedy.
static void find_dominators(const struct graph *graph) {
    graph->nodes[0]->dominator = graph->nodes[0];
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t rank = 1; rank < graph->count; rank++) {
            struct node *node = graph->nodes[rank], *found = NULL;
            for (const struct edge *edge = node->predecessors; edge; edge = edge->next)
                if (edge->from->dominator)
                    found = found ? common_dominator(found, edge->from) : edge->from;
            changed |= found != node->dominator;
            node->dominator = found;
        }
    }
}

// Loops --------------------------------------------------------------------------------------

static bool is_back_edge(struct node *from, struct node *to) {
    return from->rank >= to->rank && common_dominator(from, to) == to;
}

// Inner loops have been found already, and join whole.
static struct node *enlist(struct node *node, struct node *header, struct node *stack) {
    while (node->outer) node = node->outer;
    if (node == header) return stack;
    node->outer = header;
    node->below = stack;
    return node;
}

static void find_loop(struct node *header) {
    struct node *stack = NULL;
    for (const struct edge *edge = header->predecessors; edge; edge = edge->next) {
        if (!is_back_edge(edge->from, header)) continue;
        header->is_header = true;
        stack = enlist(edge->from, header, stack);
    }
    while (stack) {
        const struct node *member = stack;
        stack = stack->below;
        for (const struct edge *edge = member->predecessors; edge; edge = edge->next)
            stack = enlist(edge->from, header, stack);
    }
}

static bool is_inside(const struct node *node, const struct node *loop) {
    while (node && node != loop) node = node->outer;
    return node == loop;
}

// A failed assertion is no way out.
static bool leaves(const struct graph *graph, const struct node *node, const struct node *loop) {
    for (unsigned index = 0; index < successor_count(node); index++) {
        LLVMBasicBlockRef block = successor(node, index);
        if (!is_inside(node_of(graph, block), loop) &&
            !LLVMIsAUnreachableInst(LLVMGetBasicBlockTerminator(block)))
            return true;
    }
    return false;
}

// A loop tests its condition at the bottom if the compiler has turned it, and else at the top.
static struct node *find_way_out(const struct graph *graph, struct node *header) {
    struct node *last = NULL;
    for (const struct edge *edge = header->predecessors; edge; edge = edge->next)
        if (is_back_edge(edge->from, header) && leaves(graph, edge->from, header) &&
            (!last || edge->from->rank > last->rank))
            last = edge->from;
    return last || !leaves(graph, header, header) ? last : header;
}

static bool is_laid_out_in(const struct node *node, const struct node *loop) {
    while (node && node != loop) node = node->home;
    return node == loop;
}

static bool only_breaks_out_of(const struct node *node, const struct node *loop) {
    for (const struct edge *edge = node->predecessors; edge; edge = edge->next)
        if (edge->from->rank < node->rank &&
            (edge->from == loop->way_out || !is_laid_out_in(edge->from, loop)))
            return false;
    return loop->way_out;
}

// What comes before a `break` or a `return` is not part of the loop in the graph, but it is in the
// source, and lanes run it in the iteration where they come to it.
static struct node *find_home(const struct node *node) {
    struct node *loop = node->dominator->is_header ? node->dominator : node->dominator->home;
    while (loop && loop != node->outer && !only_breaks_out_of(node, loop)) loop = loop->home;
    return loop;
}

static struct position *lay_out(const struct node *node, struct position *next) {
    for (; node; node = node->next_member) {
        *next++ = (struct position){node->block, false};
        if (!node->is_header) continue;
        next = lay_out(node->first_member, next);
        *next++ = (struct position){node->block, true};
    }
    return next;
}

const struct position *order_blocks(struct decoder *decoder, LLVMValueRef function) {
    struct graph graph = {.decoder = decoder};
    rank_blocks(&graph, function);
    find_dominators(&graph);
    for (size_t rank = graph.count; rank--;) find_loop(graph.nodes[rank]);
    for (size_t rank = 1; rank < graph.count; rank++) {
        struct node *node = graph.nodes[rank];
        node->home = find_home(node);
        if (node->is_header) node->way_out = find_way_out(&graph, node);
    }
    struct node *outermost = NULL;
    for (size_t rank = graph.count; rank--;) {
        struct node *node = graph.nodes[rank];
        struct node **members = node->home ? &node->home->first_member : &outermost;
        node->next_member = *members;
        *members = node;
    }
    map_free(&decoder->blocks);

    struct position *order = SCRATCH(decoder, struct position, 2 * graph.count + 1);
    lay_out(outermost, order);
    return order;
}
