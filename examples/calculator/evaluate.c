#include "evaluate.h"

#include <stdbool.h>
#include <stddef.h>

enum { DEEPEST = 100 };

struct reader {
    const char *next, *fault;
    int depth;
};

static long fail(struct reader *reader, const char *fault) {
    if (!reader->fault) reader->fault = fault;
    return 0;
}

static char peek(struct reader *reader) {
    while (*reader->next == ' ') reader->next++;
    return *reader->next;
}

static bool take(struct reader *reader, char wanted) {
    if (reader->fault || peek(reader) != wanted) return false;
    reader->next++;
    return true;
}

static long read_sum(struct reader *reader);

static long read_factor(struct reader *reader) {
    long value = 0;
    if (take(reader, '(')) {
        if (++reader->depth > DEEPEST) return fail(reader, "it is nested too deeply");
        value = read_sum(reader);
        reader->depth--;
        return take(reader, ')') ? value : fail(reader, "a bracket is not closed");
    }
    if (peek(reader) < '0' || peek(reader) > '9') return fail(reader, "a number is missing");
    while (*reader->next >= '0' && *reader->next <= '9')
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *reader->next++ - '0', &value))
            return fail(reader, "a number is too large");
    return value;
}

static long read_divisor(struct reader *reader, long dividend) {
    long divisor = read_factor(reader), unused;
    if (divisor && (divisor != -1 || !__builtin_sub_overflow(0, dividend, &unused))) return divisor;
    return 1 + fail(reader, "that cannot be divided");
}

static long read_product(struct reader *reader) {
    for (long value = read_factor(reader);;) {
        if (take(reader, '/'))
            value /= read_divisor(reader, value);
        else if (take(reader, '%'))
            value %= read_divisor(reader, value);
        else if (!take(reader, '*'))
            return value;
        else if (__builtin_mul_overflow(value, read_factor(reader), &value))
            return fail(reader, "a product is too large");
    }
}

static long read_sum(struct reader *reader) {
    for (long value = read_product(reader);;) {
        bool adds = take(reader, '+');
        if (!adds && !take(reader, '-')) return value;
        long term = read_product(reader);
        if (adds ? __builtin_add_overflow(value, term, &value)
                 : __builtin_sub_overflow(value, term, &value))
            return fail(reader, "a sum is too large");
    }
}

const char *evaluate(const char *text, long *value) {
    struct reader reader = {text, NULL, 0};
    *value = read_sum(&reader);
    if (peek(&reader)) fail(&reader, "it goes on after its end");
    return reader.fault;
}
