// find_code_object BUNDLE CHIP SYMBOL: prints whether the collector would find the symbol there.
#include <stdio.h>

#include "base/file.h"
#include "collect/probes/bundles.h"

int main(int count, char **words) {
    struct text bundle = {0};
    struct error error;
    if (count != 4 || !file_read(words[1], INT32_MAX, &bundle, &error)) return 2;
    struct code_object code =
        code_object_find(&(struct image_wrapper){.begin = bundle.bytes}, words[2]);
    puts(code_object_defines(&code, words[3]) ? "found" : "absent");
    code_object_free(&code);
    text_free(&bundle);
}
