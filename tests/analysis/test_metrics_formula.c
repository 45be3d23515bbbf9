#include "analysis/metrics_choice.h"
#include "analysis/metrics_inputs.h"
#include "base/text.h"
#include "unit.h"

static void every_row_compiles_to_known_inputs(void **state) {
    (void)state;
    for (unsigned family = 1; family <= FAMILY_COUNTED; family <<= 1) {
        struct formulas formulas = {.family = family};
        for (const struct definition *row = definitions; row->name; row++) {
            assert_true(row->formula || row->note);
            formulas_add(&formulas, row->name);
        }
        assert_false(formulas.failed);
        ARRAY_EACH (input, &formulas.inputs) {
            const char *name = (*input)->name;
            bool is_own = family & (counter_is_nvidias(name) ? FAMILIES_NVIDIA : FAMILIES_AMD);
            if (!input_meaning(name) && !(is_counter_name(name) && is_own))
                fail_msg("%s is no input on %s", name, family_name(family));
        }
        formulas_free(&formulas);
    }
    for (const struct metric *metric = metrics; metric->name; metric++)
        assert_non_null(definition_next(metric->name, FAMILIES_ALL, NULL));
}

static void set(struct formulas *formulas, const char *name, double number) {
    formulas_input(formulas, name)->number = number;
    formulas_evaluate(formulas);
}

static void a_fallback_serves_only_for_absent_counters(void **state) {
    (void)state;
    struct formulas formulas = {.family = FAMILY_CDNA3};
    const struct value *rate = formulas_add(&formulas, "memory.l2_hit_rate");
    assert_false(formulas_input(&formulas, "L2CacheHit")->is_recorded);
    set(&formulas, "TCC_HIT", 1);
    assert_int_equal(rate->lack, LACK_INPUT);
    assert_string_equal(rate->what, "TCC_MISS_sum");
    set(&formulas, "L2CacheHit", 60);
    assert_true(!rate->lack && rate->number == 60);
    set(&formulas, "TCC_MISS_sum", 3);
    assert_true(!rate->lack && rate->number == 25);
    set(&formulas, "TCC_MISS_sum", -1);
    assert_int_equal(rate->lack, LACK_DIVISOR);
    formulas_free(&formulas);
}

static void a_metric_that_the_chip_lacks_records_nothing(void **state) {
    (void)state;
    struct arena arena = {0};
    name_list chosen = {0}, counters = {0};
    assert_true(names_add_words(&chosen, "compute.total_flops, SQ_WAVES sm__x.sum", &arena));
    assert_true(names_add_counters(&counters, &chosen, FAMILY_RDNA3, &arena));
    assert_true(names_have(&counters, "SQ_WAVES"));
    assert_false(names_have(&counters, "sm__x.sum") ||
                 names_have(&counters, "SQ_INSTS_VALU_ADD_F32"));
    ARRAY_FREE(&chosen);
    ARRAY_FREE(&counters);
    arena_release(&arena);
}

// One counter from inside the multiprocessors would make each launch twenty times dearer.
static void hoppers_default_stays_outside_the_multiprocessors(void **state) {
    (void)state;
    struct arena arena = {0};
    name_list chosen = {0}, counters = {0};
    assert_true(names_add_counters(&counters, &chosen, FAMILY_HOPPER, &arena));
    size_t triaged = 0;
    ARRAY_EACH (name, &counters) {
        triaged += starts_with(*name, "TPC.");
        assert_true(starts_with(*name, "TPC.") || starts_with(*name, "gpu__") ||
                    starts_with(*name, "dram__") || starts_with(*name, "lts__"));
    }
    assert_int_equal(triaged, 4); // all that one pass holds
    ARRAY_FREE(&counters);
    arena_release(&arena);
}

static void chips_find_their_families(void **state) {
    (void)state;
    assert_int_equal(family_of("sm_90a"), FAMILY_HOPPER);
    assert_int_equal(family_of("sm_70"), FAMILY_TURING);
    assert_int_equal(family_of("sm_120"), FAMILY_BLACKWELL);
    assert_int_equal(family_of("gfx942:sramecc+:xnack-"), FAMILY_CDNA3);
    assert_int_equal(family_of("gfx1151"), FAMILY_RDNA3);
    assert_int_equal(family_of("gfx906"), FAMILY_OTHER_AMD);
    assert_int_equal(family_of(NULL), FAMILY_OTHER_AMD);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_compiles_to_known_inputs),
        cmocka_unit_test(a_fallback_serves_only_for_absent_counters),
        cmocka_unit_test(a_metric_that_the_chip_lacks_records_nothing),
        cmocka_unit_test(hoppers_default_stays_outside_the_multiprocessors),
        cmocka_unit_test(chips_find_their_families),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
