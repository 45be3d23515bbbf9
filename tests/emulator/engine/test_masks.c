// Random programs of nested branches, loops, switches, calls and jumps run twice: as IR in the
// engine, and as a tree under the plainest rules for lane masks. Each lane must pass the same marks
// with the same mask and the same value.
#include <stdlib.h>

#include "base/arena.h"
#include "kernels.h"

enum { PROGRAMS = 150, DEEPEST = 4, CASES = 3, MOST_MARKS = 4096, LANES = 64 };

enum kind { MARK, IF, WHILE, DO, SWITCH, CALL, BREAK, CONTINUE, RETURN };

// A list of statements. All decisions come from a number that each lane has, which a mark stirs.
struct statement {
    enum kind kind;
    uint32_t id, shift;
    struct statement *bodies[CASES], *next;
    bool falls_through[CASES];
};

struct mark {
    uint64_t mask;
    uint32_t id, value;
};

struct trace {
    uint64_t count;
    struct mark marks[MOST_MARKS];
};

// Making programs ----------------------------------------------------------------------------

struct maker {
    struct arena arena;
    uint64_t seed;
    uint32_t ids;
};

static struct statement *make_one(struct maker *maker, enum kind kind) {
    struct statement *statement = ARENA_NEW(&maker->arena, struct statement, 1);
    assert_non_null(statement);
    *statement =
        (struct statement){kind, maker->ids++, 8 + random_below(&maker->seed, 20), {0}, 0, {0}};
    return statement;
}

static struct statement *make_list(struct maker *maker, unsigned depth, bool in_loop,
                                   bool may_jump) {
    struct statement *first = make_one(maker, MARK), *last = first;
    for (uint32_t count = depth < DEEPEST ? random_below(&maker->seed, 3) + !depth : 0; count;
         count--) {
        last = last->next = make_one(maker, IF + random_below(&maker->seed, 7) % 5);
        bool loops = last->kind == WHILE || last->kind == DO;
        unsigned bodies = last->kind == SWITCH ? CASES
                          : last->kind == IF   ? 1 + random_below(&maker->seed, 2)
                                               : 1;
        for (unsigned body = 0; body < bodies; body++) {
            last->bodies[body] =
                make_list(maker, depth + 1, loops || (in_loop && last->kind != CALL),
                          (last->kind == IF || last->kind == SWITCH) && !body);
            last->falls_through[body] = random_below(&maker->seed, 2);
        }
        if (random_below(&maker->seed, 3)) last = last->next = make_one(maker, MARK);
    }
    if (may_jump && random_below(&maker->seed, 2))
        last->next = make_one(maker, in_loop ? BREAK + random_below(&maker->seed, 3) : RETURN);
    return first;
}

// The model ----------------------------------------------------------------------------------

struct model {
    uint32_t values[LANES];
    struct trace traces[LANES];
};

// The lanes that have jumped, and wait.
struct jumps {
    uint64_t broken, continued, returned;
};

static uint32_t stirred(uint32_t value, uint32_t id) {
    return value * 1664525 + id * 2 + 1;
}

static uint64_t lanes_with(const struct model *model, uint64_t mask, uint32_t shift, uint32_t low,
                           uint32_t high) {
    uint64_t chosen = 0;
    for (unsigned lane = 0; lane < LANES; lane++) {
        uint32_t choice = model->values[lane] >> shift & 3;
        chosen |= (uint64_t)(choice >= low && choice <= high) << lane;
    }
    return chosen & mask;
}

static uint64_t follow(struct model *model, const struct statement *statement, uint64_t mask,
                       struct jumps *jumps);

static uint64_t follow_loop(struct model *model, const struct statement *loop, uint64_t mask,
                            struct jumps *jumps) {
    uint64_t lasting[4], inside = mask;
    for (uint32_t trips = 0; trips < 4; trips++)
        lasting[trips] = lanes_with(model, mask, loop->shift, trips + 1, 3);
    for (uint32_t trip = 0; inside; trip++) {
        if (loop->kind == WHILE) inside &= lasting[trip];
        struct jumps own = {0};
        inside = follow(model, loop->bodies[0], inside, &own);
        inside =
            (inside | own.continued) & (loop->kind == DO ? lasting[trip] : inside | own.continued);
        jumps->returned |= own.returned;
        mask &= ~own.returned;
    }
    return mask;
}

static uint64_t follow_switch(struct model *model, const struct statement *statement, uint64_t mask,
                              struct jumps *jumps) {
    uint64_t entering[CASES], fallen = 0,
                              after = lanes_with(model, mask, statement->shift, CASES, CASES);
    for (uint32_t at = 0; at < CASES; at++)
        entering[at] = lanes_with(model, mask, statement->shift, at, at);
    for (uint32_t at = 0; at < CASES; at++) {
        uint64_t ended = follow(model, statement->bodies[at], entering[at] | fallen, jumps);
        fallen = statement->falls_through[at] ? ended : 0;
        after |= ended & ~fallen;
    }
    return after | fallen;
}

// Gives the lanes that come to the end of the list.
static uint64_t follow(struct model *model, const struct statement *statement, uint64_t mask,
                       struct jumps *jumps) {
    for (; statement && mask; statement = statement->next) {
        uint64_t yes = lanes_with(model, mask, statement->shift, 0, 1);
        switch (statement->kind) {
        case MARK:
            for (unsigned lane = 0; lane < LANES; lane++) {
                if (!(mask >> lane & 1)) continue;
                struct trace *trace = &model->traces[lane];
                model->values[lane] = stirred(model->values[lane], statement->id);
                trace->marks[trace->count++ % MOST_MARKS] =
                    (struct mark){mask, statement->id, model->values[lane]};
            }
            break;
        case IF:
            mask = follow(model, statement->bodies[1], mask & ~yes, jumps);
            mask |= follow(model, statement->bodies[0], yes, jumps);
            break;
        case WHILE:
        case DO: mask = follow_loop(model, statement, mask, jumps); break;
        case SWITCH: mask = follow_switch(model, statement, mask, jumps); break;
        case CALL: follow(model, statement->bodies[0], mask, &(struct jumps){0}); break;
        case BREAK: jumps->broken |= mask; return 0;
        case CONTINUE: jumps->continued |= mask; return 0;
        case RETURN: jumps->returned |= mask; return 0;
        }
    }
    return mask;
}

// The IR -------------------------------------------------------------------------------------

struct writer {
    struct text *module, *text;
    bool for_amd;
};

// In the pattern, # is the statement's number, ^ its shift, and ~ the number of the loop around it.
static void write_ir(const struct writer *writer, const struct statement *statement, uint32_t loop,
                     const char *pattern) {
    for (; *pattern; pattern++) {
        if (strchr("#^~", *pattern))
            text_format(writer->text, "%u",
                        *pattern == '#'   ? statement->id
                        : *pattern == '^' ? statement->shift
                                          : loop);
        else
            text_add_bytes(writer->text, pattern, 1);
    }
}

#define READ_CHOICE "%v# = load i32, ptr %value\n %s# = lshr i32 %v#, ^\n %c# = and i32 %s#, 3\n"

static void write_function(const struct writer *outer, const struct statement *body);

static void write_list(const struct writer *writer, const struct statement *statement,
                       uint32_t loop) {
#define WRITE(pattern) write_ir(writer, statement, loop, pattern)
    for (; statement; statement = statement->next) {
        switch (statement->kind) {
        case MARK:
            WRITE(writer->for_amd
                      ? "%m# = call i64 @llvm.amdgcn.ballot.i64(i1 true)\n"
                      : "%a# = call i32 @llvm.nvvm.activemask()\n %m# = zext i32 %a# to i64\n");
            WRITE("%v# = load i32, ptr %value\n %w# = mul i32 %v#, 1664525\n %i# = mul i32 #, 2\n"
                  "%j# = add i32 %i#, 1\n %x# = add i32 %w#, %j#\n store i32 %x#, ptr %value\n"
                  "call void @mark(ptr %trace, i64 %m#, i32 #, i32 %x#)\n");
            break;
        case IF:
            WRITE(READ_CHOICE
                  "%t# = icmp ult i32 %c#, 2\n br i1 %t#, label %then#, label %else#\n then#:\n");
            write_list(writer, statement->bodies[0], loop);
            WRITE("br label %end#\n else#:\n");
            write_list(writer, statement->bodies[1], loop);
            WRITE("br label %end#\n end#:\n");
            break;
        case WHILE:
        case DO:
            WRITE(READ_CHOICE
                  "br label %start#\n start#:\n br label %top#\n top#:\n"
                  "%n# = phi i32 [0, %start#], [%more#, %next#]\n %t# = icmp ult i32 %n#, %c#\n");
            if (statement->kind == WHILE) WRITE("br i1 %t#, label %body#, label %end#\n body#:\n");
            write_list(writer, statement->bodies[0], statement->id);
            WRITE("br label %next#\n next#:\n %more# = add i32 %n#, 1\n");
            WRITE(statement->kind == DO ? "br i1 %t#, label %top#, label %end#\n end#:\n"
                                        : "br label %top#\n end#:\n");
            break;
        case SWITCH:
            WRITE(READ_CHOICE "switch i32 %c#, label %end# [i32 0, label %first#  i32 1, label "
                              "%second#  i32 2, label %third#]\n first#:\n");
            write_list(writer, statement->bodies[0], loop);
            WRITE(statement->falls_through[0] ? "br label %second#\n second#:\n"
                                              : "br label %end#\n second#:\n");
            write_list(writer, statement->bodies[1], loop);
            WRITE(statement->falls_through[1] ? "br label %third#\n third#:\n"
                                              : "br label %end#\n third#:\n");
            write_list(writer, statement->bodies[2], loop);
            WRITE("br label %end#\n end#:\n");
            break;
        case CALL:
            write_function(writer, statement->bodies[0]);
            write_ir(writer, statement, statement->bodies[0]->id,
                     "%v# = load i32, ptr %value\n %r# = call i32 @f~(ptr %trace, i32 %v#)\n store "
                     "i32 %r#, ptr %value\n");
            break;
        case BREAK: WRITE("br label %end~\n dead#:\n"); break;
        case CONTINUE: WRITE("br label %next~\n dead#:\n"); break;
        case RETURN: WRITE("%v# = load i32, ptr %value\n ret i32 %v#\n dead#:\n"); break;
        }
    }
}

// A function goes by the number of its first statement.
static void write_function(const struct writer *outer, const struct statement *body) {
    struct text text = {0};
    struct writer writer = {outer->module, &text, outer->for_amd};
    write_ir(&writer, body, 0, "define i32 @f#(ptr %trace, i32 %first) {\n");
    text_add(&text, writer.for_amd ? "%own = alloca i32, addrspace(5)\n %value = addrspacecast ptr "
                                     "addrspace(5) %own to ptr\n"
                                   : "%value = alloca i32\n");
    text_add(&text, "store i32 %first, ptr %value\n");
    write_list(&writer, body, 0);
    text_add(&text, "%last = load i32, ptr %value\n ret i32 %last\n}\n");
    text_add(writer.module, text_string(&text));
    text_free(&text);
}

static void write_module(struct text *module, const struct statement *program, bool for_amd) {
    text_add(module, for_amd ? AMD_TARGET : NVIDIA_TARGET);
    write_function(&(struct writer){module, NULL, for_amd}, program);
    text_format(module,
                "%%mark = type {i64, i32, i32}\n %%trace = type {i64, [%d x %%mark]}\n"
                "define void @mark(ptr %%trace, i64 %%mask, i32 %%id, i32 %%value) {\n"
                "%%count = load i64, ptr %%trace\n %%more = add i64 %%count, 1\n store i64 %%more, "
                "ptr %%trace\n"
                "%%at = urem i64 %%count, %d\n %%place = getelementptr %%trace, ptr %%trace, i64 "
                "0, i32 1, i64 %%at\n"
                "%%a = insertvalue %%mark poison, i64 %%mask, 0\n %%b = insertvalue %%mark %%a, "
                "i32 %%id, 1\n"
                "%%c = insertvalue %%mark %%b, i32 %%value, 2\n store %%mark %%c, ptr %%place, "
                "align 8\n ret void\n}\n"
                "define %s void @kernel(ptr %%traces) {\n %%lane = call i32 @%s()\n"
                "%%trace = getelementptr %%trace, ptr %%traces, i32 %%lane\n %%first = mul i32 "
                "%%lane, -1640531535\n"
                "call i32 @f0(ptr %%trace, i32 %%first)\n ret void\n}\n",
                MOST_MARKS, MOST_MARKS, for_amd ? "amdgpu_kernel" : "ptx_kernel",
                for_amd ? "llvm.amdgcn.workitem.id.x" : "llvm.nvvm.read.ptx.sreg.tid.x");
}

// The comparison -----------------------------------------------------------------------------

static void check_programs(const char *arch_name, uint64_t seed) {
    const struct arch *arch = arch_find(arch_name);
    struct engine *engine = open_engine(arch_name);
    struct model *model = calloc(1, sizeof *model);
    struct trace *traces = engine_allocate(engine, sizeof model->traces, ALLOCATION_DEVICE);
    assert_true(model && traces);
    uint64_t divergent_marks = 0;
    for (unsigned index = 0; model && index < PROGRAMS; index++) {
        struct maker maker = {.seed = seed + index * 7919};
        const struct statement *program = make_list(&maker, 0, false, false);
        uint32_t lanes = arch->rules.wave_size - (index % 4 ? 0 : random_below(&maker.seed, 20));
        for (uint32_t lane = 0; lane < LANES; lane++) {
            model->values[lane] = lane * 2654435761u;
            model->traces[lane].count = traces[lane].count = 0;
        }
        uint64_t all = UINT64_MAX >> (64 - lanes);
        follow(model, program, all, &(struct jumps){0});

        struct text ir = {0};
        write_module(&ir, program, arch->vendor == VENDOR_AMD);
        run_ir(engine, text_string(&ir), lanes, traces);
        for (uint32_t lane = 0; lane < LANES; lane++) {
            assert_int_equal(traces[lane].count, model->traces[lane].count);
            for (uint64_t at = 0; at < traces[lane].count && at < MOST_MARKS; at++) {
                struct mark found = traces[lane].marks[at],
                            expected = model->traces[lane].marks[at];
                if (memcmp(&found, &expected, sizeof found) != 0)
                    fail_msg("program %u, lane %u: mark %u with %#lx, not %u with %#lx\n%s", index,
                             lane, found.id, found.mask, expected.id, expected.mask,
                             text_string(&ir));
                divergent_marks += expected.mask != all;
            }
        }
        text_free(&ir);
        arena_release(&maker.arena);
    }
    assert_true(divergent_marks > 100 * PROGRAMS);
    free(model);
    engine_close(engine);
}

TEST(a_warp_has_the_masks_of_the_model) {
    check_programs("sm_90", 1);
}

TEST(a_wave_of_64_has_the_masks_of_the_model) {
    check_programs("gfx942", 2);
}

TEST(a_wave_of_32_has_the_masks_of_the_model) {
    check_programs("gfx1100", 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_warp_has_the_masks_of_the_model),
        cmocka_unit_test(a_wave_of_64_has_the_masks_of_the_model),
        cmocka_unit_test(a_wave_of_32_has_the_masks_of_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
