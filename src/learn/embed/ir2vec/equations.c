// The ir2vec dialect: the equations that IR2Vec 2.1 writes with LLVM 20.
#include "learn/embed/equations.h"

#include "learn/embed/ir2vec/reaching.h"

static void add_symbolic(struct equations *equations, const struct body *body, uint32_t at,
                         const struct kernhone_embed_weights *weights) {
    const struct instruction *instruction = &body->instructions[at];
    arcs_add(&equations->terms, at, instruction->opcode, weights->opcode);
    arcs_add(&equations->terms, at, instruction->type, weights->type);
    for (uint32_t operand = 0; operand < instruction->operand_count; operand++) {
        uint8_t kind = body_operands(body, at)[operand].kind;
        arcs_add(&equations->terms, at, kind == KIND_LABEL ? KIND_VARIABLE : kind,
                 weights->argument);
    }
}

struct flow {
    const struct body *body;
    struct writers writers;
    uint32_t *latest_write; // for each root, so far in layout order
    struct arcs questions;  // for reaching.c
};

// The operand's one definition if that is known without a search, else NONE.
static uint32_t plain_definition(const struct flow *flow, uint32_t user, uint32_t operand) {
    if (!graph_degree(&flow->writers.of_root, operand)) return operand;
    uint32_t first_in_block = flow->body->blocks[flow->body->instructions[user].block].first;
    uint32_t write = flow->latest_write[operand];
    if (write != NONE && write >= first_in_block) return write;
    return operand >= first_in_block && operand < user ? operand : NONE;
}

static void add_flow(struct equations *equations, struct flow *flow, uint32_t at,
                     const struct kernhone_embed_weights *weights) {
    const struct body *body = flow->body;
    const struct instruction *instruction = &body->instructions[at];
    // IR2Vec never applies the opcode's weight in this mode.
    arcs_add(&equations->terms, at, instruction->opcode, 1);
    arcs_add(&equations->terms, at, instruction->type, weights->type);

    bool hides_functions = instruction->opcode == LLVMCall && instruction->calls_definition;
    const struct operand *operands = body_operands(body, at);
    for (const struct operand *operand = operands; operand < operands + instruction->operand_count;
         operand++) {
        if (operand->definition == NONE || !body_is_reachable(body, at)) {
            if (operand->kind != KIND_FUNCTION || !hides_functions)
                arcs_add(&equations->terms, at, operand->kind, weights->argument);
            continue;
        }
        uint32_t definition = plain_definition(flow, at, operand->definition);
        if (definition != NONE)
            arcs_add(&equations->uses, at, definition, weights->argument);
        else
            arcs_add(&flow->questions, operand->definition, at, 0);
    }
    if (flow->writers.root_of[at] != NONE) flow->latest_write[flow->writers.root_of[at]] = at;
}

bool ir2vec_equations(struct equations *equations, struct body *body,
                      const struct encoding *encoding, struct arena *arena, struct error *error) {
    uint32_t count = equations->instruction_count = equations->node_count = body->instruction_count;
    if (!encoding->follows_flow) {
        for (uint32_t at = 0; at < count; at++)
            add_symbolic(equations, body, at, &encoding->weights);
        return true;
    }
    struct flow flow = {.body = body, .latest_write = none_array(arena, count)};
    if (!flow.latest_write || !writers_find(&flow.writers, body, arena))
        return FAIL_NO_MEMORY(error);
    equations->left_out = flow.writers.killed;
    equations->truncates = true;
    for (uint32_t at = 0; at < count; at++) add_flow(equations, &flow, at, &encoding->weights);
    struct graph questions;
    if (!graph_build(&questions, count, &flow.questions, arena)) return FAIL_NO_MEMORY(error);
    return reaching_answer(equations, body, &flow.writers, &questions, encoding->weights.argument,
                           arena, error);
}
