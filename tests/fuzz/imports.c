// libFuzzer's entry to the readers of tables and of JSON, and to the joining of what they read.
#include <string.h>

#include "fuzz/fuzz.h"
#include "run/import/readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct readings readings = {0};
    struct error error;
    char *text = arena_copy(&readings.arena, bytes, size);
    // As two passes, so that these are merged too.
    for (uint64_t pass = 1; text && pass <= 2; pass++) {
        struct input_file file = {
            &readings, readings_process(&readings, pass == 1 ? "a" : "b", pass), "input", 1};
        char *exact = strdup(text); // so that reading past its end is seen
        if (exact && *exact == '{')
            read_json(&file, exact, &error);
        else if (exact)
            read_csv(&file, exact, &error);
        free(exact);
    }
    readings_join(&readings, size % 2 ? "step" : NULL);
    readings_free(&readings);
    return 0;
}
