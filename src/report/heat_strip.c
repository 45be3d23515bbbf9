#include "report/heat_strip.h"

#include <inttypes.h>
#include <string.h>

void heat_strip_make(struct heat_strip *strip, const json_t *allocation, uint64_t page_size,
                     size_t most_cells) {
    uint64_t last_page = document_get_count(allocation, "page_count") - 1, group = 1;
    while (last_page / group >= most_cells) group *= 2;
    *strip = (struct heat_strip){.count = last_page / group + 1, .cell_bytes = group * page_size};
    DOCUMENT_EACH (page, allocation, "pages") {
        struct heat_cell *cell = &strip->cells[document_get_count(page, "page") / group];
        cell->reads += document_get_count(page, "reads");
        cell->writes += document_get_count(page, "writes");
    }
    uint64_t rest = document_get_count(allocation, "size");
    for (struct heat_cell *cell = strip->cells; cell < strip->cells + strip->count; cell++) {
        cell->density = (double)(cell->reads + cell->writes) /
                        (double)(rest < strip->cell_bytes ? rest : strip->cell_bytes);
        if (cell->density > strip->peak) strip->peak = cell->density;
        rest -= strip->cell_bytes;
    }
}

void heat_add_title(struct text *text, const json_t *allocation) {
    const char *name = document_get_text(allocation, "name");
    const char *kind = document_get_text(allocation, "kind");
    if (name)
        text_add(text, name);
    else
        text_format(text, "allocation %" PRIu64, document_get_count(allocation, "allocation"));
    if (kind && strcmp(kind, "device") != 0) text_format(text, " (%s)", kind);
}
