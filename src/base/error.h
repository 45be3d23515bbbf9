// Errors are values. A function that can fail takes a `struct error *` last, returns false or NULL,
// and leaves a message there that names the cause and, where there is one, the cure.
#ifndef KERNHONE_BASE_ERROR_H
#define KERNHONE_BASE_ERROR_H

#include <stdbool.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

enum error_kind {
    ERROR_FAILED,         // Kernhone could not do its job
    ERROR_USAGE,          // the request itself is wrong
    ERROR_NOT_EXECUTABLE, // a program exists but cannot be started
    ERROR_NOT_FOUND,      // a program does not exist
};

struct error {
    enum error_kind kind;
    char message[2048]; // longer messages are cut
};

// Sets the error. The arguments may refer to the old message, to add context to it.
void error_set_kind(struct error *error, enum error_kind kind, const char *format, ...)
    PRINTF_LIKE(3);
#define error_set(error, ...) error_set_kind(error, ERROR_FAILED, __VA_ARGS__)

// Sets the error, and appends ": " and the description of errno.
void error_set_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2);

// Hands the message to a caller of the public API, who may have passed NULL.
struct kernhone_error;
void error_publish(const struct error *error, struct kernhone_error *public_error);

// The same as expressions that are false, for `return FAIL(error, "...");`.
#define FAIL(error, ...) (error_set(error, __VA_ARGS__), false)
#define FAIL_USAGE(error, ...) (error_set_kind(error, ERROR_USAGE, __VA_ARGS__), false)
#define FAIL_ERRNO(error, ...) (error_set_errno(error, __VA_ARGS__), false)
#define FAIL_NO_MEMORY(error) FAIL(error, "out of memory")

#endif
