// A formula becomes steps, each after those that it reads, so evaluating is one loop and a term
// that several metrics share is computed once.
#include "analysis/metrics_formula.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"

enum operation {
    CONSTANT,
    INPUT,
    FALLBACK,
    MINIMUM,
    MAXIMUM,
    FLOOR,
    CEILING,
    ADD = '+',
    SUBTRACT = '-',
    MULTIPLY = '*',
    DIVIDE = '/',
};

struct step {
    enum operation operation;
    const struct step *left, *right;
    struct input *input;
    struct value value;
    bool was_evaluated, has_changed; // the latter, in the last evaluation
};

struct parser {
    struct formulas *formulas;
    const char *next;
};

static const struct step *failure(struct formulas *formulas) {
    static const struct step failed = {.value = {NAN, LACK_FORMULA, NULL}};
    formulas->failed = true;
    return &failed;
}

static const struct step *add_step(struct formulas *formulas, struct step step) {
    struct step *kept = arena_copy(&formulas->arena, &step, sizeof step);
    return kept && ARRAY_PUSH(&formulas->steps, kept) ? kept : failure(formulas);
}

static const struct step *combine(struct formulas *formulas, enum operation operation,
                                  const struct step *left, const struct step *right) {
    return add_step(formulas, (struct step){.operation = operation, .left = left, .right = right});
}

static uint64_t input_key(const char *name) {
    return hash_bytes(0, name, strlen(name) - (ends_with(name, "_sum") ? strlen("_sum") : 0));
}

struct input *formulas_input(const struct formulas *formulas, const char *name) {
    return map_get(&formulas->inputs_by_name, input_key(name));
}

static const struct step *compile_input(struct formulas *formulas, const char *name) {
    struct input *input = formulas_input(formulas, name);
    if (!input) {
        struct input fresh = {.name = arena_string(&formulas->arena, name), .number = NAN};
        input = arena_copy(&formulas->arena, &fresh, sizeof fresh);
        if (!fresh.name || !input || !ARRAY_PUSH(&formulas->inputs, input) ||
            !map_put(&formulas->inputs_by_name, input_key(name), input))
            return failure(formulas);
    }
    return add_step(formulas, (struct step){.operation = INPUT, .input = input});
}

static bool take(struct parser *parser, char sign) {
    parser->next += strspn(parser->next, " ");
    if (*parser->next != sign) return false;
    parser->next++;
    return true;
}

static size_t name_length(const char *text) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '.')
        length++;
    return length;
}

size_t formula_next_name(const char **text, const char **name) {
    while (**text) {
        size_t length = name_length(*text);
        *name = *text;
        *text += length ? length : 1;
        if (isalpha((unsigned char)**name) && **text != '(') return length;
    }
    return 0;
}

static const struct step *parse_sum(struct parser *parser);
static const struct step *compile_name(struct formulas *formulas, const char *name);

static const struct step *parse_call(struct parser *parser, const char *name) {
    static const char *const functions[] = {
        [MINIMUM] = "min", [MAXIMUM] = "max", [FLOOR] = "floor", [CEILING] = "ceil"};
    for (enum operation function = MINIMUM; function <= CEILING; function++) {
        if (strcmp(name, functions[function]) != 0) continue;
        const struct step *left = parse_sum(parser), *right = left;
        if (function <= MAXIMUM) right = take(parser, ',') ? parse_sum(parser) : NULL;
        if (right && take(parser, ')')) return combine(parser->formulas, function, left, right);
    }
    return failure(parser->formulas);
}

static const struct step *parse_factor(struct parser *parser) {
    if (take(parser, '(')) {
        const struct step *inner = parse_sum(parser);
        return take(parser, ')') ? inner : failure(parser->formulas);
    }
    size_t length = name_length(parser->next);
    const char *word = length ? arena_copy(&parser->formulas->arena, parser->next, length) : NULL;
    parser->next += length;
    if (!word) return failure(parser->formulas);
    if (isdigit((unsigned char)*word))
        return add_step(parser->formulas, (struct step){.value.number = strtod(word, NULL)});
    return take(parser, '(') ? parse_call(parser, word) : compile_name(parser->formulas, word);
}

static const struct step *parse_product(struct parser *parser) {
    const struct step *product = parse_factor(parser);
    while (take(parser, MULTIPLY) || take(parser, DIVIDE)) {
        enum operation operation = (enum operation)parser->next[-1];
        product = combine(parser->formulas, operation, product, parse_factor(parser));
    }
    return product;
}

static const struct step *parse_sum(struct parser *parser) {
    const struct step *sum = parse_product(parser);
    while (take(parser, ADD) || take(parser, SUBTRACT)) {
        enum operation operation = (enum operation)parser->next[-1];
        sum = combine(parser->formulas, operation, sum, parse_product(parser));
    }
    return sum;
}

static const struct step *compile_absence(struct formulas *formulas, const char *why) {
    return add_step(formulas, (struct step){.value = {NAN, LACK_FORMULA, why}});
}

static const struct step *compile_row(struct formulas *formulas, const struct definition *row) {
    if (!row->formula) return compile_absence(formulas, row->note);
    struct parser parser = {formulas, row->formula};
    const struct step *step = parse_sum(&parser);
    return *parser.next ? failure(formulas) : step;
}

static const struct step *compile_name(struct formulas *formulas, const char *name) {
    uint64_t key = hash_string(0, name);
    const struct step *step = map_get(&formulas->steps_by_name, key);
    if (step) return step;
    for (const struct definition *row = NULL;
         (row = definition_next(name, formulas->family, row));) {
        const struct step *next = compile_row(formulas, row);
        step = step ? combine(formulas, FALLBACK, step, next) : next;
    }
    if (!step)
        step = definition_next(name, FAMILIES_ALL, NULL) ? compile_absence(formulas, NULL)
                                                         : compile_input(formulas, name);
    return map_put(&formulas->steps_by_name, key, (void *)step) ? step : failure(formulas);
}

static bool has_formula(const struct step *step) {
    if (!step->left) return step->value.lack != LACK_FORMULA;
    return has_formula(step->left) && (step->operation == FALLBACK || has_formula(step->right));
}

static void mark_recorded(const struct step *step) {
    if (step->input) step->input->is_recorded = true;
    if (step->left) mark_recorded(step->left);
    if (step->right && step->operation != FALLBACK) mark_recorded(step->right);
}

const struct value *formulas_add(struct formulas *formulas, const char *name) {
    const struct step *step = compile_name(formulas, name);
    if (has_formula(step)) mark_recorded(step);
    return &step->value;
}

static struct value apply(enum operation operation, struct value left, struct value right) {
    if (operation == FALLBACK)
        return left.lack > LACK_DIVISOR && right.lack <= LACK_DIVISOR ? right : left;
    if (left.lack || right.lack) return left.lack >= right.lack ? left : right;
    double a = left.number, b = right.number;
    if (operation == DIVIDE && b == 0) return (struct value){NAN, LACK_DIVISOR, NULL};
    switch (operation) {
    case ADD: return (struct value){.number = a + b};
    case SUBTRACT: return (struct value){.number = a - b};
    case MULTIPLY: return (struct value){.number = a * b};
    case DIVIDE: return (struct value){.number = a / b};
    case MINIMUM: return (struct value){.number = fmin(a, b)};
    case MAXIMUM: return (struct value){.number = fmax(a, b)};
    case FLOOR: return (struct value){.number = floor(a)};
    default: return (struct value){.number = ceil(a)};
    }
}

static bool is_stale(const struct step *step) {
    if (!step->was_evaluated) return true;
    if (!step->input) return step->left && (step->left->has_changed || step->right->has_changed);
    double now = step->input->number, before = step->value.number;
    return isnan(now) ? !isnan(before) : now != before;
}

// Few inputs differ from one launch to the next, so only what depends on those is computed again.
void formulas_evaluate(struct formulas *formulas) {
    ARRAY_EACH (place, &formulas->steps) {
        struct step *step = *place;
        if (!(step->has_changed = is_stale(step))) continue;
        step->was_evaluated = true;
        const struct input *input = step->input;
        if (input)
            step->value = (struct value){
                input->number, isfinite(input->number) ? LACK_NONE : LACK_INPUT, input->name};
        else if (step->left)
            step->value = apply(step->operation, step->left->value, step->right->value);
    }
}

void formulas_free(struct formulas *formulas) {
    ARRAY_FREE(&formulas->inputs);
    ARRAY_FREE(&formulas->steps);
    map_free(&formulas->inputs_by_name);
    map_free(&formulas->steps_by_name);
    arena_release(&formulas->arena);
}
