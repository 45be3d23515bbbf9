// `kernhone skills`. An installed skill ends with a line that holds the hash of all before it. So
// the file itself tells whether it has been edited, also after it went through a repository to
// another machine, and there is no list to keep beside it.
#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/install.h"
#include "base/path.h"
#include "base/unicode.h"
#include "cli/arguments.h"

#define SEAL_START "<!-- kernhone-skill 1 "
#define SEAL_END ": `kernhone skills install` updates this file until you edit it -->\n"

enum { LARGEST_SKILL = 1 << 20 };

static const char *const target_names[] = {"agents", "claude", "codex", "cursor", "github", NULL};
static const struct {
    const char *in_project, *in_home;
} targets[] = {
    {".agents/skills", ".agents/skills"},  {".claude/skills", ".claude/skills"},
    {".codex/skills", ".codex/skills"},    {".cursor/skills", ".cursor/skills"},
    {".github/skills", ".copilot/skills"},
};

enum state { STATE_ABSENT, STATE_CURRENT, STATE_OUTDATED, STATE_USERS };
static const struct {
    const char *done, *planned, *why;
} outcomes[] = {
    [STATE_ABSENT] = {"installed", "would install", ""},
    [STATE_CURRENT] = {"up to date", "up to date", ""},
    [STATE_OUTDATED] = {"updated", "would update", ""},
    [STATE_USERS] = {"kept", "would keep", ", which you changed. Delete it to get Kernhone's"},
};

struct job {
    struct arena *arena;
    const char *from, *to;
    bool is_dry;
};

// Git and editors change the ends of lines, and add a byte-order mark, without anyone's asking.
static bool read_plain(const char *path, struct text *plain, struct error *error) {
    struct text raw = {0};
    bool was_read = file_read(path, LARGEST_SKILL, &raw, error);
    size_t start = starts_with(text_string(&raw), "\xEF\xBB\xBF") ? 3 : 0;
    for (size_t at = start; was_read && at < raw.length; at++)
        if (raw.bytes[at] != '\r') text_add_bytes(plain, raw.bytes + at, 1);
    if (!ends_with(text_string(plain), "\n")) text_add(plain, "\n");
    text_free(&raw);
    return was_read && (!plain->failed || FAIL_NO_MEMORY(error));
}

static void add_seal(struct text *text, const char *body, size_t length) {
    text_format(text, SEAL_START "%016" PRIx64 SEAL_END, hash_bytes(0, body, length));
}

static bool is_sealed(const struct text *skill) {
    const char *start = strstr(text_string(skill), SEAL_START);
    if (!start) return false;
    size_t length = (size_t)(start - text_string(skill));
    struct text seal = {0};
    add_seal(&seal, skill->bytes, length);
    bool holds = length + seal.length == skill->length && strcmp(start, text_string(&seal)) == 0;
    text_free(&seal);
    return holds;
}

// A link, or a file that cannot be read, is the user's.
static enum state state_of(const char *path, const struct text *wanted) {
    struct stat status;
    if (lstat(path, &status) != 0) return STATE_ABSENT;
    struct text present = {0};
    struct error unreadable;
    enum state state = STATE_USERS;
    if (S_ISREG(status.st_mode) && read_plain(path, &present, &unreadable) && is_sealed(&present))
        state = strcmp(text_string(&present), text_string(wanted)) == 0 ? STATE_CURRENT
                                                                        : STATE_OUTDATED;
    text_free(&present);
    return state;
}

static void print_row(const char *first, int width, const char *second, const char *rest) {
    struct text row = {0}, harmless = {0};
    text_format(&row, "%-*s %s%s", width, first, second, rest);
    unicode_add_harmless(&harmless, text_string(&row), "");
    puts(text_string(&harmless));
    text_free(&row);
    text_free(&harmless);
}

static bool install(const struct job *job, const char *name, struct text *skill,
                    struct error *error) {
    const char *folder = path_join(job->arena, job->to, name);
    const char *path = folder ? path_join(job->arena, folder, "SKILL.md") : NULL;
    add_seal(skill, skill->bytes, skill->length);
    if (!path || skill->failed) return FAIL_NO_MEMORY(error);
    enum state state = state_of(path, skill);
    if (!job->is_dry && (state == STATE_ABSENT || state == STATE_OUTDATED) &&
        !(folder_make(folder, error) && file_replace(path, skill->bytes, skill->length, error)))
        return false;
    print_row(job->is_dry ? outcomes[state].planned : outcomes[state].done, 13, path,
              outcomes[state].why);
    return true;
}

static bool describe(const struct job *job, const char *name, struct text *skill,
                     struct error *error) {
    static const char key[] = "\ndescription: ";
    const char *found = strstr(text_string(skill), key), *start = found ? found + strlen(key) : "";
    const char *sentence = arena_copy(job->arena, start, strcspn(start, ".\n"));
    if (sentence) print_row(name, 22, sentence, "");
    return sentence || FAIL_NO_MEMORY(error);
}

typedef bool visitor(const struct job *job, const char *name, struct text *skill,
                     struct error *error);

static bool visit_skills(const struct job *job, visitor *visit, struct error *error) {
    struct dirent **members;
    int count = scandir(job->from, &members, NULL, alphasort), visited = 0;
    if (count < 0) return FAIL_ERRNO(error, "cannot read the skills in %s", job->from);
    bool done = true;
    for (int at = 0; at < count; at++) {
        const char *name = members[at]->d_name;
        const char *path = arena_format(job->arena, "%s/%s/SKILL.md", job->from, name);
        if (done && *name != '.' && path && file_exists(path)) {
            struct text skill = {0};
            done = read_plain(path, &skill, error) && visit(job, name, &skill, error);
            text_free(&skill);
            visited++;
        }
        free(members[at]);
    }
    free((void *)members);
    return done && (visited || FAIL(error, "%s holds no NAME/SKILL.md", job->from));
}

static bool find_destination(struct job *job, struct arguments *arguments, struct error *error) {
    int target = 0;
    if (!arguments_choice(arguments, "--target", target_names, &target, error)) return false;
    job->to = targets[target].in_project;
    if (!arguments_value(arguments, "--global")) return true;
    const char *home = getenv("HOME");
    if (!home || *home != '/') return FAIL(error, "--global needs HOME to name your home folder");
    return (job->to = path_join(job->arena, home, targets[target].in_home)) ||
           FAIL_NO_MEMORY(error);
}

static int run(struct arguments *arguments, struct error *error) {
    const char *action = arguments->word_count == 1 ? arguments->words[0] : "";
    bool installs = strcmp(action, "install") == 0;
    if (!installs && strcmp(action, "list") != 0) {
        error_set_kind(error, ERROR_USAGE, "say kernhone skills install, or kernhone skills list");
        return STATUS_ERROR;
    }
    struct job job = {.arena = &arguments->arena,
                      .from = arguments_value(arguments, "--from"),
                      .is_dry = arguments_value(arguments, "--dry-run")};
    if (!job.from) job.from = install_library_path(job.arena, "skills", error);
    return job.from && find_destination(&job, arguments, error) &&
                   visit_skills(&job, installs ? install : describe, error)
               ? 0
               : STATUS_ERROR;
}

static const struct option options[] = {
    {"--target", "AGENT", "agents (the default), claude, codex, cursor or github", false},
    {"--global", NULL, "in your home folder, for all projects, and not in the current one", false},
    {"--dry-run", NULL, "say what would be done, and write nothing", false},
    {"--from", "FOLDER", "take the skills from this folder's NAME/SKILL.md", false},
    {0},
};

const struct command command_skills = {
    .name = "skills",
    .summary = "Install the instructions that teach a coding agent to use Kernhone",
    .usage = "install [options]\nlist",
    .operands = OPERANDS_WORDS,
    .options = {options},
    .run = run,
};
