// Usage: api [CASE]. With no case it runs them all, each in a process of its own.
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static Case *cases;
static int failures;

Case::Case(const char *name, void (*run)()) : name(name), run(run), next(cases) {
    cases = this;
}

void check_equal(long long found, long long expected, const char *what, int line) {
    if (found == expected) return;
    printf("line %d: %s is %lld, not %lld\n", line, what, found, expected);
    failures++;
}

int main(int count, char **words) {
    for (Case *it = cases; it; it = it->next) {
        if (count > 1) {
            if (strcmp(words[1], it->name) != 0) continue;
            it->run();
            return failures != 0;
        }
        int status;
        if (fork() == 0) return execl(words[0], words[0], it->name, nullptr);
        wait(&status);
        printf("%s %s\n", it->name, status ? "FAILED" : "passed");
        fflush(stdout);
        failures += status != 0;
    }
    return count > 1 || failures;
}
