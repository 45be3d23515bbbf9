#include "validate/types/declaration.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

// Each list of names has a space at both ends. C's integers are worked out from their words.
static const char *const scalar_names[SCALAR_COUNT] = {
    [SCALAR_INT8] = " int8 int8_t i8 ",
    [SCALAR_UINT8] = " uint8 uint8_t u8 uchar bool i1 byte ",
    [SCALAR_INT16] = " int16 int16_t i16 ",
    [SCALAR_UINT16] = " uint16 uint16_t u16 ushort ",
    [SCALAR_INT32] = " int32 int32_t i32 ",
    [SCALAR_UINT32] = " uint32 uint32_t u32 uint ",
    [SCALAR_INT64] = " int64 int64_t i64 ptrdiff_t ssize_t longlong ",
    [SCALAR_UINT64] = " uint64 uint64_t u64 size_t uintptr_t ulong ulonglong ",
    [SCALAR_HALF] = " half __half _Float16 __fp16 float16 f16 fp16 Half half_t __half_raw ",
    [SCALAR_BFLOAT16] =
        (" bfloat16 __nv_bfloat16 nv_bfloat16 __hip_bfloat16 hip_bfloat16 __bf16 bf16 "
         "BFloat16 bfloat16_t "),
    [SCALAR_FLOAT] = " float float32 f32 fp32 ",
    [SCALAR_DOUBLE] = " double float64 f64 fp64 ",
};

static const char qualifiers[] =
    " const volatile restrict __restrict __restrict__ struct class enum "
    "__grid_constant__ register typename ";

static bool is_listed(const char *list, const char *word, size_t length) {
    for (const char *at = list;
         list && length && (at = memmem(at + 1, strlen(at + 1), word, length));)
        if (at[-1] == ' ' && at[length] == ' ') return true;
    return false;
}

static bool is_word_part(char character) {
    return isalnum((unsigned char)character) || character == '_';
}

// The words of C's integer types, summed up.
struct integer {
    bool is_one, is_unsigned;
    uint64_t bytes;
};

static bool add_integer_word(struct integer *integer, const char *word, size_t length) {
    if (!is_listed(" char short int long signed unsigned ", word, length)) return false;
    integer->is_one = true;
    integer->is_unsigned |= *word == 'u';
    if (*word == 'c' || *word == 'l' || starts_with(word, "sh"))
        integer->bytes = *word == 'c' ? 1 : *word == 'l' ? 8 : 2;
    return true;
}

static enum scalar scalar_of(struct integer integer) {
    return scalar_of_integer(integer.bytes ?: 4, !integer.is_unsigned);
}

static enum scalar find_scalar(const char *word, size_t length) {
    struct integer integer = {0};
    if (add_integer_word(&integer, word, length)) return scalar_of(integer);
    for (enum scalar scalar = 0; scalar < SCALAR_COUNT; scalar++)
        if (is_listed(scalar_names[scalar], word, length)) return scalar;
    return SCALAR_UNKNOWN;
}

static const struct layout *find_type(struct arena *arena, const char *word, size_t length) {
    enum scalar scalar = find_scalar(word, length);
    if (scalar) return layout_of_scalar(scalar);
    if (is_listed(" cuComplex cuFloatComplex hipFloatComplex complex64 ", word, length))
        return layout_of_vector(arena, SCALAR_FLOAT, 2);
    if (is_listed(" cuDoubleComplex hipDoubleComplex complex128 ", word, length))
        return layout_of_vector(arena, SCALAR_DOUBLE, 2);
    unsigned lanes = length > 1 ? (unsigned)(word[length - 1] - '0') : 0;
    if (lanes < 1 || lanes > 4 || !(scalar = find_scalar(word, length - 1))) return NULL;
    return lanes == 1 ? layout_of_scalar(scalar) : layout_of_vector(arena, scalar, lanes);
}

const struct layout *declaration_find_type(struct arena *arena, const char *name) {
    return find_type(arena, name, strlen(name));
}

// Past the bracket that closes the one at `at`; `end` if none does.
static const char *past_brackets(const char *at, const char *end) {
    for (int depth = 0; at < end; at++) {
        depth += strchr("(<[{", *at) != NULL;
        if (strchr(")>]}", *at) && --depth == 0) return at + 1;
    }
    return end;
}

// HIP_vector_type<float, 4u> and complex<float>.
static const struct layout *find_template(struct arena *arena, const char *word, const char *open,
                                          const char *end) {
    bool is_complex = is_listed(" complex ", word, (size_t)(open - word));
    const char *comma = memchr(open, ',', (size_t)(end - open));
    if (!is_complex && (!comma || !starts_with(word, "HIP_vector_type<"))) return NULL;
    const char *inner_end = comma ?: end - 1;
    if (inner_end <= open || memchr(open + 1, '<', (size_t)(end - open - 1))) return NULL;
    const struct layout *inner =
        declaration_parse(arena, open + 1, (size_t)(inner_end - open - 1)).layout;
    unsigned long lanes = comma ? strtoul(comma + 1, NULL, 10) : 2;
    if (!inner || inner->field_count != 1 || lanes < 1 || lanes > 4) return NULL;
    return lanes == 1 ? inner : layout_of_vector(arena, inner->fields->scalar, (unsigned)lanes);
}

static bool has_next(const char *at, const char *end, const char *text) {
    return (size_t)(end - at) >= strlen(text) && memcmp(at, text, strlen(text)) == 0;
}

struct declared declaration_parse(struct arena *arena, const char *text, size_t length) {
    struct declared declared = {0};
    struct integer integer = {0};
    bool has_type = false, has_bounds = false;
    int stars = 0;
    for (const char *at = text, *end = text + length; at < end && *at != '=';) {
        const char *word = at;
        while (at < end && is_word_part(*at)) at++;
        size_t size = (size_t)(at - word);
        if (!size && has_next(at, end, "(anonymous")) {
            at = past_brackets(at, end);
        } else if (!size) {
            stars += *at == '*';
            has_bounds |= *at == '[';
            at = *at == '[' ? past_brackets(at, end) : at + 1;
        } else if (has_next(at, end, "::") || is_listed(qualifiers, word, size) ||
                   (!has_type && add_integer_word(&integer, word, size))) {
            continue;
        } else if (has_type || integer.is_one) {
            declared.name = arena_copy(arena, word, size);
        } else if (at < end && *at == '<') {
            const char *open = at;
            declared.layout = find_template(arena, word, open, at = past_brackets(at, end));
            has_type = true;
        } else {
            declared.layout = find_type(arena, word, size);
            has_type = true;
        }
    }
    // "long double" has been read as a long that is called double.
    if (integer.is_one && declared.name && strcmp(declared.name, "double") == 0)
        declared.name = NULL;
    else if (integer.is_one)
        declared.layout = layout_of_scalar(scalar_of(integer));
    for (int level = stars ?: has_bounds; level > 0; level--)
        declared.layout = layout_of_pointer(arena, declared.layout);
    return declared;
}

// Where the part of a list that starts at `at` ends.
static const char *next_comma(const char *at, const char *end) {
    while (at < end && *at != ',') at = strchr("(<[{", *at) ? past_brackets(at, end) : at + 1;
    return at;
}

static void read_list(struct arena *arena, const char *open, const char *limit,
                      declared_list *list) {
    const char *end = past_brackets(open, limit) - 1;
    for (const char *at = open + 1; at < end;) {
        const char *comma = next_comma(at, end);
        if (!ARRAY_PUSH(list, declaration_parse(arena, at, (size_t)(comma - at)))) return;
        at = comma + 1;
    }
}

// Where the brackets that end just before `end` begin; `end` if there are none.
static const char *before_brackets(const char *start, const char *end, char open, char close) {
    if (end == start || end[-1] != close) return end;
    int depth = 0;
    for (const char *at = end; at-- > start;)
        if ((depth += (*at == close) - (*at == open)) == 0) return at;
    return end;
}

const char *declaration_base_name(struct arena *arena, const char *name) {
    const char *end =
        before_brackets(name, before_brackets(name, name + strlen(name), '(', ')'), '<', '>');
    const char *start = end;
    while (start > name && is_word_part(start[-1])) start--;
    return arena_copy(arena, start, (size_t)(end - start));
}

void declaration_read_demangled(struct arena *arena, const char *name, declared_list *list) {
    const char *end = name + strlen(name), *open = before_brackets(name, end, '(', ')');
    if (open < end) read_list(arena, open, end, list);
}

// The source with spaces in place of its comments.
static char *without_comments(struct arena *arena, const char *source) {
    char *copy = arena_string(arena, source);
    for (char *at = copy; at && (at = strchr(at, '/'));) {
        char *end = at[1] == '/'   ? at + strcspn(at, "\n")
                    : at[1] == '*' ? strstr(at + 2, "*/")
                                   : NULL;
        if (end && at[1] == '*') end += 2;
        if (!end) at++;
        for (; end && at < end; at++)
            if (*at != '\n') *at = ' ';
    }
    return copy;
}

void declaration_read_source(struct arena *arena, const char *source, const char *base_name,
                             uint32_t line, declared_list *list) {
    const char *text = without_comments(arena, source), *chosen = NULL, *counted = text;
    uint32_t own_line = 1;
    size_t length = strlen(base_name);
    for (const char *at = text; at && length && (at = strstr(at, "__global__")); at++) {
        const char *end = at + strcspn(at, ";{"), *name = at;
        for (; counted < at; counted++) own_line += *counted == '\n';
        if (chosen && own_line > line) break;
        while ((name = memmem(name + 1, (size_t)(end - name - 1), base_name, length))) {
            const char *open = name + length + strspn(name + length, " \t\r\n");
            if (*open == '(' && !is_word_part(name[-1]) && *end == '{') chosen = open;
        }
    }
    if (chosen) read_list(arena, chosen, chosen + strlen(chosen), list);
}

// tt.func public @name(%source: !tt.ptr<f32> {...} loc(...), %width: i32, ...)
void declaration_read_triton(struct arena *arena, const char *ir, const char *symbol,
                             declared_list *list) {
    const char *head = arena_format(arena, "tt.func public @%s(", symbol);
    const char *open = head ? strstr(ir, head) : NULL;
    if (!open) return;
    open += strlen(head) - 1;
    const char *end = past_brackets(open, open + strlen(open)) - 1;
    for (const char *at = open + 1, *comma; at < end; at = comma + 1) {
        comma = next_comma(at, end);
        const char *name = memchr(at, '%', (size_t)(comma - at)),
                   *type = memchr(at, ':', (size_t)(comma - at));
        if (!name || type < name) return;
        struct declared declared = {.name = arena_copy(arena, name + 1, (size_t)(type - name - 1))};
        type += 1 + strspn(type + 1, " ");
        bool is_pointer = starts_with(type, "!tt.ptr<");
        // A tensor descriptor becomes several parameters, so the rest cannot be lined up.
        if (*type == '!' && !is_pointer) return;
        if (is_pointer) type += strlen("!tt.ptr<");
        declared.layout = find_type(arena, type, strcspn(type, ">,) "));
        if (is_pointer) declared.layout = layout_of_pointer(arena, declared.layout);
        if (!ARRAY_PUSH(list, declared)) return;
    }
}
