// The search with actions that go wrong, and the parts below it.
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Target.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "learn/phases/compiler.h"
#include "learn/phases/isolate.h"
#include "learn/phases/search.h"
#include "unit.h"

#define ALWAYS .goals = ~0u, .families = ~0u

static const char program[] =
    "target triple = \"x86_64-unknown-linux-gnu\"\n"
    "declare void @use(i32)\n"
    "define internal void @first() noinline {\n call void @use(i32 7)\n ret void\n}\n"
    "define internal void @second() noinline {\n call void @use(i32 7)\n ret void\n}\n"
    "define void @both() {\n call void @first()\n call void @second()\n ret void\n}\n";

static const struct action faulty[] = {
    {"crash", ALWAYS, .after = "trigger-crash-module"},
    {"break", ALWAYS, .after = "trigger-verifier-error"},
    {"hide", ALWAYS, .after = "internalize,globaldce"},
    {"import", ALWAYS, .options = "-force-attribute=sspreq"},
    {"misspell", ALWAYS, .codegen = "-no-such-option"},
    {"merge", ALWAYS, .after = "mergefunc"},
};

static const char *const faults[] = {
    "it crashed",
    "it failed the verifier",
    "it changes the exported symbols",
    "it needs another symbol",
    "LLVM refuses the option -no-such-option",
    "",
};

static void load_program(struct job *job, unsigned data_bytes) {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMContextRef context = LLVMContextCreate();
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRange(program, strlen(program), "", true);
    LLVMModuleRef module;
    assert_false(LLVMParseIRInContext2(context, buffer, &module, NULL));
    LLVMTypeRef data = LLVMArrayType2(LLVMInt8TypeInContext(context), data_bytes);
    LLVMValueRef table = LLVMAddGlobal(module, data, "table");
    LLVMSetInitializer(table, LLVMConstNull(data));
    LLVMSetGlobalConstant(table, true);
    job->machine =
        LLVMCreateTargetMachine(LLVMGetTargetFromName("x86-64"), LLVMGetTarget(module), "", "",
                                LLVMCodeGenLevelDefault, LLVMRelocStatic, LLVMCodeModelDefault);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(job->machine);
    LLVMSetModuleDataLayout(module, layout);
    compiler_write_bitcode(module, &job->source);
    LLVMDisposeTargetData(layout);
    LLVMDisposeMemoryBuffer(buffer);
    LLVMContextDispose(context);
}

TEST(a_faulty_action_costs_only_its_candidate) {
    struct job job = {.table = &(struct action_table){faulty, COUNT_OF(faulty), COUNT_OF(faulty)},
                      .budget = 100,
                      .runner = "random:1",
                      .level = "Oz"};
    load_program(&job, 0);
    struct outcome outcome = {0};
    struct error error;
    assert_int_equal(search_run(&job, &outcome, &error), SEARCH_DONE);
    // Only the action that worked gets a second round, which brings nothing and ends the search.
    assert_int_equal(outcome.trials.count, COUNT_OF(faulty) + 1);
    ARRAY_EACH (trial, &outcome.trials) assert_string_equal(trial->fault, faults[trial->action]);
    assert_int_equal(outcome.plan.count, 1);
    assert_string_equal(faulty[outcome.plan.actions[0]].name, "merge");
    // One function of two instructions goes, and the padding that brought it to 16 bytes.
    assert_int_equal(outcome.plain.footprint.bytes - outcome.best.footprint.bytes, 16);
    outcome_free(&outcome);
    text_free(&job.source);
    LLVMDisposeTargetMachine(job.machine);
}

// A letter for each candidate: the first of its action's name.
static void assert_order(const struct action_table *table, unsigned data_bytes, unsigned budget,
                         const char *expected) {
    struct job job = {.table = table, .budget = budget, .runner = "random:1", .level = "Oz"};
    load_program(&job, data_bytes);
    struct outcome outcome = {0};
    struct error error;
    assert_int_equal(search_run(&job, &outcome, &error), SEARCH_DONE);
    struct text order = {0};
    ARRAY_EACH (trial, &outcome.trials) text_add_bytes(&order, table->items[trial->action].name, 1);
    assert_string_equal(text_string(&order), expected);
    text_free(&order);
    outcome_free(&outcome);
    text_free(&job.source);
    LLVMDisposeTargetMachine(job.machine);
}

TEST(the_reserve_comes_after_the_policy_and_in_order) {
    static const struct action actions[] = {
        {"p", ALWAYS, .after = "verify"},    {"p", ALWAYS, .after = "verify"},
        {"a", ALWAYS, .after = "verify"},    {"unsuited", .after = "verify"},
        {"b", ALWAYS, .after = "mergefunc"}, {"c", ALWAYS, .after = "verify"},
    };
    assert_order(&(struct action_table){actions, COUNT_OF(actions), 2}, 0, 100, "ppabcb");
}

TEST(a_large_module_restarts_only_four_times_within_the_default_budget) {
    struct action actions[20];
    for (size_t at = 0; at < COUNT_OF(actions); at++)
        actions[at] = at < 6 ? (struct action){"restart", ALWAYS, .before = "verify"}
                             : (struct action){".", ALWAYS, .after = "verify"};
    struct action_table table = {actions, COUNT_OF(actions), 0};
    assert_order(&table, 15000, 18, "rrrrrr............");
    assert_order(&table, 16000, 18, "rrrr...........rr.");
}

static bool misbehave(const void *how, struct text *answer, struct error *error) {
    text_add_bytes(answer, "a\0b", 3);
    for (volatile bool spins = strcmp(how, "hang") == 0; spins;) continue;
    if (strcmp(how, "exit") == 0) exit(0);
    if (strcmp(how, "crash") == 0) raise(SIGSEGV);
    return strcmp(how, "fail") != 0 || FAIL(error, "as asked");
}

TEST(work_in_isolation_can_do_no_harm) {
    static const char *const cases[][2] = {{"hang", "it ran out of time"},
                                           {"exit", "it ended early"},
                                           {"crash", "it crashed"},
                                           {"fail", "as asked"}};
    struct text answer = {0};
    struct error error;
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        assert_false(isolate(misbehave, cases[at][0], 1, &answer, &error));
        assert_string_equal(error.message, cases[at][1]);
        assert_int_equal(answer.length, 0);
    }
    signal(SIGCHLD, SIG_IGN);
    assert_true(isolate(misbehave, "nothing", 1, &answer, &error));
    signal(SIGCHLD, SIG_DFL);
    assert_int_equal(answer.length, 3);
    assert_memory_equal(answer.bytes, "a\0b", 3);
    text_free(&answer);
}

static void assert_options(const struct llvm_options *options, const char *expected) {
    struct text joined = {0};
    for (size_t at = 0; at < options->count; at++) text_format(&joined, " %s", options->items[at]);
    assert_string_equal(text_string(&joined), expected);
    text_free(&joined);
}

TEST(a_plan_is_spelled_in_order_and_later_options_win) {
    static const struct action actions[] = {
        {.options = "-a=1 -ab=2", .after = "one", .codegen = "-c"},
        {.before = "early", .skipped = "loop-rotate", .speeds_up = HEAT_LOOP},
        {.options = "-a=3", .skipped = "gvn", .after = "two"},
        {.options = "-a=1"},
        {.options = "-a=3 -ab=2", .codegen = "-c", .skipped = "gvn"},
        {.skipped = "loop"},
    };
    struct job job = {.table = &(struct action_table){actions, COUNT_OF(actions), 0},
                      .level = "Os"};
    text_add(&job.traits.warm[HEAT_LOOP], "f g ");
    struct arena arena = {0};
    struct recipe recipe;
    assert_true(plan_spell(&(struct plan){3, {0, 1, 2}}, &job, &arena, &recipe));
    assert_string_equal(recipe.pipeline, "early,default<Os>,invalidate<globals-aa>,invalidate<all>,"
                                         "one,invalidate<all>,two");
    assert_string_equal(recipe.last_step, "two");
    assert_string_equal(recipe.skipped, "loop-rotate,gvn");
    assert_options(&recipe.pass_options, " -a=3 -ab=2 -force-remove-attribute=f:minsize "
                                         "-force-remove-attribute=g:minsize");
    assert_options(&recipe.codegen_options, " -a=3 -ab=2 -c");
    assert_false(action_is_in_effect(&actions[3], &recipe));
    assert_true(action_is_in_effect(&actions[4], &recipe));
    assert_false(action_is_in_effect(&actions[5], &recipe));
    arena_release(&arena);
    traits_free(&job.traits);
}

TEST(forced_attributes_add_up) {
    static const struct action actions[] = {{.options = FORCE_ATTRIBUTE "f:noinline"},
                                            {.options = FORCE_ATTRIBUTE "g:noinline"}};
    struct job job = {.table = &(struct action_table){actions, 2, 0}, .level = "Oz"};
    struct arena arena = {0};
    struct recipe recipe;
    assert_true(plan_spell(&(struct plan){2, {0, 1}}, &job, &arena, &recipe));
    assert_options(&recipe.pass_options,
                   " -force-attribute=f:noinline -force-attribute=g:noinline");
    arena_release(&arena);
}

TEST(ptx_is_measured_without_blanks_and_keeps_its_kernels) {
    struct text first = {0}, same = {0}, other = {0};
    text_add(&first, "//\n.visible .entry k(\n)\n{\n\t.loc\t1 2 3\n\tret; // done\n}\n");
    text_add(&same, "//\n.visible .entry k(.param .u32 p)\n{}\n");
    text_add(&other, "//\n.visible .func  (.param .b32 func_retval0) j(\n)\n{}\n");
    struct footprint footprint;
    struct error error;
    assert_true(object_measure(&first, &footprint, &error));
    assert_int_equal(footprint.bytes, strlen(".visible.entryk(){ret;}"));
    assert_true(object_stands_in(&same, &first, &error));
    assert_false(object_stands_in(&other, &first, &error));
    text_free(&first);
    text_free(&same);
    text_free(&other);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_faulty_action_costs_only_its_candidate),
        cmocka_unit_test(the_reserve_comes_after_the_policy_and_in_order),
        cmocka_unit_test(a_large_module_restarts_only_four_times_within_the_default_budget),
        cmocka_unit_test(work_in_isolation_can_do_no_harm),
        cmocka_unit_test(a_plan_is_spelled_in_order_and_later_options_win),
        cmocka_unit_test(forced_attributes_add_up),
        cmocka_unit_test(ptx_is_measured_without_blanks_and_keeps_its_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
