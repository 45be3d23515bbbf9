#include "report/json.h"

enum { DUMP_FLAGS = JSON_ENCODE_ANY | JSON_REAL_PRECISION(12) };

static bool is_container(const json_t *value) {
    return json_is_object(value) || json_is_array(value);
}

static bool is_flat(json_t *value) {
    const char *key;
    size_t index;
    json_t *member;
    json_object_foreach (value, key, member)
        if (is_container(member)) return false;
    json_array_foreach (value, index, member)
        if (is_container(member)) return false;
    return true;
}

static void write_value(FILE *file, json_t *value, int indent) {
    if (is_flat(value)) {
        json_dumpf(value, file, DUMP_FLAGS);
        return;
    }
    const char *key, *separator = json_is_object(value) ? "{" : "[";
    size_t index;
    json_t *member;
    json_object_foreach (value, key, member) {
        json_t *quoted = document_text(key);
        fprintf(file, "%s\n%*s", separator, indent + 2, "");
        json_dumpf(quoted, file, DUMP_FLAGS);
        json_decref(quoted);
        fputs(": ", file);
        write_value(file, member, indent + 2);
        separator = ",";
    }
    json_array_foreach (value, index, member) {
        fprintf(file, "%s\n%*s", separator, indent + 2, "");
        write_value(file, member, indent + 2);
        separator = ",";
    }
    fprintf(file, "\n%*s%c", indent, "", json_is_object(value) ? '}' : ']');
}

void report_json(FILE *file, const json_t *document) {
    write_value(file, (json_t *)document, 0);
    fputc('\n', file);
}
