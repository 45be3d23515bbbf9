// A runner's string: SCHEME:TARGET[,KEY=VALUE]... Two commas stand for one.
#ifndef KERNHONE_BRIDGE_SETTINGS_H
#define KERNHONE_BRIDGE_SETTINGS_H

#include "base/arena.h"
#include "base/array.h"

struct setting {
    const char *key, *value;
};

struct settings {
    struct arena arena;
    const char *scheme, *target;
    double timeout_seconds; // for one question, finding the peer included
    size_t limit;           // bytes in one frame
    ARRAY(struct setting) others;
};

// The caller frees the settings, after a failure too.
bool settings_parse(struct settings *settings, const char *string, struct error *error);
void settings_free(struct settings *settings);

// Refuses any key but timeout, limit and these, which end with NULL.
bool settings_allow(const struct settings *settings, const char *const *keys, struct error *error);

// NULL if the key was not given.
const char *settings_value(const struct settings *settings, const char *key);

// For a key with two values, of which `usual` is the default.
bool settings_either(const struct settings *settings, const char *key, const char *usual,
                     const char *other, bool *is_other, struct error *error);

#endif
