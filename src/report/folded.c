#include "report/folded.h"

#include <inttypes.h>
#include <string.h>

#include "base/unicode.h"

void report_folded(FILE *file, const json_t *document) {
    struct text name = {0};
    DOCUMENT_EACH (stack, document, "stacks") {
        DOCUMENT_EACH (frame, stack, "frames") {
            text_clear(&name);
            unicode_add_harmless(&name, json_string_value(frame), "");
            // The format has no way to quote its separator.
            for (char *mark = name.bytes; mark && (mark = strchr(mark, ';'));) *mark = ':';
            fprintf(file, "%s%s", frame_at ? ";" : "", text_string(&name));
        }
        fprintf(file, " %" PRIu64 "\n", document_get_count(stack, "samples"));
    }
    text_free(&name);
}
