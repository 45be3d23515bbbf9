#include "emulator/engine/run/services.h"

#include <stdio.h>
#include <string.h>

#include "emulator/engine/run/worker.h"

enum { LONGEST_STRING = 1 << 20, WIDEST_FIELD = 1 << 16, OUTPUT_HELD_BACK = 1 << 22 };

// The lane that a service works for.
struct caller {
    struct warp *warp;
    const struct instruction *instruction;
    unsigned lane;
};

static bool read_string(struct caller caller, uint64_t address, size_t limit, struct text *text) {
    if (!address) text_add(text, "(null)");
    for (size_t length = 0; address && length < limit; length++) {
        char byte;
        if (!memory_read(caller.warp, caller.instruction, caller.lane, address + length, &byte, 1))
            return false;
        if (!byte) break;
        text_add_bytes(text, &byte, 1);
    }
    return true;
}

// Formatting ---------------------------------------------------------------------------------

// NVIDIA's arguments lie in the thread's memory. AMD's have been copied out: 8 bytes for a number,
// and for a string its characters and a zero.
struct arguments {
    struct caller caller;
    uint64_t address;
    const char *next, *end;
    uint64_t count;
    bool faulted;
};

static uint64_t take_number(struct arguments *arguments, size_t size) {
    uint64_t value = 0;
    arguments->count++;
    if (arguments->next) {
        if (arguments->end - arguments->next < (ptrdiff_t)sizeof value) return 0;
        memcpy(&value, arguments->next, size);
        arguments->next += sizeof value;
    } else if (!arguments->faulted) {
        struct caller caller = arguments->caller;
        arguments->address = (arguments->address + size - 1) & -size;
        arguments->faulted = !memory_read(caller.warp, caller.instruction, caller.lane,
                                          arguments->address, &value, size);
        arguments->address += size;
    }
    return value;
}

static void take_string(struct arguments *arguments, size_t limit, struct text *string) {
    if (!arguments->next) {
        uint64_t address = take_number(arguments, sizeof address);
        arguments->faulted =
            arguments->faulted || !read_string(arguments->caller, address, limit, string);
    } else if (arguments->next < arguments->end) {
        text_add(string, arguments->next);
        arguments->next += string->length + 1;
    }
}

static int take_width(const char **format, struct arguments *arguments) {
    int64_t width = 0;
    if (**format == '*') {
        ++*format;
        width = (int32_t)take_number(arguments, sizeof(int32_t));
    }
    for (; **format >= '0' && **format <= '9'; ++*format)
        if (width < WIDEST_FIELD) width = width * 10 + (**format - '0');
    return (int)(width > WIDEST_FIELD    ? WIDEST_FIELD
                 : width < -WIDEST_FIELD ? -WIDEST_FIELD
                                         : width);
}

static long long take_integer(struct arguments *arguments, unsigned bits, bool is_signed) {
    uint64_t value = take_number(arguments, bits == 64 ? 8 : 4) << (64 - bits);
    return is_signed ? (int64_t)value >> (64 - bits) : (long long)(value >> (64 - bits));
}

// Formats the conversion that starts at a percent sign, and gives its end. The C library does the
// work, from a specification that is built here and so holds nothing it would not expect.
static const char *convert(const char *start, struct arguments *arguments, struct text *output) {
    int flag_count = (int)strspn(start + 1, "-+ #0");
    const char *format = start + 1 + flag_count;
    int width = take_width(&format, arguments), precision = -1;
    if (*format == '.') format++, precision = take_width(&format, arguments);
    size_t length = strspn(format, "hljztL");
    unsigned bits = !length ? 32 : *format != 'h' ? 64 : length == 1 ? 16 : 8;
    char letter = format[length], specification[32];
    bool is_integer = letter && strchr("diouxX", letter);
    snprintf(specification, sizeof specification, "%%%.*s*.*%s%c", flag_count < 8 ? flag_count : 8,
             start + 1, is_integer ? "ll" : "", letter);

    if (is_integer) {
        text_format(output, specification, width, precision,
                    take_integer(arguments, bits, strchr("di", letter)));
    } else if (letter && strchr("aAeEfFgG", letter)) {
        text_format(output, specification, width, precision,
                    f64_of_bits(take_number(arguments, sizeof(double))));
    } else if (letter == 'c') {
        text_format(output, specification, width, -1, (int)take_number(arguments, sizeof(int)));
    } else if (letter == 'p') {
        text_format(output, specification, width, -1, (void *)take_number(arguments, 8));
    } else if (letter == 's') {
        struct text string = {0};
        take_string(arguments, precision < 0 ? LONGEST_STRING : (size_t)precision, &string);
        text_format(output, specification, width, precision, text_string(&string));
        text_free(&string);
    } else {
        text_add_bytes(output, start,
                       letter == '%' ? 1 : (size_t)(format - start) + length + !!letter);
    }
    return format + length + !!letter;
}

static void format_all(const char *format, struct arguments *arguments, struct text *output) {
    while (*format && !arguments->faulted) {
        size_t plain = strcspn(format, "%");
        text_add_bytes(output, format, plain);
        format = format[plain] ? convert(format + plain, arguments, output) : format + plain;
    }
}

// Output -------------------------------------------------------------------------------------

void print_output(struct worker *const *workers, unsigned count, uint64_t last_block) {
    for (;;) {
        struct worker *first = NULL;
        uint64_t block = last_block;
        for (unsigned index = 0; index < count; index++) {
            struct worker *worker = workers[index];
            if (worker->printed == worker->printings.count) continue;
            // A worker that ran alone has its blocks in the order that they printed in.
            if (count > 1 && worker->printings.items[worker->printed].block > block) continue;
            block = worker->printings.items[worker->printed].block;
            first = worker;
        }
        if (!first) return;
        size_t start = first->printed ? first->printings.items[first->printed - 1].end : 0;
        size_t end = first->printings.items[first->printed++].end;
        fwrite(text_string(&first->output) + start, 1, end - start, stdout);
    }
}

static bool end_printing(struct caller caller) {
    struct worker *worker = caller.warp->worker;
    struct printing printing = {caller.warp->block->number, worker->output.length};
    if (worker->output.failed || !ARRAY_PUSH(&worker->printings, printing))
        return warp_fault(caller.warp, caller.instruction, caller.lane, FAULT_OUT_OF_MEMORY,
                          "out of memory");
    if (worker->output.length + worker->printings.count > OUTPUT_HELD_BACK) {
        print_output(&worker, 1, UINT64_MAX);
        text_clear(&worker->output);
        worker->printings.count = worker->printed = 0;
    }
    return true;
}

// NVIDIA -------------------------------------------------------------------------------------

bool service_vprintf(struct warp *warp, const struct instruction *instruction, unsigned lane,
                     const uint64_t *arguments, uint64_t *result) {
    struct caller caller = {warp, instruction, lane};
    struct arguments rest = {.caller = caller, .address = arguments[1]};
    struct text format = {0};
    bool read = read_string(caller, arguments[0], LONGEST_STRING, &format);
    if (read && arguments[0]) format_all(text_string(&format), &rest, &warp->worker->output);
    text_free(&format);
    *result = arguments[0] ? rest.count : UINT32_MAX;
    return read && !rest.faulted && end_printing(caller);
}

bool service_assert(struct warp *warp, const struct instruction *instruction, unsigned lane,
                    const uint64_t *arguments, uint64_t *result) {
    *result = 0;
    struct text condition = {0};
    if (read_string((struct caller){warp, instruction, lane}, arguments[0], LONGEST_STRING,
                    &condition))
        warp_fault(warp, instruction, lane, FAULT_ASSERT, "assertion failed: %s",
                   text_string(&condition));
    text_free(&condition);
    return false;
}

// AMD ----------------------------------------------------------------------------------------

// The descriptor that the kernel passes from call to call is only the stream's number.
enum { OUTPUT_STREAM = 1, COMPLAINT_STREAM = 2 };

static struct text *message_of(struct caller caller) {
    struct warp *warp = caller.warp;
    if (!warp->messages) warp->messages = ARENA_NEW(&warp->worker->arena, struct text, MAX_LANES);
    if (warp->messages) return &warp->messages[caller.lane];
    warp_fault(warp, caller.instruction, caller.lane, FAULT_OUT_OF_MEMORY, "out of memory");
    return NULL;
}

static bool begin_message(struct caller caller, uint64_t stream, uint64_t *result) {
    struct text *message = message_of(caller);
    if (message) text_clear(message);
    *result = stream;
    return message;
}

bool service_begin_output(struct warp *warp, const struct instruction *instruction, unsigned lane,
                          const uint64_t *arguments, uint64_t *result) {
    (void)arguments;
    return begin_message((struct caller){warp, instruction, lane}, OUTPUT_STREAM, result);
}

bool service_begin_complaint(struct warp *warp, const struct instruction *instruction,
                             unsigned lane, const uint64_t *arguments, uint64_t *result) {
    (void)arguments;
    return begin_message((struct caller){warp, instruction, lane}, COMPLAINT_STREAM, result);
}

// A complaint is kept for the trap that follows it.
static bool end_message(struct caller caller, struct text *message, uint64_t stream,
                        uint64_t *result) {
    const char *format = text_string(message);
    struct arguments rest = {.next = format + strlen(format) + 1, .end = format + message->length};
    struct text complaint = {0}, *output = &caller.warp->worker->output;
    size_t before = output->length;
    format_all(format, &rest, stream == COMPLAINT_STREAM ? &complaint : output);
    text_free(message);
    *message = complaint;
    *result = output->length - before;
    return stream == COMPLAINT_STREAM || end_printing(caller);
}

bool service_append_string(struct warp *warp, const struct instruction *instruction, unsigned lane,
                           const uint64_t *arguments, uint64_t *result) {
    struct caller caller = {warp, instruction, lane};
    struct text *message = message_of(caller);
    if (!message || !read_string(caller, arguments[1], arguments[2], message)) return false;
    text_add_bytes(message, "", 1);
    *result = arguments[0];
    return !arguments[3] || end_message(caller, message, arguments[0], result);
}

bool service_append_numbers(struct warp *warp, const struct instruction *instruction, unsigned lane,
                            const uint64_t *arguments, uint64_t *result) {
    struct caller caller = {warp, instruction, lane};
    struct text *message = message_of(caller);
    if (!message) return false;
    text_add_bytes(message, arguments + 2,
                   (arguments[1] < 7 ? arguments[1] : 7) * sizeof *arguments);
    *result = arguments[0];
    return !arguments[9] || end_message(caller, message, arguments[0], result);
}

bool service_trap(struct warp *warp, const struct instruction *instruction, unsigned lane,
                  const uint64_t *arguments, uint64_t *result) {
    (void)arguments;
    *result = 0;
    const char *complaint = warp->messages ? text_string(&warp->messages[lane]) : "";
    const char *opening = strchr(complaint, '`'), *closing = strrchr(complaint, '\'');
    if (opening && closing > opening)
        return warp_fault(warp, instruction, lane, FAULT_ASSERT, "assertion failed: %.*s",
                          (int)(closing - opening - 1), opening + 1);
    return warp_fault(warp, instruction, lane, FAULT_TRAP, "the kernel executed a trap");
}

// The heap -----------------------------------------------------------------------------------

// A kernel that uses the heap runs on one thread, so the table of allocations may change.
bool service_malloc(struct warp *warp, const struct instruction *instruction, unsigned lane,
                    const uint64_t *arguments, uint64_t *result) {
    (void)instruction, (void)lane;
    *result = (uintptr_t)allocations_add(&warp->worker->grid->engine->allocations, arguments[0],
                                         ALLOCATION_HEAP);
    return true;
}

bool service_free(struct warp *warp, const struct instruction *instruction, unsigned lane,
                  const uint64_t *arguments, uint64_t *result) {
    *result = 0;
    if (!arguments[0]) return true;
    struct allocations *allocations = &warp->worker->grid->engine->allocations;
    const struct allocation *found = allocations_find(allocations, arguments[0]);
    bool is_heap = found && found->kind == ALLOCATION_HEAP;
    if (!is_heap || !allocations_remove(allocations, (void *)arguments[0]))
        return warp_fault(warp, instruction, lane, FAULT_ILLEGAL_ADDRESS,
                          "free of 0x%llx, which %s", (unsigned long long)arguments[0],
                          is_heap && found->freed ? "has been freed already"
                                                  : "did not come from malloc in a kernel");
    sites_forget(warp->worker);
    return true;
}
