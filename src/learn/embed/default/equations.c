// The default dialect. It never looks at a list of uses, and takes blocks in the order of the
// control flow, so its numbers depend on the code alone.
#include "learn/embed/equations.h"

#include "learn/embed/default/memory.h"

// More definitions than this share the weight of this many. With the usual argument weight, 0.2, no
// vector can then outgrow those that it is made from, however long the chain.
enum { MOST_DEFINITIONS = 4 };

static void add_term(struct equations *equations, uint32_t at, uint8_t entity, double weight) {
    if (entity != NO_ENTITY) arcs_add(&equations->terms, at, entity, weight);
}

static void add_instruction(struct equations *equations, const struct body *body, uint32_t at,
                            const struct encoding *encoding, uint32_t contents) {
    const struct instruction *instruction = &body->instructions[at];
    const struct kernhone_embed_weights *weights = &encoding->weights;
    add_term(equations, at, instruction->opcode, weights->opcode);
    add_term(equations, at, instruction->type, weights->type);
    add_term(equations, at, instruction->space, weights->type);
    for (int trait = 0; trait < MOST_TRAITS; trait++)
        add_term(equations, at, instruction->traits[trait], weights->opcode);

    bool follows = encoding->follows_flow && body_is_reachable(body, at);
    size_t first_use = equations->uses.edges.count;
    const struct operand *operands = body_operands(body, at);
    for (const struct operand *operand = operands; operand < operands + instruction->operand_count;
         operand++) {
        if (follows && operand->definition != NONE)
            arcs_add(&equations->uses, at, operand->definition, weights->argument);
        else
            add_term(equations, at, operand->kind, weights->argument);
        add_term(equations, at, operand->space, weights->argument);
    }
    if (contents != NONE) arcs_add(&equations->uses, at, contents, weights->argument);

    size_t count = equations->uses.edges.count - first_use;
    for (size_t use = 0; count > MOST_DEFINITIONS && use < count; use++)
        equations->uses.edges.items[first_use + use].weight *= MOST_DEFINITIONS / (double)count;
}

bool default_equations(struct equations *equations, struct body *body,
                       const struct encoding *encoding, struct arena *arena, struct error *error) {
    equations->instruction_count = equations->node_count = body->instruction_count;
    const uint32_t *contents = NULL;
    if (encoding->follows_flow && !(contents = memory_contents(equations, body, arena)))
        return FAIL_NO_MEMORY(error);
    body_prune_phis(body);
    for (uint32_t at = 0; at < body->instruction_count; at++)
        add_instruction(equations, body, at, encoding, contents ? contents[at] : NONE);
    return true;
}
