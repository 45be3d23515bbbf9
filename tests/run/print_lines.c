// For test_line_table.py: prints the source line of each "FUNCTION OFFSET" on stdin.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "run/line_table.h"

int main(int count, char **words) {
    struct text cubin = {0};
    struct error error;
    if (count != 2 || !file_read(words[1], SIZE_MAX, &cubin, &error)) return 2;
    struct line_table *table = line_table_read(cubin.bytes, cubin.length);
    for (char query[4096], *space;
         table && fgets(query, sizeof query, stdin) && (space = strchr(query, ' '));) {
        struct source_line found = {.file = "?"};
        *space = '\0';
        line_table_find(table, query, (uint32_t)strtoul(space + 1, NULL, 16), &found);
        printf("%s:%u\n", found.file, found.line);
    }
    line_table_free(table);
    text_free(&cubin);
    return 0;
}
