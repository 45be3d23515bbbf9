#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "kernhone/common.h"

void error_set_kind(struct error *error, enum error_kind kind, const char *format, ...) {
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error->kind = kind;
    memcpy(error->message, message, strlen(message) + 1);
}

void error_set_errno(struct error *error, const char *format, ...) {
    int cause = errno;
    char message[sizeof error->message], description[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error_set(error, "%s: %s", message, strerror_r(cause, description, sizeof description));
}

void error_publish(const struct error *error, struct kernhone_error *public_error) {
    if (public_error)
        snprintf(public_error->message, sizeof public_error->message, "%s", error->message);
}
