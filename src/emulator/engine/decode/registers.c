// Tidies a function's code, and packs its virtual registers into as few real ones as will do: the
// registers of all of a block's warps should fit the CPU's cache. A lane only ever moves forward in
// the code or back to the top of a loop, so a register's life is one interval of it.
#include <string.h>

#include "emulator/engine/decode/decoder.h"

// A removed instruction.
enum { OP_NOTHING = OPCODE_COUNT };

struct life {
    uint32_t reads, writes;
    size_t first, last; // where it is named; `first` is 0 until then, since no register is there
    bool lasts, placed;
    operand merged_into;
    uint32_t place; // among the registers of its width
    struct life *next_ending;
    bool wide;
};

struct pass {
    struct decoder *decoder;
    struct draft *code; // from 1
    size_t end;
    struct life *lives;
    size_t *labels; // where each is
};

#define EACH_OPERAND(index) for (unsigned index = 0; index < MOST_OPERANDS; index++) // NOLINT

static struct instruction *instruction_at(const struct pass *pass, size_t at) {
    return &pass->code[at - 1].instruction;
}

// NULL for an operand that is no virtual register.
static struct life *life_of(const struct pass *pass, operand it) {
    return it && operand_area(it) == AREA_FRAME ? &pass->lives[operand_offset(it)] : NULL;
}

static void count_uses(const struct pass *pass) {
    for (size_t at = 1; at < pass->end; at++) {
        const struct instruction *instruction = instruction_at(pass, at);
        if (instruction->opcode == OP_LABEL) pass->labels[instruction->targets[0]] = at;
        EACH_OPERAND (index) {
            struct life *life = life_of(pass, instruction->operands[index]);
            if (life) ++*(instruction->written >> index & 1 ? &life->writes : &life->reads);
        }
    }
    ARRAY_EACH (lasting, &pass->decoder->lasting) life_of(pass, *lasting)->lasts = true;
}

static void remove_dead_code(const struct pass *pass) {
    for (size_t at = pass->end; --at;) {
        struct instruction *instruction = instruction_at(pass, at);
        bool pure = instruction->opcode <= OP_MATH || instruction->opcode == OP_LOCAL_ADDRESS;
        const struct life *result = life_of(pass, instruction->operands[0]);
        if (!pure || !result || result->reads) continue;
        EACH_OPERAND (index) {
            struct life *source = life_of(pass, instruction->operands[index]);
            if (source && index) source->reads--;
        }
        *instruction = (struct instruction){.opcode = OP_NOTHING};
    }
}

static void measure_lives(const struct pass *pass) {
    for (uint32_t index = 1; index <= pass->decoder->register_count; index++)
        pass->lives[index].first = 0;
    for (size_t at = 1; at < pass->end; at++) {
        EACH_OPERAND (index) {
            operand *it = &instruction_at(pass, at)->operands[index];
            struct life *life;
            while ((life = life_of(pass, *it)) && life->merged_into) *it = life->merged_into;
            if (!life) continue;
            if (!life->first) life->first = at;
            life->last = at;
            life->wide = is_wide(*it);
        }
    }
}

// Moves --------------------------------------------------------------------------------------

// A value that is computed and then moved can be computed in its final place, if nothing needs the
// old contents meanwhile: either the move follows in a straight line and is the value's last use,
// or it is the last word on the target, as at the bottom of a loop.
static void merge_moves(const struct pass *pass) {
    size_t *named = SCRATCH(pass->decoder, size_t, pass->decoder->register_count + 1);
    size_t last_repeat = 0, last_turn = 0;
    for (size_t at = 1; at < pass->end; at++) {
        struct instruction *move = instruction_at(pass, at);
        struct life *to = life_of(pass, move->operands[0]),
                    *from = life_of(pass, move->operands[1]);
        bool is_move = move->opcode == OP_MOVE || move->opcode == OP_MOVE_WIDE;
        if (is_move && to && from && to != from && from->writes == 1 && !from->merged_into &&
            !from->lasts && !to->lasts && !to->merged_into && from->first > last_repeat &&
            instruction_at(pass, from->first)->opcode < LANEWISE_COUNT &&
            named[to - pass->lives] <= from->first) {
            bool straight = from->first > last_turn && from->last == at;
            if (straight || (to->last == at && !pass->decoder->irregular)) {
                from->merged_into = move->operands[0];
                if (from->last > to->last) to->last = from->last;
                to->writes++;
            }
        }
        EACH_OPERAND (index) {
            const struct life *life = life_of(pass, move->operands[index]);
            for (; life; life = life_of(pass, life->merged_into)) named[life - pass->lives] = at;
        }
        if (move->opcode == OP_REPEAT) last_repeat = at;
        if (move->opcode >= OP_LABEL && move->opcode <= OP_REPEAT) last_turn = at;
    }
}

static void remove_idle_moves(const struct pass *pass) {
    for (size_t at = 1; at < pass->end; at++) {
        struct instruction *move = instruction_at(pass, at);
        if ((move->opcode == OP_MOVE || move->opcode == OP_MOVE_WIDE) &&
            move->operands[0] == move->operands[1])
            move->opcode = OP_NOTHING;
    }
}

// Places -------------------------------------------------------------------------------------

// What a loop reads from before it must last for all iterations.
static void stretch_lives(const struct pass *pass) {
    struct life *end = pass->lives + pass->decoder->register_count + 1;
    size_t *turns_before = SCRATCH(pass->decoder, size_t, pass->end);
    for (size_t at = 1; at < pass->end; at++) {
        const struct instruction *instruction = instruction_at(pass, at);
        turns_before[at] = turns_before[at - 1] + (instruction->opcode == OP_LABEL);
        if (instruction->opcode != OP_REPEAT) continue;
        size_t top = pass->labels[instruction->targets[0]];
        for (struct life *life = pass->lives; life < end; life++)
            if (life->first < top && life->last > top && life->last < at) life->last = at;
    }
    for (struct life *life = pass->lives; life < end; life++) {
        if (!life->first) continue;
        bool crosses_label = turns_before[life->first] != turns_before[life->last];
        life->lasts |= pass->decoder->irregular && crosses_label;
    }
}

struct register_file {
    uint32_t count, free_count;
    uint32_t *free;
};

static void place(struct life *life, struct register_file *file) {
    if (life->placed) return;
    life->placed = true;
    life->place = file->free_count ? file->free[--file->free_count] : file->count++;
}

// A lanewise instruction may write a register that it reads; the others may not.
static void place_registers(const struct pass *pass, struct register_file files[2]) {
    struct life **endings = SCRATCH(pass->decoder, struct life *, pass->end);
    for (uint32_t index = 1; index <= pass->decoder->register_count; index++) {
        struct life *life = &pass->lives[index];
        if (life->first && life->lasts) place(life, &files[life->wide]);
        if (!life->first || life->lasts) continue;
        size_t free_at = life->last + (life->first == life->last ||
                                       instruction_at(pass, life->last)->opcode >= LANEWISE_COUNT);
        life->next_ending = endings[free_at];
        endings[free_at] = life;
    }
    for (size_t at = 1; at < pass->end; at++) {
        for (const struct life *life = endings[at]; life; life = life->next_ending)
            files[life->wide].free[files[life->wide].free_count++] = life->place;
        EACH_OPERAND (index) {
            struct life *life = life_of(pass, instruction_at(pass, at)->operands[index]);
            if (life) place(life, &files[life->wide]);
        }
    }
}

// The final code -----------------------------------------------------------------------------

static bool is_kept(const struct instruction *instruction) {
    return instruction->opcode != OP_NOTHING && instruction->opcode != OP_LABEL;
}

// The first instruction from a label that is more than a jump.
static size_t destination(const struct pass *pass, label target) {
    size_t at = pass->labels[target];
    for (;;) {
        while (at + 1 < pass->end && !is_kept(instruction_at(pass, at))) at++;
        if (instruction_at(pass, at)->opcode != OP_JUMP) return at;
        at = pass->labels[instruction_at(pass, at)->targets[0]];
    }
}

static unsigned target_count(const struct instruction *instruction) {
    return instruction->opcode == OP_BRANCH
               ? 2
               : instruction->opcode == OP_JUMP || instruction->opcode == OP_REPEAT;
}

static void write_code(const struct pass *pass) {
    struct decoder *decoder = pass->decoder;
    size_t *positions = SCRATCH(decoder, size_t, pass->end);
    for (size_t at = 1; at < pass->end; at++)
        positions[at + 1] = positions[at] + is_kept(instruction_at(pass, at));
    size_t narrow_bytes = decoder->lanes * sizeof(uint32_t);
    for (size_t at = 1; at < pass->end; at++) {
        struct draft draft = pass->code[at - 1];
        struct instruction *instruction = &draft.instruction;
        if (!is_kept(instruction)) continue;
        for (unsigned index = 0; index < target_count(instruction); index++)
            instruction->targets[index] =
                (int32_t)(positions[destination(pass, instruction->targets[index])] -
                          positions[at]);
        EACH_OPERAND (index) {
            const struct life *life = life_of(pass, instruction->operands[index]);
            if (!life) continue;
            size_t row =
                life->wide ? decoder->function->narrow_count + 2 * life->place : life->place;
            decoder_require(decoder, row * narrow_bytes < MOST_AREA_BYTES);
            instruction->operands[index] = make_operand(AREA_FRAME, row * narrow_bytes, life->wide);
        }
        PUSH(decoder, &decoder->finished, draft);
    }
}

void finish_function(struct decoder *decoder) {
    struct pass pass = {
        .decoder = decoder,
        .code = decoder->code.items,
        .end = decoder->code.count + 1,
        .lives = SCRATCH(decoder, struct life, decoder->register_count + 1),
        .labels = SCRATCH(decoder, size_t, decoder->placed.count),
    };
    count_uses(&pass);
    remove_dead_code(&pass);
    measure_lives(&pass);
    merge_moves(&pass);
    measure_lives(&pass);
    remove_idle_moves(&pass);
    stretch_lives(&pass);

    struct register_file files[2] = {
        {.free = SCRATCH(decoder, uint32_t, decoder->register_count)},
        {.free = SCRATCH(decoder, uint32_t, decoder->register_count)},
    };
    place_registers(&pass, files);
    // An operand that is not used names the start of the frame, and may be read as a wide one.
    decoder->function->narrow_count = files[0].count < 2 ? 2 : files[0].count;
    decoder->function->wide_count = files[1].count;
    write_code(&pass);
}
