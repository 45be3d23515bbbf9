// One table holds every flag that clang would not take as it stands, or that must reach only one of
// its runs. A row gives the flag's spellings, how it takes a value, a handler, and a text for that
// handler: usually clang's spelling. The first row that matches wins.
#include "toolchain/invocation.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"

enum { OPTIONS_FILE_SIZE_LIMIT = 16 << 20, NESTING_LIMIT = 16 };

struct parser {
    struct arena *arena;
    struct invocation *invocation;
    struct error *error;
    ARRAY(struct input) inputs;
    enum language forced_language; // by -x
    bool vendor_known;
    bool within_xcompiler;
    int nesting;
};

enum form {
    BARE,   // -c
    VALUE,  // -arch sm_90, -arch=sm_90
    JOINED, // the same, and -Ifolder
    PREFIX, // -Wl,anything: the value is the whole word
};

struct option {
    const char *name, *long_name;
    enum form form;
    bool (*handle)(struct parser *parser, const struct option *option, const char *value);
    const char *text;
};

static bool parse_words(struct parser *parser, const char *const *arguments);

// The text is clang's spelling. The value goes in place of a "%s" in it, or else after it.
static bool translate(struct parser *parser, struct words *flags, const char *text,
                      const char *value) {
    if (text && value && ends_with(text, "%s")) {
        words_add(flags, arena_format(parser->arena, "%.*s%s", (int)strlen(text) - 2, text, value));
        return true;
    }
    if (text && !words_split(flags, text, "", parser->error)) return false;
    if (value) words_add(flags, value);
    return true;
}

static bool for_both(struct parser *parser, const struct option *option, const char *value) {
    return translate(parser, &parser->invocation->flags, option->text, value);
}

static bool for_host(struct parser *parser, const struct option *option, const char *value) {
    return translate(parser, &parser->invocation->host_flags, option->text, value);
}

static bool for_device(struct parser *parser, const struct option *option, const char *value) {
    return translate(parser, &parser->invocation->device_flags, option->text, value);
}

static bool add_input(struct parser *parser, const char *word, enum language language) {
    bool added = word ? ARRAY_PUSH(&parser->inputs, (struct input){word, language}) : false;
    return added || FAIL_NO_MEMORY(parser->error);
}

static bool for_linker(struct parser *parser, const struct option *option, const char *value) {
    struct words flags = {.arena = parser->arena};
    if (!translate(parser, &flags, option->text, value)) return false;
    ARRAY_EACH (flag, &flags)
        if (!add_input(parser, *flag, LANGUAGE_NONE)) return false;
    return !flags.failed || FAIL_NO_MEMORY(parser->error);
}

static bool is_for_linker(const struct option *option) {
    return strcmp(option->name, "-L") == 0;
}

// nvcc takes lists with commas where the others take one value, which may have a comma in it.
static bool for_each(struct parser *parser, const struct option *option, const char *list) {
    for (const char *item = list;; item++) {
        size_t length = strcspn(item, ",");
        const char *value = arena_copy(parser->arena, item, length);
        if (!value) return FAIL_NO_MEMORY(parser->error);
        if (length && !(is_for_linker(option) ? for_linker : for_both)(parser, option, value))
            return false;
        if (!*(item += length)) return true;
    }
}

static bool add_folders(struct parser *parser, const struct option *option, const char *value) {
    if (strchr(value, ',') && !file_exists(value)) return for_each(parser, option, value);
    return (is_for_linker(option) ? for_linker : for_both)(parser, option, value);
}

// A,B and A=1,B=2 are lists. A=1,2 and A=f(x,y=2) are not, and neither is A=x,y.
static bool is_list_of_macros(const char *text) {
    static const char name[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    if (!strchr(text, ',') || strpbrk(text, "\"'({")) return false;
    if (text[strspn(text, name)] == ',') return true;
    for (const char *at = text; (at = strchr(at, ','));) {
        size_t length = strspn(++at, name);
        if (!length || at[length] != '=') return false;
    }
    return true;
}

static bool add_macros(struct parser *parser, const struct option *option, const char *value) {
    return (is_list_of_macros(value) ? for_each : for_both)(parser, option, value);
}

static bool ignore(struct parser *parser, const struct option *option, const char *value) {
    (void)parser, (void)option, (void)value;
    return true;
}

static bool refuse(struct parser *parser, const struct option *option, const char *value) {
    (void)value;
    return FAIL_USAGE(parser->error, "%s is not supported: %s", option->name, option->text);
}

// For nvcc's flags that take true or false. The text is the value that matters, then clang's flag.
static bool device_switch(struct parser *parser, const struct option *option, const char *value) {
    size_t length = strcspn(option->text, " ");
    if (strlen(value) == length && strncmp(value, option->text, length) == 0)
        words_add(&parser->invocation->device_flags, option->text + length + 1);
    return true;
}

static bool stop_at(struct parser *parser, enum stage stage) {
    if (stage > parser->invocation->stage) parser->invocation->stage = stage;
    return true;
}

static bool set_relocatable(struct parser *parser, const struct option *option, const char *value) {
    parser->invocation->relocatable = strcmp(value ? value : option->text, "true") == 0;
    return true;
}

static bool stop_at_object(struct parser *parser, const struct option *option, const char *value) {
    return (!option->text || set_relocatable(parser, option, value)) &&
           stop_at(parser, STAGE_OBJECT);
}

static bool stop_at_archive(struct parser *parser, const struct option *option, const char *value) {
    return ignore(parser, option, value) && stop_at(parser, STAGE_ARCHIVE);
}

static bool link_device(struct parser *parser, const struct option *option, const char *value) {
    return ignore(parser, option, value) && stop_at(parser, STAGE_DEVICE_LINK);
}

static bool stop_at_image(struct parser *parser, const struct option *option, const char *value) {
    (void)value;
    parser->invocation->image_ending = option->text;
    return stop_at(parser, STAGE_IMAGE);
}

static bool stop_at_text(struct parser *parser, const struct option *option, const char *value) {
    return for_host(parser, option, value) && stop_at(parser, STAGE_HOST_TEXT);
}

static bool set_output(struct parser *parser, const struct option *option, const char *value) {
    (void)option;
    parser->invocation->output = value;
    return true;
}

static void imply_vendor(struct parser *parser, enum vendor vendor) {
    parser->invocation->vendor = vendor;
    parser->vendor_known = true;
}

static bool only_hipcc(struct parser *parser, const struct option *option, const char *value) {
    imply_vendor(parser, VENDOR_AMD);
    return for_both(parser, option, value);
}

static bool set_language(struct parser *parser, const struct option *option, const char *value) {
    (void)option;
    if (!language_from_name(value, &parser->forced_language))
        return FAIL_USAGE(parser->error, "-x %s is not supported: use cu, hip, c++ or c", value);
    if (parser->forced_language == LANGUAGE_CUDA) imply_vendor(parser, VENDOR_NVIDIA);
    if (parser->forced_language == LANGUAGE_HIP) imply_vendor(parser, VENDOR_AMD);
    // nvcc's -x holds for the whole line, clang's for what follows. Only nvcc says "cu".
    if (strcmp(value, "cu") == 0)
        ARRAY_EACH (input, &parser->inputs)
            if (input->language != LANGUAGE_NONE) input->language = LANGUAGE_CUDA;
    return true;
}

// The name in the table for one word of -arch or -gencode; NULL if there is none.
static const char *known_arch(struct arena *arena, const char *word) {
    if (starts_with(word, "compute_") || starts_with(word, "lto_"))
        word = arena_format(arena, "sm%s", strchr(word, '_'));
    if (!word || arch_find(word)) return word;
    // Code for chips before the first in the table runs on that one, as its PTX would on a GPU.
    long number = starts_with(word, "sm_") ? strtol(word + strlen("sm_"), NULL, 10) : 0;
    return number > 0 && number < 10 * arch_table->major ? arch_table->name : NULL;
}

// One chip is emulated, so of several architectures the newest counts.
static bool choose_arch(struct parser *parser, const struct option *option, const char *value) {
    struct words words = {.arena = parser->arena};
    if (!words_split(&words, value, ",=[]", parser->error)) return false;
    const char **chosen = &parser->invocation->arch_name;
    ARRAY_EACH (word, &words) {
        bool is_amd = starts_with(*word, "gfx");
        if (!is_amd && !strchr(*word, '_')) continue; // arch, code, native, all
        imply_vendor(parser, is_amd ? VENDOR_AMD : VENDOR_NVIDIA);
        const char *name = known_arch(parser->arena, *word);
        const struct arch *best = *chosen ? arch_find(*chosen) : NULL;
        if (name && (!best || arch_find(name) > best)) *chosen = name;
        // An unknown one is an error only if no other is known.
        if (!*chosen) *chosen = *word;
    }
    if (option->text) imply_vendor(parser, VENDOR_NVIDIA);
    return true;
}

static bool has_prefix_among(const char *name, const char *const *prefixes) {
    for (; *prefixes; prefixes++)
        if (starts_with(name, *prefixes)) return true;
    return false;
}

static bool add_libraries(struct parser *parser, const struct option *option, const char *value) {
    static const char *const runtimes[] = {"cuda",     "culibos", "nvToolsExt", "nvtx3interop",
                                           "amdhip64", "roctx64", NULL};
    static const char *const need_gpu[] = {
        "cublas",  "cudnn",   "cufft",     "curand",    "cusolver", "cusparse",
        "nccl",    "npp",     "nvrtc",     "MIOpen",    "hipblas",  "hipfft",
        "hiprand", "hiprtc",  "hipsolver", "hipsparse", "rccl",     "rocblas",
        "rocfft",  "rocrand", "rocsolver", "rocsparse", NULL};
    (void)option;
    struct words names = {.arena = parser->arena};
    if (!words_split(&names, value, ",", parser->error)) return false;
    ARRAY_EACH (name, &names) {
        const char *flag = arena_format(parser->arena, "-l%s", *name);
        if (has_prefix_among(*name, runtimes))
            words_add(&parser->invocation->runtimes, flag);
        else if (has_prefix_among(*name, need_gpu))
            words_add(&parser->invocation->libraries, flag);
        else if (!add_input(parser, flag, LANGUAGE_NONE))
            return false;
    }
    return true;
}

static bool set_default_stream(struct parser *parser, const struct option *option,
                               const char *value) {
    return strcmp(value, "per-thread") != 0 || for_both(parser, option, NULL);
}

static bool parse_line(struct parser *parser, const char *line, const char *separators) {
    if (parser->nesting == NESTING_LIMIT)
        return FAIL_USAGE(parser->error, "files of options include each other more than %d deep",
                          NESTING_LIMIT);
    struct words words = {.arena = parser->arena};
    parser->nesting++;
    bool parsed =
        words_split(&words, line, separators, parser->error) && parse_words(parser, words.items);
    parser->nesting--;
    return parsed;
}

// clang is the host compiler too, so these are flags like any other, but for add_clang_flag.
static bool for_host_compiler(struct parser *parser, const struct option *option,
                              const char *value) {
    (void)option;
    imply_vendor(parser, VENDOR_NVIDIA);
    parser->within_xcompiler = true;
    bool parsed = parse_line(parser, value, ",");
    parser->within_xcompiler = false;
    return parsed;
}

static bool read_options(struct parser *parser, const struct option *option, const char *value) {
    struct text contents = {0};
    bool parsed = file_read(value + (option->form == PREFIX), OPTIONS_FILE_SIZE_LIMIT, &contents,
                            parser->error) &&
                  parse_line(parser, past_byte_order_mark(text_string(&contents)), "");
    text_free(&contents);
    return parsed;
}

// gcc's -Werror stands alone, and nvcc's takes a list of its own kinds of warning.
static bool is_nvcc_warning_kind(const char *word) {
    static const char *const kinds[] = {"all-warnings",
                                        "cross-execution-space-call",
                                        "default-stream-launch",
                                        "deprecated-declarations",
                                        "ext-lambda-captures-this",
                                        "missing-launch-bounds",
                                        "reorder",
                                        NULL};
    return word && has_prefix_among(word, kinds);
}

// clang-format off
static const struct option options[] = {
    // What to make.
    {"-c",                "--compile",                   BARE,   stop_at_object,  NULL},
    {"-dc",               "--device-c",                  BARE,   stop_at_object,  "true"},
    {"-dw",               "--device-w",                  BARE,   stop_at_object,  "false"},
    {"-lib",              "--lib",                       BARE,   stop_at_archive, NULL},
    {"-dlink",            "--device-link",               BARE,   link_device,     NULL},
    {"-link",             "--link",                      BARE,   ignore,          NULL},
    {"-cubin",            "--cubin",                     BARE,   stop_at_image,   ".cubin"},
    {"-fatbin",           "--fatbin",                    BARE,   stop_at_image,   ".fatbin"},
    {"-ptx",              "--ptx",                       BARE,   stop_at_image,   ".ptx"},
    {"--genco",           NULL,                          BARE,   stop_at_image,   ".co"},
    {"--cuda-device-only", "--offload-device-only",      BARE,   stop_at_image,   ".co"},
    {"-E",                "--preprocess",                BARE,   stop_at_text,    "-E"},
    {"-S",                NULL,                          BARE,   stop_at_text,    "-S"},
    {"-fsyntax-only",     NULL,                          BARE,   stop_at_text,    "-fsyntax-only"},
    {"-run",              "--run",                       BARE,   refuse,          "build the program, then run it"},
    {"-dryrun",           "--dryrun",                    BARE,   refuse,          "-v shows the commands as they run"},
    {"-rdc",              "--relocatable-device-code",   VALUE,  set_relocatable, NULL},
    {"-fgpu-rdc",         "-fcuda-rdc",                  BARE,   set_relocatable, "true"},
    {"-fno-gpu-rdc",      "-fno-cuda-rdc",               BARE,   set_relocatable, "false"},

    // For which chip.
    {"-arch",             "--gpu-architecture",          VALUE,  choose_arch,     "nvcc"},
    {"-code",             "--gpu-code",                  VALUE,  choose_arch,     "nvcc"},
    {"-gencode",          "--generate-code",             VALUE,  choose_arch,     "nvcc"},
    {"--offload-arch",    "--cuda-gpu-arch",             VALUE,  choose_arch,     NULL},
    {"--amdgpu-target",   NULL,                          VALUE,  choose_arch,     NULL},
    {"--hip-link",        NULL,                          BARE,   only_hipcc,      NULL},
    {"-D__HIP_PLATFORM_AMD__", "-D__HIP_PLATFORM_HCC__", PREFIX, only_hipcc,      NULL},
    {"-mwavefrontsize64", NULL,                          BARE,   refuse,          "choose a chip with waves of 64, such as gfx942"},

    // Dependency files.
    {"-M",                "--generate-dependencies",     BARE,   stop_at_text,    "-M"},
    {"-MM",  "--generate-nonsystem-dependencies",        BARE,   stop_at_text,    "-MM"},
    {"-MD",  "--generate-dependencies-with-compile",     BARE,   for_host,        "-MD"},
    {"-MMD", "--generate-nonsystem-dependencies-with-compile", BARE, for_host,    "-MMD"},
    {"-MP",  "--generate-dependency-targets",            BARE,   for_host,        "-MP"},
    {"-MG",               NULL,                          BARE,   for_host,        "-MG"},
    {"-MF",               "--dependency-output",         JOINED, for_host,        "-MF"},
    {"-MT",               "--dependency-target-name",    JOINED, for_host,        "-MT"},
    {"-MQ",               NULL,                          JOINED, for_host,        "-MQ"},

    // Device code.
    {"-G",                "--device-debug",              BARE,   for_device,      "-O0"},
    {"-use_fast_math",    "--use_fast_math",             BARE,   for_device,      "-fgpu-approx-transcendentals -fgpu-flush-denormals-to-zero"},
    {"-ftz",              "--ftz",                       VALUE,  device_switch,   "true -fgpu-flush-denormals-to-zero"},
    {"-fmad",             "--fmad",                      VALUE,  device_switch,   "false -ffp-contract=off"},
    {"-Xarch_device",     NULL,                          VALUE,  for_device,      NULL},
    {"-default-stream",   "--default-stream",            VALUE,  set_default_stream, "-DCUDA_API_PER_THREAD_DEFAULT_STREAM"},

    // Host code.
    {"-Xcompiler",        "--compiler-options",          VALUE,  for_host_compiler, NULL},
    {"-Xarch_host",       NULL,                          VALUE,  for_host,        NULL},
    {"-fsanitize",        "-fno-sanitize",               PREFIX, for_host,        NULL},
    {"-fstack-protector", "-fcf-protection",             PREFIX, for_host,        NULL},
    {"-fprofile-",        "-fcoverage-",                 PREFIX, for_host,        NULL},
    {"--coverage",        NULL,                          BARE,   for_host,        "--coverage"},
    {"-pg",               "--profile",                   BARE,   for_host,        "-pg"},

    // Only NVIDIA's own back end has a use for these, or clang does what they ask unasked.
    {"-ccbin",            "--compiler-bindir",           VALUE,  ignore,          NULL},
    {"-cudart",           "--cudart",                    VALUE,  ignore,          NULL},
    {"-cudadevrt",        "--cudadevrt",                 VALUE,  ignore,          NULL},
    {"-Xptxas",           "--ptxas-options",             VALUE,  ignore,          NULL},
    {"-Xnvlink",          "--nvlink-options",            VALUE,  ignore,          NULL},
    {"-Xfatbin",          "--fatbin-options",            VALUE,  ignore,          NULL},
    {"-Xcudafe",          "-Xcuda-ptxas",                VALUE,  ignore,          NULL},
    {"-maxrregcount",     "--maxrregcount",              VALUE,  ignore,          NULL},
    {"-prec-div",         "--prec-div",                  VALUE,  ignore,          NULL},
    {"-prec-sqrt",        "--prec-sqrt",                 VALUE,  ignore,          NULL},
    {"-dopt",             "--dopt",                      VALUE,  ignore,          NULL},
    {"-diag-suppress",    "--diag-suppress",             VALUE,  ignore,          NULL},
    {"-diag-warn",        "--diag-warn",                 VALUE,  ignore,          NULL},
    {"-diag-error",       "--diag-error",                VALUE,  ignore,          NULL},
    {"-t",                "--threads",                   VALUE,  ignore,          NULL},
    {"-split-compile",    "--split-compile",             VALUE,  ignore,          NULL},
    {"-keep-dir",         "--keep-dir",                  VALUE,  ignore,          NULL},
    {"-compress-mode",    "--compress-mode",             VALUE,  ignore,          NULL},
    {"-Ofc",              "--Ofast-compile",             VALUE,  ignore,          NULL},
    {"-opt-info",         "--optimization-info",         VALUE,  ignore,          NULL},
    {"-brief-diag",       "--brief-diagnostics",         VALUE,  ignore,          NULL},
    {"-static-global-template-stub", "--static-global-template-stub", VALUE, ignore, NULL},
    {"-device-entity-has-hidden-visibility", "--device-entity-has-hidden-visibility", VALUE, ignore, NULL},
    {"--machine",         NULL,                          VALUE,  ignore,          NULL},
    {"--rocm-path",       "--cuda-path",                 VALUE,  ignore,          NULL},
    {"-lineinfo",         "--generate-line-info",        BARE,   ignore,          NULL},
    {"-src-in-ptx",       "--source-in-ptx",             BARE,   ignore,          NULL},
    {"-res-usage",        "--resource-usage",            BARE,   ignore,          NULL},
    {"-keep",             "--keep",                      BARE,   ignore,          NULL},
    {"-save-temps",       "--save-temps",                PREFIX, ignore,          NULL},
    {"-restrict",         "--restrict",                  BARE,   ignore,          NULL},
    {"-dlto",             "--dlink-time-opt",            BARE,   ignore,          NULL},
    {"--lto",             NULL,                          BARE,   ignore,          NULL},
    {"-no-compress",      "--no-compress",               BARE,   ignore,          NULL},
    {"-use-local-env",    "--use-local-env",             BARE,   ignore,          NULL},
    {"-objtemp",          "--objdir-as-tempdir",         BARE,   ignore,          NULL},
    {"-keep-device-functions", "--keep-device-functions", BARE,  ignore,          NULL},
    {"-err-no",           "--display-error-number",      BARE,   ignore,          NULL},
    {"-expt-",            "--expt-",                     PREFIX, ignore,          NULL},
    {"-extended-lambda",  "--extended-lambda",           BARE,   ignore,          NULL},
    {"-forward-unknown-", "--forward-unknown-",          PREFIX, ignore,          NULL},
    {"-Wno-deprecated-gpu-targets", "--Wno-deprecated-gpu-targets", BARE, ignore, NULL},
    {"-extra-device-vectorization", "--extra-device-vectorization", BARE, ignore, NULL},
    {"-allow-unsupported-compiler", "--allow-unsupported-compiler", BARE, ignore, NULL},

    // The linker.
    {"-Xlinker",          "--linker-options",            VALUE,  for_linker,      "-Wl,%s"},
    {"-Wl,",              NULL,                          PREFIX, for_linker,      NULL},
    {"-shared",           "--shared",                    BARE,   for_linker,      "-shared"},
    {"-L",                "--library-path",              JOINED, add_folders,     "-L%s"},
    {"-l",                "--library",                   JOINED, add_libraries,   NULL},
    {"-z",                NULL,                          VALUE,  for_linker,      "-z"},

    // Both sides. clang knows these, but not in all of nvcc's spellings.
    {"-optf",             "--options-file",              VALUE,  read_options,    NULL},
    {"@",                 NULL,                          PREFIX, read_options,    NULL},
    {"-odir",             "--output-directory",          VALUE,  refuse,          "name the output with -o"},
    {"-o",                "--output-file",               JOINED, set_output,      NULL},
    {"-x",                "--x",                         JOINED, set_language,    NULL},
    {"--optimize",        NULL,                          VALUE,  for_both,        "-O%s"},
    {"-I",                "--include-path",              JOINED, add_folders,     "-I%s"},
    {"-D",                "--define-macro",              JOINED, add_macros,      "-D%s"},
    {"-U",                "--undefine-macro",            JOINED, add_macros,      "-U%s"},
    {"-std",              "--std",                       VALUE,  for_both,        "-std=%s"},
    {"-include",          "--pre-include",               VALUE,  for_both,        "-include"},
    {"-isystem",          "--system-include",            JOINED, add_folders,     "-isystem"},
    {"-iquote",           NULL,                          JOINED, for_both,        "-iquote"},
    {"-idirafter",        NULL,                          JOINED, for_both,        "-idirafter"},
    {"-imacros",          NULL,                          VALUE,  for_both,        "-imacros"},
    {"-Xclang",           NULL,                          VALUE,  for_both,        "-Xclang"},
    {"-Xpreprocessor",    NULL,                          VALUE,  for_both,        "-Xpreprocessor"},
    {"-mllvm",            NULL,                          VALUE,  for_both,        "-mllvm"},
    {"-ftemplate-depth",  "--ftemplate-depth",           VALUE,  for_both,        "-ftemplate-depth=%s"},
    {"-ftemplate-backtrace-limit", "--ftemplate-backtrace-limit", VALUE, for_both, "-ftemplate-backtrace-limit=%s"},
    {"-noeh",             "--no-exceptions",             BARE,   for_both,        "-fno-exceptions"},
    {"--Wreorder",        NULL,                          BARE,   for_both,        "-Wreorder"},
    {"--Wno-deprecated-declarations", NULL,              BARE,   for_both,        "-Wno-deprecated-declarations"},
    {"--debug",           NULL,                          BARE,   for_both,        "-g"},
    {"--disable-warnings", NULL,                         BARE,   for_both,        "-w"},
    {"-V",                NULL,                          BARE,   for_both,        "--version"},
};
// clang-format on

// Whether the word is this option under this name. `*value` stays NULL if it is not in the word.
static bool matches(const struct option *option, const char *name, const char *word,
                    const char **value) {
    if (!name || !starts_with(word, name)) return false;
    const char *rest = word + strlen(name);
    if (option->form == PREFIX)
        *value = word;
    else if (option->form != BARE && *rest == '=')
        *value = rest + 1;
    else if (option->form == JOINED && *rest && name == option->name)
        *value = rest;
    return *value || !*rest;
}

static const struct option *find_option(const char *word, const char **value) {
    for (const struct option *option = options; option < options + COUNT_OF(options); option++)
        if (matches(option, option->name, word, value) ||
            matches(option, option->long_name, word, value))
            return option;
    return NULL;
}

static bool add_file(struct parser *parser, const char *path) {
    enum language language = language_from_ending(path);
    bool is_binary = ends_with(path, ".o") || ends_with(path, ".a") || ends_with(path, ".so");
    if (parser->forced_language != LANGUAGE_NONE && !is_binary) language = parser->forced_language;
    return add_input(parser, path, language);
}

// What nvcc's host compiler is told about optimising must not change the device's arithmetic.
static void add_clang_flag(struct parser *parser, const char *flag) {
    bool optimises = starts_with(flag, "-O") || starts_with(flag, "-ffp-") || strstr(flag, "math");
    struct invocation *invocation = parser->invocation;
    words_add(parser->within_xcompiler && optimises ? &invocation->host_flags : &invocation->flags,
              flag);
}

static bool parse_words(struct parser *parser, const char *const *arguments) {
    for (; arguments && *arguments; arguments++) {
        const char *word = *arguments, *value = NULL;
        const struct option *option = find_option(word, &value);
        if (option && option->form != BARE && !value && !(value = *++arguments))
            return FAIL_USAGE(parser->error, "%s needs a value", word);
        if (option) {
            if (!option->handle(parser, option, value)) return false;
        } else if (ends_with(word, "-Werror") && is_nvcc_warning_kind(arguments[1])) {
            arguments++;
        } else if (word[0] == '-' && word[1]) {
            add_clang_flag(parser, word);
        } else if (!add_file(parser, word)) {
            return false;
        }
    }
    return true;
}

static bool shows_hip(const struct parser *parser, const struct input *input) {
    if (input->language == LANGUAGE_HIP) return true;
    return input->language >= LANGUAGE_C &&
           language_includes_hip(parser->arena, input->word, &parser->invocation->flags);
}

static bool settle_target(struct parser *parser, const char *arch_name) {
    struct invocation *invocation = parser->invocation;
    if (arch_name) invocation->arch_name = arch_name;
    const struct arch *arch = invocation->arch_name ? arch_find(invocation->arch_name) : NULL;
    if (invocation->arch_name && !arch)
        return FAIL_USAGE(parser->error,
                          "Kernhone does not know the architecture %s. It knows "
                          "those that `kernhone devices` lists",
                          invocation->arch_name);
    if (arch) imply_vendor(parser, arch->vendor);
    ARRAY_EACH (input, &parser->inputs)
        if (!parser->vendor_known && shows_hip(parser, input)) imply_vendor(parser, VENDOR_AMD);
    if (!arch) invocation->arch_name = arch_default(invocation->vendor)->name;

    ARRAY_EACH (input, &parser->inputs) {
        if (invocation->vendor == VENDOR_NVIDIA && input->language == LANGUAGE_HIP)
            return FAIL_USAGE(parser->error,
                              "%s is HIP, and %s is NVIDIA's. Choose one of AMD's "
                              "architectures, such as gfx942",
                              input->word, invocation->arch_name);
        // hipcc takes all C++ as HIP, unless -x says otherwise.
        bool forced = input->language != language_from_ending(input->word) ||
                      input->language == parser->forced_language;
        if (invocation->vendor == VENDOR_AMD &&
            (input->language == LANGUAGE_CUDA || (input->language == LANGUAGE_CXX && !forced)))
            input->language = LANGUAGE_HIP;
    }
    return true;
}

static bool keep_inputs(struct parser *parser) {
    struct invocation *invocation = parser->invocation;
    invocation->inputs = ARENA_NEW(parser->arena, struct input, parser->inputs.count + 1);
    if (!invocation->inputs) return FAIL_NO_MEMORY(parser->error);
    ARRAY_EACH (input, &parser->inputs) invocation->inputs[invocation->input_count++] = *input;
    return true;
}

bool invocation_parse(struct arena *arena, const char *const *arguments, const char *arch_name,
                      struct invocation *invocation, struct error *error) {
    const struct words none = {.arena = arena};
    *invocation = (struct invocation){.vendor = VENDOR_NVIDIA,
                                      .flags = none,
                                      .host_flags = none,
                                      .device_flags = none,
                                      .runtimes = none,
                                      .libraries = none};
    struct parser parser = {.arena = arena, .invocation = invocation, .error = error};
    bool parsed = parse_words(&parser, arguments) && settle_target(&parser, arch_name) &&
                  keep_inputs(&parser);
    ARRAY_FREE(&parser.inputs);
    return parsed;
}
