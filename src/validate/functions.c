// A call is timed by this process's clock, from a flag that it raises in the window to one that the
// runner raises once the whole device is idle.
#include "validate/functions.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "validate/turns.h"
#include "validate/types/declaration.h"

enum { FLAG_NONE, FLAG_READY, FLAG_GO, FLAG_DONE };
enum { WARMING_ROUNDS = 2 };
// A short call is slow when Python comes to it cold, as no loop of a real program does.
enum { REHEARSALS = 8, SHORT_CALL_MICROSECONDS = 5000 };
// A first call may import, compile and autotune.
enum { FIRST_CALL_SECONDS = 100 };
// Much of a short call is Python's own time, which differs more between processes than a kernel's.
#define PROCESS_BIAS 0.03
#define TIMING_SECONDS 5.0
// A candidate may be so many times as far from the reference as that is from the exact result.
#define ROUNDING_MARGIN 3.0
#define MOST_ATOL_GROWTH 16.0

static bool start(const struct function_judge *judge, struct function_side *side,
                  struct error *error) {
    const char *line[] = {judge->python, judge->runner, side->function, judge->inputs, NULL};
    return peer_start(&side->peer, line, true, error);
}

// One call ---------------------------------------------------------------------------------------

// Two sides in step. The candidate's may be absent.
struct duel {
    struct function_judge *judge;
    struct function_side *sides[2];
    struct judgement *judgement;
    struct error *error; // the reference's
    bool has_reference_failed;
    json_t *result_sizes; // the reference's last, so that a side can poison memory of those sizes
    uint64_t seed;
    bool varies, weighs; // the inputs; their ends, as in a long sum
    int rehearsals;      // untimed calls just before each timed one, on the last round's inputs
};

static void allow(const struct duel *duel, int side) {
    const struct function_judge *judge = duel->judge;
    double first = duel->seed || judge->rules->timeout ? 0 : FIRST_CALL_SECONDS;
    peer_allow(&duel->sides[side]->peer,
               side ? first + rules_patience(judge->rules, judge->reference.slowest)
                    : judge->rules->timeout);
}

// Always false.
static bool fail(struct duel *duel, int side, const struct error *error) {
    char when[64];
    snprintf(when, sizeof when, "with seed %" PRIu64, duel->seed);
    if (side)
        judgement_trouble(duel->judgement, duel->sides[side]->peer.trouble, when, error);
    else
        error_set(duel->error, "%s: %s", when, error->message);
    duel->has_reference_failed = !side;
    return false;
}

// Asks each side, and then hears each, so that they work at the same time.
static bool ask_both(struct duel *duel, const char *what, bool shows) {
    struct error error;
    const struct function_judge *judge = duel->judge;
    for (int side = 0; side < 2 && duel->sides[side]; side++) {
        allow(duel, side);
        if (!function_side_tell(duel->sides[side],
                                json_pack("{sssIsbsisfsOsO}", "do", what, "seed",
                                          (json_int_t)duel->seed, "show", shows, "variation",
                                          duel->varies ? judge->variation : 0, "depth",
                                          duel->weighs ? judge->depth : 1.0, "outputs",
                                          judge->outputs, "poisoned", judge->poisoned),
                                &error))
            return fail(duel, side, &error);
    }
    for (int side = 0; side < 2 && duel->sides[side]; side++) {
        allow(duel, side);
        if (!(shows ? function_side_hear_values(duel->sides[side], judge->folder, &error)
                    : function_side_hear_done(duel->sides[side], &error)))
            return fail(duel, side, &error);
    }
    return true;
}

static bool call(struct duel *duel, int index, double *microseconds) {
    struct function_side *side = duel->sides[index];
    struct peer *peer = &side->peer;
    struct error error;
    allow(duel, index);
    peer->window[0] = FLAG_NONE;
    if (!function_side_tell(side,
                            json_pack("{sssO?si}", "do", "call", "poison", duel->result_sizes,
                                      "rehearsals", duel->rehearsals),
                            &error) ||
        !peer_await(peer, FLAG_READY, &error))
        return fail(duel, index, &error);
    double started = now_seconds();
    __atomic_store_n(peer->window, FLAG_GO, __ATOMIC_RELEASE);
    if (!peer_await(peer, FLAG_DONE, &error)) return fail(duel, index, &error);
    double seconds = now_seconds() - started;
    json_t *answer = function_side_hear(side, &error);
    if (!answer) return fail(duel, index, &error);
    side->slowest = MOST(side->slowest, seconds);
    *microseconds = seconds * 1e6;
    if (!index) {
        json_decref(duel->result_sizes);
        duel->result_sizes = json_incref(json_object_get(answer, "sizes"));
    }
    json_decref(answer);
    return true;
}

// Comparing --------------------------------------------------------------------------------------

static const json_t *value_at(const struct function_side *side, size_t at) {
    return json_array_get(json_object_get(side->shown, "values"), at);
}

static bool is_result(const json_t *value) {
    return starts_with(document_get_text(value, "name"), "result");
}

static const struct layout *layout_of_value(struct function_side *side, const json_t *value) {
    return declaration_find_type(&side->arena, document_get_text(value, "type") ?: "")
               ?: layout_of_scalar(SCALAR_UNKNOWN);
}

static double count_of(struct function_side *side, const json_t *value) {
    return (double)document_get_count(value, "bytes") / (double)layout_of_value(side, value)->size;
}

// How many inputs there are for each of its elements.
static double depth_of(struct function_side *reference, const json_t *output) {
    double most = 1;
    DOCUMENT_EACH (value, reference->shown, "values")
        if (!is_result(value)) most = MOST(most, count_of(reference, value));
    return most / MOST(count_of(reference, output), 1);
}

static bool survey_value(struct duel *duel, size_t at, bool is_output,
                         struct comparison *comparison, struct survey *survey) {
    const struct function_judge *judge = duel->judge;
    struct function_side *reference = duel->sides[0];
    const json_t *value = value_at(reference, at);
    struct leniency leniency = {
        .given = is_output ? judge->rules->tolerance : (struct tolerance){0, 0},
        .depth = depth_of(reference, value),
        .factor = 1,
        .atol_growth = document_get_real(judge->atol_growth, document_get_text(value, "name")),
        .is_for_varied = is_output && duel->varies};
    *comparison = (struct comparison){
        .extent = {.layout = layout_of_value(reference, value),
                   .end = (int64_t)reference->blobs[at].size},
        .expected.blob = &reference->blobs[at],
        .survey = survey,
        .equal_nan = judge->rules->equal_nan || !is_output,
        .skips_infinite = leniency.is_for_varied,
    };
    struct error error;
    return compare_survey(&comparison->extent, &comparison->expected, &leniency, &reference->arena,
                          survey, &error) ||
           fail(duel, 0, &error);
}

// A result, or an input that the reference changed.
static bool is_output(const json_t *value) {
    return is_result(value) || document_get_flag(value, "changed");
}

static bool check_forms(struct duel *duel, enum trial trial) {
    for (size_t at = 0; value_at(duel->sides[0], at) || value_at(duel->sides[1], at); at++) {
        const char *names[2], *forms[2];
        for (int side = 0; side < 2; side++) {
            names[side] =
                document_get_text(value_at(duel->sides[side], at), "name") ?: "nothing more";
            forms[side] = document_get_text(value_at(duel->sides[side], at), "form") ?: "";
        }
        if (strcmp(names[0], names[1]) == 0 && strcmp(forms[0], forms[1]) == 0 &&
            duel->sides[0]->blobs[at].size == duel->sides[1]->blobs[at].size)
            continue;
        judgement_add_mismatch(
            duel->judgement, "form",
            &(struct occasion){trial, "seed", duel->seed, names[0], false, false});
        judgement_rule(
            duel->judgement, trial == TRIAL_INPUT ? VERDICT_INPUTS_DIFFER : VERDICT_WRONG,
            "%sit has %s%s%s, where the reference has %s%s%s",
            trial == TRIAL_INPUT ? "the two sides' inputs differ: " : "", names[1],
            *forms[1] ? " as " : "", forms[1], names[0], *forms[0] ? " as " : "", forms[0]);
        return false;
    }
    return true;
}

static bool is_named(const struct rules *rules, enum naming_kind kind, const char *name) {
    bool named = false;
    for (struct naming *naming = rules->namings; naming < rules->namings + rules->naming_count;
         naming++)
        if (naming->kind == kind && strcmp(naming->name, name) == 0)
            named = naming->was_used = true;
    return named;
}

static bool check_values(struct duel *duel, enum trial trial) {
    const struct rules *rules = duel->judge->rules;
    struct judgement *judgement = duel->judgement;
    if (!check_forms(duel, trial)) return false;
    const json_t *value;
    for (size_t at = 0; (value = value_at(duel->sides[0], at)); at++) {
        struct occasion occasion = {trial, "seed", duel->seed, document_get_text(value, "name"),
                                    false, false};
        struct comparison comparison;
        struct survey survey;
        struct difference difference;
        struct error error;
        bool is_kept_input = trial != TRIAL_INPUT && !is_output(value);
        if (!duel->sides[0]->blobs[at].size || is_named(rules, NAMING_IGNORE, occasion.array) ||
            (is_kept_input && is_named(rules, NAMING_SCRATCH, occasion.array)))
            continue;
        if (!survey_value(duel, at, is_output(value), &comparison, &survey)) return false;
        comparison.actual.blob = &duel->sides[1]->blobs[at];
        if (!compare_arrays(&comparison, &difference, &error)) return fail(duel, 0, &error);
        judgement->arrays_compared += trial == TRIAL_OUTPUT && !is_kept_input;
        if (comparison.skips_infinite ? varied_difference_is_slight(&difference, &survey)
                                      : !difference.count)
            continue;
        if (is_kept_input)
            judgement_rule(judgement, VERDICT_WRONG,
                           "it overwrites its input %s with seed %" PRIu64
                           ", in %s element%s. If it may, give --scratch %s",
                           occasion.array, duel->seed, GROUPED(difference.count),
                           plural(difference.count), occasion.array);
        judgement_add_difference(judgement, &occasion, &comparison, &difference);
    }
    return !judgement->verdict;
}

// Trials -----------------------------------------------------------------------------------------

static bool try_seed(struct duel *duel) {
    double ignored;
    duel->judgement->launches_compared++;
    return ask_both(duel, "generate", true) && check_values(duel, TRIAL_INPUT) &&
           call(duel, 0, &ignored) && call(duel, 1, &ignored) && ask_both(duel, "show", true) &&
           check_values(duel, TRIAL_OUTPUT);
}

static bool try_varied_inputs(struct duel *duel) {
    double ignored;
    duel->varies = duel->weighs = duel->judge->variation;
    bool passed = !duel->varies || (ask_both(duel, "generate", false) && call(duel, 0, &ignored) &&
                                    call(duel, 1, &ignored) && ask_both(duel, "show", true) &&
                                    check_values(duel, TRIAL_VARIED));
    duel->seed++;
    duel->varies &= duel->judge->ignores_seed;
    duel->weighs = false;
    return passed;
}

// Each round has new inputs, so a remembered result is of no use. A side cannot tell which will be
// checked, and the last always is.
static bool run_rounds(struct duel *duel, struct rounds *rounds) {
    double started = now_seconds(), checking = 0;
    for (size_t round = 0;; round++, duel->seed++) {
        double microseconds[2];
        int first = !reference_goes_first(round);
        if (!ask_both(duel, "generate", false) || !call(duel, first, &microseconds[first]) ||
            !call(duel, !first, &microseconds[!first]))
            return false;
        duel->rehearsals =
            MOST(microseconds[0], microseconds[1]) < SHORT_CALL_MICROSECONDS ? REHEARSALS : 0;
        if (round >= WARMING_ROUNDS) {
            rounds->reference[rounds->count] = microseconds[0];
            rounds->candidate[rounds->count++] = microseconds[1];
        }
        double now = now_seconds(), spent = now - started;
        bool is_last =
            rounds->count == MOST_ROUNDS ||
            (rounds->count >= LEAST_ROUNDS && rounds->count % 2 == 0 && spent > TIMING_SECONDS);
        if (!is_last && checking > MOST(spent, TIMING_SECONDS) / 2) continue;
        if (!ask_both(duel, "show", true) || !check_values(duel, TRIAL_AFTER_TIMING)) return false;
        checking += now_seconds() - now;
        if (is_last) return true;
    }
}

static void time_calls(struct duel *duel) {
    struct judgement *judgement = duel->judgement;
    if (!duel->judge->uses_gpu || !duel->judge->rules->times) {
        error_set(&judgement->why_untimed,
                  duel->judge->uses_gpu ? "--no-timing was given" : "the reference uses no GPU");
        return;
    }
    struct rounds rounds = {0};
    if (!turn_to_time())
        judgement_remark(duel->judge->document,
                         "another Kernhone was using the GPU during the timing");
    if (run_rounds(duel, &rounds)) judgement->speedup = speedup_estimate(&rounds, PROCESS_BIAS);
    turn_end();
}

// The reference starts anew too, since a function may keep state from one call to the next.
bool functions_judge(struct function_judge *judge, const char *function,
                     struct judgement *judgement, struct error *error) {
    struct function_side candidate = {.function = function};
    struct duel duel = {.judge = judge,
                        .sides = {&judge->reference, &candidate},
                        .judgement = judgement,
                        .error = error};
    bool going = start(judge, &judge->reference, error) && start(judge, &candidate, error);
    if (!going) judgement_trouble(judgement, TROUBLE_OWN, "at all", error);
    turn_to_work();
    while (going && duel.seed < judge->seeds)
        if ((going = try_seed(&duel))) duel.seed++;
    going = going && try_varied_inputs(&duel);
    turn_end();
    if (going) time_calls(&duel);
    peer_doom(&judge->reference.peer);
    function_side_stop(&candidate);
    function_side_stop(&judge->reference);
    json_decref(duel.result_sizes);
    return !duel.has_reference_failed;
}

// The reference alone ----------------------------------------------------------------------------

// NULL if the experiment ends its process.
static json_t *experiment(struct function_judge *judge, const char *what) {
    enum { MOST_CALLS = 10 };
    struct function_side *side = &judge->reference;
    struct error ignored;
    peer_allow(&side->peer, MOST_CALLS * rules_patience(judge->rules, side->slowest));
    return function_side_tell(side, json_pack("{sssf}", "do", what, "depth", judge->depth),
                              &ignored)
               ? function_side_hear(side, &ignored)
               : NULL;
}

static void study_inputs(struct function_judge *judge) {
    DOCUMENT_EACH (value, judge->reference.shown, "values") {
        if (document_get_flag(value, "changed"))
            json_array_append(judge->outputs, json_object_get(value, "name"));
        if (is_output(value) &&
            scalar_is_float(layout_of_value(&judge->reference, value)->fields->scalar))
            judge->depth = MOST(judge->depth, depth_of(&judge->reference, value));
    }
    json_t *found = experiment(judge, "study inputs");
    DOCUMENT_EACH (name, found, "only_written")
        if (json_is_string(name) &&
            !is_named(judge->rules, NAMING_NO_POISON, json_string_value(name)))
            json_array_append(judge->poisoned, (json_t *)name);
    judge->variation = judge->rules->varies ? (int)document_get_count(found, "variation") : 0;
    judge->ignores_seed = document_get_flag(found, "ignores_seed");
    if (!found)
        judgement_remark(judge->document,
                         "the inputs were not varied, since the reference then fails");
    if (judge->ignores_seed && !judge->variation)
        judgement_remark(
            judge->document,
            "the inputs are the same for every seed, so a remembered result would pass");
    json_decref(found);
}

// Eager code rounds to 16 bits after each step, where a fused kernel rounds once.
static bool study_rounding(struct duel *duel) {
    json_t *found = experiment(duel->judge, "study rounding");
    const json_t *value;
    bool done = true;
    for (size_t at = 0; done && (value = value_at(duel->sides[0], at)); at++) {
        const char *name = document_get_text(value, "name");
        double error = document_get_real(found, name);
        struct comparison comparison;
        struct survey survey;
        if (error > 0 && (done = survey_value(duel, at, true, &comparison, &survey)))
            document_put_real(
                duel->judge->atol_growth, name,
                LEAST(ROUNDING_MARGIN * error / survey.tolerances->atol, MOST_ATOL_GROWTH));
    }
    json_decref(found);
    return done;
}

static bool describe_outputs(struct duel *duel) {
    struct function_judge *judge = duel->judge;
    const json_t *value;
    for (size_t at = 0; (value = value_at(&judge->reference, at)); at++) {
        const char *name = document_get_text(value, "name");
        struct comparison comparison;
        struct survey survey;
        if (is_named(judge->rules, NAMING_IGNORE, name) || !is_output(value) ||
            !judge->reference.blobs[at].size)
            continue;
        if (!survey_value(duel, at, true, &comparison, &survey)) return false;
        const struct layout *layout = comparison.extent.layout;
        judgement_describe_output(judge->document, name, layout,
                                  layout->fields->scalar ? "python" : NULL, &survey);
    }
    const char *device = document_get_text(judge->reference.shown, "gpu");
    judge->uses_gpu = device;
    document_put_text(judge->document, "origin", "measured");
    document_put_text(judge->document, "device", device ?: "CPU");
    return true;
}

bool functions_study(struct function_judge *judge, struct error *error) {
    struct duel duel = {.judge = judge, .sides = {&judge->reference}, .error = error};
    double ignored;
    judge->depth = 1;
    if (!(judge->outputs = json_array()) || !(judge->poisoned = json_array()) ||
        !(judge->atol_growth = json_object()))
        return FAIL_NO_MEMORY(error);
    if (!start(judge, &judge->reference, error)) return false;
    turn_to_work();
    bool done = ask_both(&duel, "generate", false) && call(&duel, 0, &ignored) &&
                ask_both(&duel, "show", true);
    if (done) study_inputs(judge);
    done = done && study_rounding(&duel) && describe_outputs(&duel);
    function_side_stop(&judge->reference);
    turn_end();
    json_decref(duel.result_sizes);
    return done;
}

void functions_close(struct function_judge *judge) {
    json_decref(judge->outputs);
    json_decref(judge->poisoned);
    json_decref(judge->atol_growth);
}
