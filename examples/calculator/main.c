// A small project for docs/tutorial.md to shrink. Usage: calculator EXPRESSION...
#include <stdio.h>

#include "evaluate.h"

int main(int count, char **words) {
    for (int at = 1; at < count; at++) {
        long value;
        const char *fault = evaluate(words[at], &value);
        if (fault) {
            fprintf(stderr, "%s: %s\n", words[at], fault);
            return 1;
        }
        printf("%s = %ld\n", words[at], value);
    }
    return 0;
}
