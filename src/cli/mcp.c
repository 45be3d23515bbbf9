// `kernhone mcp`: the command line is checked here, and the server is python/kernhone/mcp.
#include <string.h>

#include "cli/arguments.h"
#include "cli/python.h"
#include "toolchain/words.h"

static const struct option options[] = {
    {"--transport", "KIND", "stdio (the default), or http for streamable HTTP", false},
    {0},
};

static const struct option http_options[] = {
    {"--host", "ADDRESS", "a loopback address; 127.0.0.1 by default", false},
    {"--port", "N", "8000 by default; 0 takes a free one", false},
    {"--path", "PATH", "of the endpoint; /mcp by default", false},
    {"--token-file", "FILE",
     "holds the bearer token, and is made if it is missing. Without it the token is "
     "KERNHONE_MCP_TOKEN, or a new one that is printed",
     false},
    {0},
};

static int run(struct arguments *arguments, struct error *error) {
    static const char *const transports[] = {"stdio", "http", NULL};
    int transport = 0;
    uint64_t port;
    if (!arguments_choice(arguments, "--transport", transports, &transport, error) ||
        !arguments_count(arguments, "--port", 0, UINT16_MAX, &port, error))
        return STATUS_ERROR;
    struct words words = {.arena = &arguments->arena};
    WORDS_ADD(&words, "--transport", transports[transport]);
    for (const struct option *option = http_options; option->name; option++) {
        const char *value = arguments_value(arguments, option->name);
        if (!value) continue;
        if (strcmp(transports[transport], "http") != 0) {
            error_set_kind(error, ERROR_USAGE, "%s is for --transport http", option->name);
            return STATUS_ERROR;
        }
        words_add(&words, arena_format(words.arena, "%s=%s", option->name, value));
    }
    if (!words.failed) return python_run(words.arena, "kernhone.mcp", words.items, error);
    error_set(error, "out of memory");
    return STATUS_ERROR;
}

const struct command command_mcp = {
    .name = "mcp",
    .summary = "Serve these commands to a coding agent, by the Model Context Protocol",
    .usage = "[--transport stdio|http] [options]",
    .options = {options, http_options},
    .run = run,
};
