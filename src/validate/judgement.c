#include "validate/judgement.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_MISMATCHES = 20, MOST_LISTED = 100 };

void judgement_rule(struct judgement *judgement, enum verdict verdict, const char *format, ...) {
    if (judgement_has_failed(judgement) || (judgement->verdict && verdict < VERDICT_WRONG)) return;
    judgement->verdict = verdict;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(judgement->reason.message, sizeof judgement->reason.message, format, arguments);
    va_end(arguments);
}

void judgement_trouble(struct judgement *judgement, enum trouble trouble, const char *when,
                       const struct error *error) {
    static const enum verdict verdicts[] = {[TROUBLE_OWN] = VERDICT_UNDECIDED,
                                            [TROUBLE_CRASH] = VERDICT_CRASHED,
                                            [TROUBLE_TIMEOUT] = VERDICT_TIMED_OUT};
    judgement_rule(judgement, verdicts[trouble], "%s%s%s%s",
                   trouble == TROUBLE_TIMEOUT ? "it timed out "
                   : trouble == TROUBLE_CRASH ? "it crashed "
                                              : "it could not be judged ",
                   when, ": ", error->message);
}

void judgement_gate(struct judgement *judgement, const struct rules *rules) {
    const struct speedup *speedup = &judgement->speedup;
    if (!rules->min_speedup || judgement->verdict) return;
    if (!speedup->rounds)
        judgement_rule(judgement, VERDICT_UNDECIDED,
                       "it is right, but --min-speedup needs a time: %s",
                       judgement->why_untimed.message);
    else if (speedup->low < rules->min_speedup)
        judgement_rule(judgement, VERDICT_TOO_SLOW,
                       "it is right, but its speed-up of %.3f (%.3f to %.3f) is not surely the %g "
                       "that --min-speedup asks",
                       speedup->estimate, speedup->low, speedup->high, rules->min_speedup);
}

const char *spoken_name(char *buffer, const char *name) {
    const char *what = starts_with(name, "0x")         ? "the memory at "
                       : isdigit((unsigned char)*name) ? "argument "
                                                       : "";
    snprintf(buffer, SPOKEN_BYTES, "%s%s", what, name);
    return buffer;
}

// Mismatches -------------------------------------------------------------------------------------

json_t *judgement_add_mismatch(struct judgement *judgement, const char *kind,
                               const struct occasion *occasion) {
    if (!judgement->mismatches) judgement->mismatches = json_array();
    if (json_array_size(judgement->mismatches) >= MOST_MISMATCHES) return NULL;
    json_t *item = document_append(judgement->mismatches, json_object());
    document_put_text(item, "kind", kind);
    document_put_count(item, occasion->counted, occasion->number);
    document_put_text(item, "argument", occasion->array);
    return item;
}

// JSON has neither NaN nor the upper half of uint64, so those are text.
static void put_value(json_t *item, const char *key, enum scalar scalar, uint64_t bits) {
    double value = scalar_value(scalar, bits);
    if (scalar == SCALAR_POINTER)
        document_put_format(item, key, "0x%" PRIx64, bits);
    else if (scalar == SCALAR_UINT64 && bits >> 63)
        document_put_format(item, key, "%" PRIu64, bits);
    else if (!scalar_is_float(scalar))
        document_put(
            item, key,
            json_integer(scalars[scalar].bytes == 8 ? (json_int_t)bits : (json_int_t)value));
    else if (isfinite(value))
        document_put_real(item, key, value);
    else
        document_put_text(item, key, isnan(value) ? "nan" : value > 0 ? "inf" : "-inf");
}

static void put_sample(json_t *mismatch, const char *key, const struct layout *layout,
                       const struct sample *sample) {
    json_t *item = document_put(mismatch, key, json_object());
    const struct field *field = sample->field;
    int64_t index = floor_divide(sample->offset, layout->size);
    uint64_t within = (uint64_t)(sample->offset - index * (int64_t)layout->size) - field->offset;
    document_put(item, "index", json_integer(index));
    if (field->count > 1)
        document_put_format(item, "field", "%s[%" PRIu64 "]", field->name,
                            within / scalars[field->scalar].bytes);
    else
        document_put_text(item, "field", *field->name ? field->name : NULL);
    put_value(item, "reference", field->scalar, sample->expected);
    put_value(item, "candidate", field->scalar, sample->actual);
}

static void put_difference(json_t *item, const struct comparison *comparison,
                           const struct difference *difference) {
    const struct layout *layout = comparison->extent.layout;
    struct tolerance tolerance =
        comparison->survey->tolerances[difference->worst.field - layout->fields];
    document_put_text(item, "type", layout->name);
    document_put_count(item, "count", difference->count);
    document_put_count(item, "elements", comparison->survey->elements);
    put_sample(item, "first", layout, &difference->first);
    put_sample(item, "worst", layout, &difference->worst);
    document_put_real(item, "max_difference", difference->most);
    document_put_real(item, "mean_difference", difference->sum / (double)difference->count);
    document_put_real(item, "atol", tolerance.atol);
    document_put_real(item, "rtol", tolerance.rtol);
}

static void add_advice(struct text *reason, const struct occasion *occasion,
                       const struct difference *difference) {
    const struct sample *first = &difference->first;
    bool is_nan = isnan(scalar_value(first->field->scalar, first->actual));
    if (isnan(scalar_value(first->field->scalar, first->expected)) && is_nan)
        text_add(reason, ". Both have NaN there; if that is meant, give --equal-nan");
    else if (occasion->trial == TRIAL_VARIED)
        text_add(reason,
                 ". If it may count on a property of its inputs, such as their order or sign, give "
                 "--no-variation");
    else if (occasion->was_poisoned && (difference->poisoned == difference->count || is_nan))
        text_format(reason,
                    ". It %s what the reference overwrites. If it may count on what was there, "
                    "give --no-poison %s",
                    difference->poisoned == difference->count ? "skips or adds to"
                                                              : "makes NaN, or reads",
                    occasion->array);
}

void judgement_add_difference(struct judgement *judgement, const struct occasion *occasion,
                              const struct comparison *comparison,
                              const struct difference *difference) {
    static const char *const kinds[] = {"input", "output", "varied", "after-timing", "reordered"};
    static const char *const leads[] = {"the two sides' inputs differ: ", "",
                                        "it is right only for its own inputs: with others, ",
                                        "it was right at first, but when it was timed, ",
                                        ("it lacks a barrier, or reads shared memory that it never "
                                         "wrote: with its warps in another "
                                         "order and that memory not cleared, ")};
    // Bytes that still hold their poison are wrong, whatever their type.
    bool is_unknown =
        occasion->trial != TRIAL_INPUT && difference->unknown == difference->count &&
        (difference->poisoned < difference->count || difference->count < sizeof(float));
    json_t *item = judgement_add_mismatch(
        judgement, is_unknown ? "unknown-type" : kinds[occasion->trial], occasion);
    if (item) put_difference(item, comparison, difference);
    if (item && occasion->was_poisoned) document_put_count(item, "unwritten", difference->poisoned);

    struct text reason = {0};
    text_format(&reason, "%s%s of %s %s of %s differ%s in %s %" PRIu64,
                is_unknown ? "" : leads[occasion->trial], GROUPED(difference->count),
                GROUPED(comparison->survey->elements),
                difference->unknown == difference->count ? "bytes" : "elements",
                SPOKEN(occasion->array), difference->count == 1 ? "s" : "", occasion->counted,
                occasion->number);
    if (is_unknown && strcmp(occasion->counted, "launch") == 0)
        text_format(&reason, ", and their type is unknown. Give it, as in --arg %s=float",
                    occasion->array);
    else if (is_unknown)
        text_add(&reason, ", and Kernhone has no tolerance for their type. Return them as another");
    else if (occasion->is_variable)
        text_format(
            &reason,
            ", and so do their results. If that variable is part of the change, give --ignore %s",
            occasion->array);
    else if (occasion->trial == TRIAL_INPUT)
        text_add(&reason,
                 strcmp(occasion->counted, "seed") == 0
                     ? ". Make them from the parameter `seed`, or with the global generators"
                     : ". Give both the same data, with a fixed seed");
    else if (occasion->trial != TRIAL_REORDERED)
        add_advice(&reason, occasion, difference);
    judgement_rule(judgement,
                   is_unknown                       ? VERDICT_UNDECIDED
                   : occasion->trial == TRIAL_INPUT ? VERDICT_INPUTS_DIFFER
                                                    : VERDICT_WRONG,
                   "%s", text_string(&reason));
    text_free(&reason);
}

// Documents --------------------------------------------------------------------------------------

static json_t *describe_speedup(const struct speedup *speedup) {
    if (!speedup->rounds) return json_null();
    json_t *item = json_object();
    document_put_real(item, "estimate", speedup->estimate);
    document_put_real(item, "low", speedup->low);
    document_put_real(item, "high", speedup->high);
    document_put_text(item, "verdict",
                      speedup->low > 1    ? "faster"
                      : speedup->high < 1 ? "slower"
                                          : "no-difference");
    document_put_real(item, "reference_us", speedup->reference);
    document_put_real(item, "candidate_us", speedup->candidate);
    document_put_count(item, "rounds", speedup->rounds);
    return item;
}

json_t *judgement_describe(struct judgement *judgement, const char *name) {
    static const char *const verdicts[] = {"valid",   "undecided", "inputs-differ", "wrong",
                                           "crashed", "timed-out", "unbuilt",       "too-slow"};
    bool is_right = !judgement->verdict || judgement->verdict == VERDICT_TOO_SLOW;
    if (!is_right) judgement->speedup.rounds = 0;
    json_t *item = json_object();
    document_put_text(item, "name", name);
    document_put(item, "valid", json_boolean(!judgement->verdict));
    document_put_text(item, "verdict", verdicts[judgement->verdict]);
    document_put_text(item, "reason", judgement->verdict ? judgement->reason.message : NULL);
    document_put_count(item, "launches_compared", judgement->launches_compared);
    document_put_count(item, "arrays_compared", judgement->arrays_compared);
    document_put(item, "mismatches", judgement->mismatches ?: json_array());
    document_put(item, "speedup", describe_speedup(&judgement->speedup));
    document_put_text(item, "speedup_reason",
                      judgement->speedup.rounds         ? NULL
                      : *judgement->why_untimed.message ? judgement->why_untimed.message
                                                        : "only what is right is timed");
    json_t *transactions =
        document_put(item, "transactions",
                     judgement->has_transactions && is_right ? json_object() : json_null());
    if (json_is_object(transactions)) {
        document_put_count(transactions, "reference", judgement->reference_transactions);
        document_put_count(transactions, "candidate", judgement->candidate_transactions);
    }
    *judgement = (struct judgement){0};
    return item;
}

void judgement_remark(json_t *document, const char *format, ...) {
    struct error remark;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(remark.message, sizeof remark.message, format, arguments);
    va_end(arguments);
    DOCUMENT_EACH (old, document, "remarks")
        if (strcmp(json_string_value(old), remark.message) == 0) return;
    if (document_get_size(document, "remarks") < MOST_LISTED)
        document_append(json_object_get(document, "remarks"), document_text(remark.message));
}

void judgement_describe_output(json_t *document, const char *name, const struct layout *layout,
                               const char *type_source, const struct survey *survey) {
    if (survey->zeros_pass)
        judgement_remark(
            document,
            survey->is_zero
                ? "zeros would pass for %s: the reference writes nothing else"
                : "zeros would pass for %s: all its values are within the tolerance of 0",
            SPOKEN(name));
    DOCUMENT_EACH (old, document, "arrays")
        if (strcmp(document_get_text(old, "name"), name) == 0) return;
    if (document_get_size(document, "arrays") >= MOST_LISTED) return;
    struct tolerance widest = {0, 0};
    for (size_t at = 0; at < layout->field_count; at++)
        widest = (struct tolerance){fmax(widest.atol, survey->tolerances[at].atol),
                                    fmax(widest.rtol, survey->tolerances[at].rtol)};
    json_t *item = document_append(json_object_get(document, "arrays"), json_object());
    document_put_text(item, "name", name);
    document_put_text(item, "type", type_source ? layout->name : NULL);
    document_put_text(item, "type_source", type_source);
    document_put_count(item, "elements", survey->elements);
    document_put_real(item, "atol", widest.atol);
    document_put_real(item, "rtol", widest.rtol);
}
