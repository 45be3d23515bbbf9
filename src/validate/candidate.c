#include "validate/candidate.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "validate/turns.h"

enum { WATCH_SECONDS = 60 };
// From one launch to the next, drift may grow by ten so many times. A greater leap is other data.
enum { DRIFT_STEPS = 2 };

static struct occasion occasion_of(const struct pairing *pairing, enum trial trial,
                                   const char *array) {
    return (struct occasion){.trial = trial,
                             .counted = "launch",
                             .number = pairing->expectation->launch->number,
                             .array = array};
}

bool hearing_trouble(struct hearing *hearing, const struct replayer *replayer,
                     const struct pairing *pairing, const char *how, const struct error *error) {
    char when[200];
    snprintf(when, sizeof when, "in a replay of launch %" PRIu64 "%s",
             pairing->expectation->launch->number, how);
    judgement_trouble(hearing->judgement, replayer ? replayer->trouble : TROUBLE_OWN, when, error);
    return false;
}

// Inputs -----------------------------------------------------------------------------------------

struct input_check {
    struct comparison comparison;
    struct survey survey;
    struct difference difference;
    double drift; // the least that covers the difference; 0 if none may
};

// Rounding in earlier launches may pile up in the inputs of later ones. Each launch is then given
// the reference's inputs, and so is judged on its own.
static bool measure_drift(struct hearing *hearing, struct pair *pair, struct input_check *check,
                          struct error *error) {
    if (!compare_arrays(&check->comparison, &check->difference, error)) return false;
    check->drift = hearing->drift;
    if (!check->difference.count) return true;
    check->comparison.survey = &check->survey;
    for (int step = 0; step <= (hearing->has_drifted ? DRIFT_STEPS : 0);
         step++, check->drift *= 10) {
        struct leniency leniency = {.given = {-1, -1}, .depth = 1, .factor = check->drift};
        if (!compare_survey(&check->comparison.extent, &check->comparison.expected, &leniency,
                            &hearing->arena, &check->survey, error) ||
            !compare_arrays(&check->comparison, &check->difference, error))
            return false;
        if (!check->difference.count ||
            (hearing->has_drifted && !check->difference.unknown &&
             varied_difference_is_slight(&check->difference, &check->survey)))
            return pair->takes_input = true;
    }
    check->drift = 0;
    return true;
}

// An input that was only guessed may hold anything where it is not read, and a variable may be a
// table that each side lays out in its own way. These count only to explain outputs that differ.
static bool is_doubtful(const struct pairing *pairing, const struct array *array) {
    return array->is_guessed ||
           memory_is_variable(&pairing->expectation->launch->memories[array->memory]);
}

static bool check_inputs(struct hearing *hearing, struct pairing *pairing, bool explains) {
    bool agree = true;
    double drift = hearing->drift;
    ARRAY_EACH (pair, &pairing->pairs) {
        const struct array *array = pair->array;
        bool counts = is_doubtful(pairing, array) == explains;
        if (!pair->is_found || !array->read_bytes || array->is_ignored || pair->takes_input ||
            (!counts && (explains || !hearing->has_drifted)))
            continue;
        struct input_check check = {.comparison = pairing_inputs(pairing, pair)};
        struct error error;
        if (!measure_drift(hearing, pair, &check, &error))
            return hearing_trouble(hearing, NULL, pairing, "", &error);
        drift = MOST(drift, check.drift);
        if (check.drift || !counts) continue;
        struct occasion occasion = occasion_of(pairing, TRIAL_INPUT, array->name);
        occasion.is_variable =
            memory_is_variable(&pairing->expectation->launch->memories[array->memory]);
        judgement_add_difference(hearing->judgement, &occasion, &check.comparison,
                                 &check.difference);
        agree = false;
    }
    hearing->drift = drift;
    return agree;
}

// A number that is passed by value may differ for good reason, as when it counts vectors.
static void explain_by_arguments(struct hearing *hearing, const struct pairing *pairing) {
    const struct expectation *expectation = pairing->expectation;
    const struct captured_launch *wanted = expectation->launch, *own = pairing->launch;
    struct error *reason = &hearing->judgement->reason;
    for (uint32_t at = 0;
         own->parameter_count == wanted->parameter_count && at < own->parameter_count; at++) {
        const struct typed *typed = &expectation->signature->parameters[at];
        enum scalar scalar = typed->layout && typed->layout->field_count == 1
                                 ? typed->layout->fields->scalar
                                 : SCALAR_UNKNOWN;
        uint64_t expected = 0, actual = 0;
        if (!scalar || scalar == SCALAR_POINTER ||
            own->parameters[at].size != scalars[scalar].bytes ||
            wanted->parameters[at].size != scalars[scalar].bytes)
            continue;
        memcpy(&expected, wanted->arguments + wanted->parameters[at].offset, scalars[scalar].bytes);
        memcpy(&actual, own->arguments + own->parameters[at].offset, scalars[scalar].bytes);
        if (expected == actual || capture_find_memory(wanted, expected)) continue;
        error_set(reason, "%s. Note that an input differs too: %s is %.9g, where the reference has %.9g", reason->message,
                  SPOKEN(typed->name ?: arena_format(&hearing->arena, "%" PRIu32, at) ?: ""), scalar_value(scalar, actual), scalar_value(scalar, expected));
    }
}

// Outputs ----------------------------------------------------------------------------------------

static bool has_room_for_outputs(struct hearing *hearing, const struct pairing *pairing) {
    ARRAY_EACH (pair, &pairing->pairs) {
        const struct array *array = pair->array;
        const char *name = array->name;
        if (!array_is_output(array)) continue;
        if (!pair->is_found && starts_with(name, "0x"))
            judgement_rule(hearing->judgement, VERDICT_UNDECIDED,
                           "the reference writes %s, and no pointer that it reads leads there",
                           SPOKEN(name));
        else if (!pair->is_found)
            judgement_rule(hearing->judgement, VERDICT_WRONG,
                           "the reference writes %s, and it has no such array. If that is only a "
                           "workspace, give --ignore %s",
                           SPOKEN(name), name);
        else if (pair->origin + array->written.begin < 0 ||
                 pair->origin + array->written.end >
                     (int64_t)pairing->launch->memories[pair->memory].size)
            judgement_rule(hearing->judgement, VERDICT_WRONG,
                           "%s is too small for what the reference writes there", SPOKEN(name));
        else
            continue;
        return false;
    }
    return true;
}

bool hearing_check_outputs(struct hearing *hearing, const struct pairing *pairing,
                           enum trial trial) {
    struct replayer *plain = &hearing->replays->candidate;
    bool all_right = true;
    ARRAY_EACH (pair, &pairing->pairs) {
        if (!array_is_output(pair->array)) continue;
        struct comparison comparison = pairing_outputs(pairing, pair, plain, trial == TRIAL_VARIED);
        struct difference difference;
        struct error error;
        comparison.equal_nan = hearing->reference->rules->equal_nan;
        if (!plain->placed.items[pair->memory].address) {
            judgement_rule(hearing->judgement, VERDICT_WRONG,
                           "the reference writes %s, and it has no such variable",
                           pair->array->name);
            return false;
        }
        if (!compare_arrays(&comparison, &difference, &error))
            return hearing_trouble(hearing, plain, pairing, "", &error);
        if (trial == TRIAL_OUTPUT)
            hearing->has_drifted |= difference.is_inexact && !difference.count;
        if (trial == TRIAL_VARIED ? varied_difference_is_slight(&difference, comparison.survey)
                                  : !difference.count)
            continue;
        struct occasion occasion = occasion_of(pairing, trial, pair->array->name);
        occasion.was_poisoned = trial != TRIAL_VARIED && !pair->array->is_unpoisoned &&
                                pair->array->read_bytes < pair->array->written_bytes;
        judgement_add_difference(hearing->judgement, &occasion, &comparison, &difference);
        all_right = false;
    }
    return all_right;
}

static bool check_strays(struct hearing *hearing, const struct staging *staging,
                         struct replayer *replayer, const struct watched *watched) {
    const struct pairing *pairing = staging->pairing;
    struct stray stray;
    struct error error;
    if (!staging_find_strays(staging, replayer, watched, &stray, &error))
        return hearing_trouble(hearing, replayer, pairing, "", &error);
    if (!stray.bytes && !(watched && watched->stray_write)) return true;
    const struct array *array = stray.bytes ? arrays_at(&pairing->arrays, stray.address) : NULL;
    struct occasion occasion = occasion_of(pairing, TRIAL_OUTPUT, array ? array->name : NULL);
    json_t *item = judgement_add_mismatch(hearing->judgement, "stray-write", &occasion);
    if (!array) {
        judgement_rule(hearing->judgement, VERDICT_WRONG,
                       "it writes outside all its memory in launch %" PRIu64, occasion.number);
        return false;
    }
    int64_t offset = (int64_t)(stray.address - array->pointer);
    if (item) document_put_count(item, "count", stray.bytes);
    if (item) document_put(item, "offset", json_integer(offset));
    judgement_rule(
        hearing->judgement, VERDICT_WRONG,
        "it %s %s in launch %" PRIu64 ", from element %" PRId64
        " on; in all, %s byte%s that the reference does not write. If it may, give --scratch %s",
        stray.hits_input ? "overwrites its input" : "writes outside the reference's results, to",
        SPOKEN(array->name), occasion.number, floor_divide(offset, array->layout->size),
        GROUPED(stray.bytes), plural(stray.bytes), array->name);
    return false;
}

// The emulator's blocks seldom overlap, so there such a race gives the right result.
static bool check_updates(struct hearing *hearing, const struct pairing *pairing,
                          const struct watched *watched) {
    const struct array *array =
        watched->lost_update ? arrays_at(&pairing->arrays, watched->lost_update) : NULL;
    if (!array || array->is_ignored || pairing->expectation->has_lost_update) return true;
    struct occasion occasion = occasion_of(pairing, TRIAL_OUTPUT, array->name);
    judgement_add_mismatch(hearing->judgement, "race", &occasion);
    judgement_rule(
        hearing->judgement, VERDICT_WRONG,
        "it has a race in launch %" PRIu64 ": several blocks update element %" PRId64
        " of %s without an atomic, "
        "and a GPU would lose some of their updates",
        occasion.number,
        floor_divide((int64_t)(watched->lost_update - array->pointer), array->layout->size),
        SPOKEN(array->name));
    return false;
}

// Trials -----------------------------------------------------------------------------------------

// Outputs that differ are no fault of the candidate's if an input that was only guessed differs
// too.
static void explain(struct hearing *hearing, struct pairing *pairing,
                    const struct judgement *before) {
    struct judgement *judgement = hearing->judgement, wrong = *judgement;
    if (judgement->verdict != VERDICT_WRONG) return;
    judgement->verdict = VERDICT_VALID;
    if (!check_inputs(hearing, pairing, true)) {
        if (before->verdict)
            judgement->verdict = before->verdict, judgement->reason = before->reason;
        return;
    }
    *judgement = wrong;
    explain_by_arguments(hearing, pairing);
}

static bool try_own_inputs(struct hearing *hearing, struct case_file *it) {
    struct pairing *pairing = &it->pairing;
    struct replayer *plain = &hearing->replays->candidate;
    struct staging staging = {.pairing = pairing, .poisons = true};
    struct judgement *judgement = hearing->judgement, before = *judgement;
    struct watched watched = {0};
    struct error error;
    if (!staging_write(&staging, plain, &error) ||
        !(plain->watches ? replayer_watch(plain, &watched, &error)
                         : replayer_launch(plain, &error)))
        return hearing_trouble(hearing, plain, pairing, "", &error);
    judgement->has_transactions = plain->watches && hearing->reference->replays.reference.watches &&
                                  strcmp(pairing->launch->texts[TEXT_ARCH],
                                         pairing->expectation->launch->texts[TEXT_ARCH]) == 0;
    if (judgement->has_transactions) {
        judgement->reference_transactions += it->repeats * pairing->expectation->transactions;
        judgement->candidate_transactions += it->repeats * watched.transactions;
    }
    judgement->launches_compared += it->repeats;
    ARRAY_EACH (pair, &pairing->pairs)
        judgement->arrays_compared += array_is_output(pair->array) * it->repeats;
    bool had_drifted = hearing->has_drifted,
         is_right = hearing_check_outputs(hearing, pairing, TRIAL_OUTPUT);
    if (!is_right) {
        hearing->has_drifted = had_drifted;
        explain(hearing, pairing, &before);
    }
    return plain->peer.id && judgement->verdict != VERDICT_INPUTS_DIFFER &&
           check_strays(hearing, &staging, plain, plain->watches ? &watched : NULL) && is_right &&
           check_updates(hearing, pairing, &watched);
}

// A GPU runs warps in any order, and does not clear shared memory. The emulator must be told to be
// like that.
static bool try_other_order(struct hearing *hearing, const struct pairing *pairing) {
    struct replayer *plain = &hearing->replays->candidate;
    struct error error;
    if (plain->runner != RUNNER_EMULATOR || !pairing->expectation->bears_reordering) return true;
    if (!staging_write(&(struct staging){.pairing = pairing, .poisons = true}, plain, &error) ||
        !replayer_launch_unkindly(plain, &error))
        return hearing_trouble(hearing, plain, pairing,
                               " with its warps in another order and its shared memory not cleared",
                               &error);
    return hearing_check_outputs(hearing, pairing, TRIAL_REORDERED);
}

static bool try_varied_inputs(struct hearing *hearing, const struct pairing *pairing) {
    struct replayer *plain = &hearing->replays->candidate;
    struct error error;
    if (!pairing->expectation->varied) return true;
    if (!staging_write(&(struct staging){pairing, true, true, NULL}, plain, &error) ||
        !replayer_launch(plain, &error))
        return hearing_trouble(hearing, plain, pairing,
                               " with varied inputs, which --no-variation turns off", &error);
    return hearing_check_outputs(hearing, pairing, TRIAL_VARIED);
}

// Only patched code shows a write that changes nothing, or lands between allocations.
static void watch_for_strays(struct hearing *hearing, const struct pairing *pairing) {
    struct replayer *watcher = hearing->replays->watcher;
    struct staging staging = {.pairing = pairing, .poisons = true};
    struct watched watched = {0};
    struct error error;
    if (watcher != &hearing->replays->patched) return;
    watcher->seconds = WATCH_SECONDS;
    if (staging_write(&staging, watcher, &error) && replayer_watch(watcher, &watched, &error)) {
        check_strays(hearing, &staging, watcher, &watched);
        return;
    }
    judgement_remark(hearing->reference->document,
                     "a candidate's accesses could not be watched, so only writes that change its "
                     "memory were seen: %s",
                     error.message);
    hearing->replays->watcher = NULL;
}

static void try_case(struct hearing *hearing, struct case_file *it) {
    hearing->replays->candidate.seconds =
        rules_patience(hearing->reference->rules, it->pairing.expectation->seconds);
    if (!has_room_for_outputs(hearing, &it->pairing) || !check_inputs(hearing, &it->pairing, false))
        return;
    turn_to_work();
    if (try_own_inputs(hearing, it) && try_other_order(hearing, &it->pairing) &&
        try_varied_inputs(hearing, &it->pairing))
        watch_for_strays(hearing, &it->pairing);
    turn_end();
}

static bool open_cases(struct hearing *hearing, const struct capture *capture,
                       struct error *error) {
    struct reference *reference = hearing->reference;
    struct map known = {0}; // to a case's number, from 1
    bool done = true;
    for (size_t at = 0;
         done && at < LEAST(capture->launches.count, reference->capture->launches.count); at++) {
        const struct captured_launch *launch = &capture->launches.items[at];
        const struct expectation *expectation = reference->expectations[at];
        uint64_t key =
            hash_bytes(launch_identity(launch), (const void *)&expectation, sizeof expectation);
        size_t number = (size_t)map_get(&known, key);
        if (number) {
            hearing->cases.items[number - 1].repeats++;
            continue;
        }
        const struct signature *signature = signature_find(&hearing->signatures, launch, error);
        done = signature &&
               ((ARRAY_PUSH(&hearing->cases, (struct case_file){.repeats = 1}) &&
                 map_put(&known, key, (void *)hearing->cases.count)) ||
                FAIL_NO_MEMORY(error)) &&
               pairing_make(&hearing->cases.items[hearing->cases.count - 1].pairing, expectation,
                            launch, signature, reference->rules, &hearing->arena, error);
    }
    map_free(&known);
    return done;
}

void candidate_judge(struct reference *reference, const struct capture *capture,
                     const struct filter *choice, struct judgement *judgement) {
    struct hearing hearing = {
        .reference = reference, .judgement = judgement, .replays = &reference->replays, .drift = 1};
    struct error error;
    replays_serve(hearing.replays, &hearing.replays->candidate, capture, choice);
    if (open_cases(&hearing, capture, &error)) {
        // Once inputs differ, those of all later launches do.
        ARRAY_EACH (it, &hearing.cases)
            if (judgement->verdict <= VERDICT_UNDECIDED) try_case(&hearing, it);
    } else {
        judgement_trouble(judgement, TROUBLE_OWN, "at all", &error);
    }
    replays_release(hearing.replays, NULL);
    if (!judgement->verdict) hearing_time(&hearing);
    ARRAY_EACH (it, &hearing.cases) pairing_free(&it->pairing);
    ARRAY_FREE(&hearing.cases);
    replays_release(hearing.replays, &hearing.replays->candidate);
    signatures_free(&hearing.signatures);
    arena_release(&hearing.arena);
}
