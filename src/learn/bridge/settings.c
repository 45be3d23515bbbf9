#include "learn/bridge/settings.h"

#include <string.h>

#include "base/text.h"
#include "learn/bridge/decimal.h"

enum { USUAL_TIMEOUT_SECONDS = 30, USUAL_LIMIT = 64 << 20, LARGEST_LIMIT = 1 << 30 };
static const double longest_timeout_seconds = 1e6;

// Cuts the next field off the string, in place. `*rest` becomes NULL after the last.
static char *next_field(char **rest) {
    char *field = *rest, *from = field, *to = field;
    for (; *from && (*from != ',' || from[1] == ','); from += 1 + (*from == ',')) *to++ = *from;
    *rest = *from && from[1] ? from + 1 : NULL;
    *to = '\0';
    return field;
}

static bool read_number(const char *value, double *number) {
    const char *end = decimal_read(value, number);
    return end && !*end;
}

static bool take_setting(struct settings *settings, char *field, struct error *error) {
    char *value = strchr(field, '=');
    if (!value || value == field || !value[1])
        return FAIL(error, "'%s' is not KEY=VALUE; a comma in a name is written twice", field);
    *value++ = '\0';
    double number;
    if (strcmp(field, "timeout") == 0) {
        if (!read_number(value, &number) || !(number > 0 && number <= longest_timeout_seconds))
            return FAIL(error, "timeout is in seconds, above 0 and at most %.0f, not '%s'",
                        longest_timeout_seconds, value);
        settings->timeout_seconds = number;
    } else if (strcmp(field, "limit") == 0) {
        if (value[strspn(value, "0123456789")] || !read_number(value, &number) || number < 1 ||
            number > LARGEST_LIMIT)
            return FAIL(error, "limit is in bytes, from 1 to %d, not '%s'", LARGEST_LIMIT, value);
        settings->limit = (size_t)number;
    } else if (!ARRAY_PUSH(&settings->others, (struct setting){field, value})) {
        return FAIL_NO_MEMORY(error);
    }
    return true;
}

bool settings_parse(struct settings *settings, const char *string, struct error *error) {
    *settings = (struct settings){.timeout_seconds = USUAL_TIMEOUT_SECONDS, .limit = USUAL_LIMIT};
    char *scheme = arena_string(&settings->arena, string);
    if (!scheme) return FAIL_NO_MEMORY(error);
    char *rest = strchr(scheme, ':');
    settings->scheme = scheme;
    settings->target = "";
    if (!rest) return true;
    *rest++ = '\0';
    settings->target = next_field(&rest);
    while (rest)
        if (!take_setting(settings, next_field(&rest), error)) return false;
    return true;
}

void settings_free(struct settings *settings) {
    ARRAY_FREE(&settings->others);
    arena_release(&settings->arena);
}

bool settings_allow(const struct settings *settings, const char *const *keys, struct error *error) {
    ARRAY_EACH (setting, &settings->others) {
        const char *const *key = keys;
        while (*key && strcmp(*key, setting->key) != 0) key++;
        if (*key) continue;
        error_set(error, "there is no setting '%s'; this runner takes timeout, limit",
                  setting->key);
        for (key = keys; *key; key++) error_set(error, "%s, %s", error->message, *key);
        return false;
    }
    return true;
}

const char *settings_value(const struct settings *settings, const char *key) {
    const char *value = NULL;
    ARRAY_EACH (setting, &settings->others)
        if (strcmp(setting->key, key) == 0) value = setting->value;
    return value;
}

bool settings_either(const struct settings *settings, const char *key, const char *usual,
                     const char *other, bool *is_other, struct error *error) {
    const char *value = settings_value(settings, key);
    *is_other = value && strcmp(value, other) == 0;
    if (!value || *is_other || strcmp(value, usual) == 0) return true;
    return FAIL(error, "%s is %s or %s, not '%s'", key, usual, other, value);
}
