// print_listing FILE ARCH SYMBOL: a line for each instruction, with tabs between its parts.
#include <inttypes.h>
#include <stdio.h>

#include "listing/lister.h"

int main(int count, char **words) {
    if (count != 4) return 2;
    struct listing listing = {.arch_name = words[2]};
    struct error error = {.message = "out of memory"};
    bool listed = ARRAY_PUSH(&listing.functions, (struct listed_function){.symbol = words[3]}) &&
                  lister_hand_on(&listing, words[1], &error);
    if (!listed) fprintf(stderr, "%s\n", error.message);
    ARRAY_EACH (function, &listing.functions) {
        ARRAY_EACH (each, &function->instructions)
            printf("%" PRIu64 "\t%s\t%u\t%s\n", each->offset, each->label ? each->label : "",
                   each->source.line, each->text);
        ARRAY_FREE(&function->instructions);
    }
    ARRAY_FREE(&listing.functions);
    text_free(&listing.bytes);
    arena_release(&listing.arena);
    return !listed;
}
