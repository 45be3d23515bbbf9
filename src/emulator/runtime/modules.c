#include "emulator/runtime/modules.h"

#include <string.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "collect/recorder.h"

struct variable {
    struct module *module;
    const char *name;
    void *storage; // of a managed variable of HIP's
    size_t size;
    struct variable *next_managed;
};

struct module {
    const char *begin, *end; // the code; `end` is NULL if its own header tells
    const struct arch *built_for;
    struct engine_module *loaded;
    enum status failure; // of loading, which is tried once
    bool withdrawn;      // its code may be gone from memory
    bool unwanted;       // by --library-filter
    bool has_managed_variables;
    struct variable *managed_pointers;
    struct map kernels; // those asked for by name, by its hash
};

struct section {
    const char *begin, *end;
};

static struct arena arena;
static struct map modules, kernels, variables; // by address
static ARRAY(struct section) managed_sections;

static const struct image_header *header_at(const char *code) {
    uint32_t magic;
    memcpy(&magic, code, sizeof magic);
    return magic == IMAGE_MAGIC ? (const void *)code : NULL;
}

// The header may lie anywhere in a buffer of the program's, so it is copied out.
static struct image_header read_header(const char *code) {
    struct image_header header;
    memcpy(&header, code, sizeof header);
    header.arch_name[sizeof header.arch_name - 1] = '\0';
    return header;
}

static bool is_machine_code(const char *code) {
    static const char *const magics[] = {
        "\177ELF", "\x50\xED\x55\xBA", "\xB1\x43\x62\x46", "__CLANG_OFFLOAD_BUNDLE__", "CCOB",
        "//",      ".version"};
    code += strspn(code, " \t\r\n");
    for (size_t at = 0; at < COUNT_OF(magics); at++)
        if (starts_with(code, magics[at])) return true;
    return false;
}

static struct module *new_module(const char *begin, const char *end) {
    struct module *module = ARENA_NEW(&arena, struct module, 1);
    if (!module || !map_put(&modules, (uintptr_t)module, module)) return NULL;
    *module = (struct module){.begin = begin, .end = end};
    return module;
}

static enum status check_arch(const struct arch *built_for) {
    const struct arch *arch = device_arch();
    if (built_for->vendor == arch->vendor && built_for->rules.wave_size == arch->rules.wave_size)
        return STATUS_SUCCESS;
    return device_report(STATUS_NO_IMAGE_FOR_DEVICE,
                         "device code that was built for %s cannot run on %s. Build it again with "
                         "--offload-arch=%s, or choose the chip with --arch or KERNHONE_ARCH",
                         built_for->name, arch->name, arch->name);
}

typedef ARRAY(struct engine_image) image_list;

static enum status split_images(struct module *module, image_list *images) {
    const char *at = module->begin, *end = module->end;
    do {
        size_t left = end ? (size_t)(end - at) : SIZE_MAX;
        bool has_header = left >= sizeof(struct image_header) && header_at(at);
        struct image_header header = has_header ? read_header(at) : (struct image_header){0};
        size_t size = (size_t)header.bitcode_offset + header.bitcode_size;
        if (!has_header || header.version != IMAGE_VERSION || size > left ||
            header.bitcode_offset < sizeof header ||
            !(module->built_for = arch_find(header.arch_name)))
            return device_report(STATUS_INVALID_IMAGE, "device code is damaged, or was built by a "
                                                       "newer Kernhone. Build it again");
        TRY(check_arch(module->built_for));
        if (!ARRAY_PUSH(images,
                        (struct engine_image){at + header.bitcode_offset, header.bitcode_size}))
            return STATUS_OUT_OF_MEMORY;
        at += size;
    } while (end && at < end);
    return STATUS_SUCCESS;
}

static enum status link_images(struct module *module, image_list *images) {
    const char *begin = module->begin;
    if (is_machine_code(begin))
        return device_report(STATUS_NO_IMAGE_FOR_DEVICE,
                             "the emulator cannot run PTX or a GPU's machine code. Build all "
                             "device code with `kernhone cc -fkernhone=emulator`");
    size_t size = module->end ? (size_t)(module->end - begin) : SIZE_MAX;
    module->built_for = device_arch();
    if (size >= sizeof(uint32_t) && header_at(begin))
        TRY(split_images(module, images));
    else if (!ARRAY_PUSH(images, (struct engine_image){begin, module->end ? size : strlen(begin)}))
        return STATUS_OUT_OF_MEMORY;
    struct error error;
    module->loaded = engine_load(device_engine(), images->items, images->count, &error);
    return REQUIRE(module->loaded, device_report(STATUS_INVALID_IMAGE, "%s", error.message));
}

static void point_device_at(const struct variable *managed) {
    struct allocation pointer;
    // The optimiser may have dropped the pointer of a variable that no kernel uses.
    if (engine_find_variable(managed->module->loaded, managed->name, &pointer))
        memcpy(pointer.base, &managed->storage, sizeof managed->storage);
    engine_register(device_engine(), managed->storage, managed->size, ALLOCATION_MANAGED);
}

static enum status load(struct module *module) {
    if (module->loaded || module->failure) return module->failure;
    if (module->withdrawn) return STATUS_INVALID_HANDLE;
    module->unwanted = !recorder_wants_library(device_recorder(), module->begin);
    image_list images = {0};
    module->failure = link_images(module, &images);
    ARRAY_FREE(&images);
    for (const struct variable *managed = module->managed_pointers; managed && module->loaded;
         managed = managed->next_managed)
        point_device_at(managed);
    return module->failure;
}

struct module *modules_register(const struct image_wrapper *wrapper) {
    bool is_ours = header_at(wrapper->begin);
    if (is_ours) device_suggest_arch(arch_find(read_header(wrapper->begin).arch_name));
    return new_module(wrapper->begin, is_ours ? wrapper->end : NULL);
}

void modules_unregister(struct module *module) {
    if (module) module->withdrawn = true;
}

static struct kernel *new_kernel(struct module *module, const void *address, const char *name) {
    struct kernel *kernel = ARENA_NEW(&arena, struct kernel, 1);
    if (!kernel || !(name = arena_string(&arena, name))) return NULL;
    *kernel =
        (struct kernel){.module = module, .name = name, .address = address ? address : kernel};
    bool kept = map_put(&kernels, (uintptr_t)kernel, kernel) &&
                map_put(&kernels, (uintptr_t)kernel->address, kernel);
    return kept ? kernel : NULL;
}

void modules_register_kernel(struct module *module, const void *address, const char *name) {
    // Every source that uses a template kernel registers it, under one address.
    const struct kernel *known = map_get(&kernels, (uintptr_t)address);
    if (module && (!known || known->module->withdrawn)) new_kernel(module, address, name);
}

static struct variable *new_variable(struct module *module, const void *address, const char *name) {
    struct variable *variable = module ? ARENA_NEW(&arena, struct variable, 1) : NULL;
    if (!variable) return NULL;
    *variable = (struct variable){.module = module, .name = arena_string(&arena, name)};
    return variable->name && map_put(&variables, (uintptr_t)address, variable) ? variable : NULL;
}

void modules_register_managed_section(const void *begin, const void *end) {
    if (begin == end) return;
    ARRAY_EACH (section, &managed_sections)
        if (section->begin == begin && section->end == end) return;
    if (!ARRAY_PUSH(&managed_sections, (struct section){begin, end}))
        device_report(STATUS_OUT_OF_MEMORY, "out of memory");
}

static bool is_managed(const char *address) {
    ARRAY_EACH (section, &managed_sections)
        if (address >= section->begin && address < section->end) return true;
    return false;
}

void modules_register_variable(struct module *module, void *address, const char *name) {
    if (!new_variable(module, address, name) || !is_managed(address)) return;
    // The host may read it with no call to the runtime, so it needs its initial value now.
    module->has_managed_variables = true;
    device_leave();
    if (!device_enter() && !load(module)) engine_place_variable(module->loaded, name, address);
}

void modules_register_managed_pointer(struct module *module, void **pointer, void *storage,
                                      const char *name, size_t size) {
    *pointer = storage;
    struct variable *variable = new_variable(module, storage, name);
    if (!variable) return;
    variable->storage = storage;
    variable->size = size;
    variable->next_managed = module->managed_pointers;
    module->managed_pointers = variable;
}

static enum status load_at_once(struct module **result, const char *begin, const char *end) {
    struct module *module = new_module(begin, end);
    if (!module) return STATUS_OUT_OF_MEMORY;
    enum status status = load(module);
    module->withdrawn = true;
    return THEN(status, GIVE(result, module));
}

enum status modules_load_file(struct module **module, const char *path) {
    TRY(VALID(module && path));
    struct text code = {0};
    struct error error;
    enum status status = REQUIRE(file_read(path, INT32_MAX, &code, &error), STATUS_FILE_NOT_FOUND);
    const char *begin = text_string(&code);
    status = THEN(status, THEN(REQUIRE(code.length, STATUS_INVALID_IMAGE),
                               load_at_once(module, begin, begin + code.length)));
    text_free(&code);
    return status;
}

enum status modules_load_data(struct module **module, const void *data) {
    TRY(VALID(module && data));
    // No byte of the magic number is zero, so this reads nothing beyond a short string.
    TRY(REQUIRE(strnlen(data, sizeof(uint32_t)) == sizeof(uint32_t), STATUS_INVALID_IMAGE));
    return load_at_once(module, data, NULL);
}

static enum status check_module(struct module *module) {
    return THEN(REQUIRE(map_get(&modules, (uintptr_t)module), STATUS_INVALID_HANDLE), load(module));
}

enum status modules_unload(struct module *module) {
    TRY(check_module(module));
    map_remove(&modules, (uintptr_t)module);
    map_free(&module->kernels);
    module->loaded = NULL;
    return STATUS_SUCCESS;
}

enum status modules_get_kernel(struct module *module, const char *name, struct kernel **kernel) {
    TRY(THEN(VALID(name && kernel), check_module(module)));
    TRY(REQUIRE(engine_find_kernel(module->loaded, name), STATUS_NOT_FOUND));
    uint64_t key = hash_string(0, name);
    if ((*kernel = map_get(&module->kernels, key))) return STATUS_SUCCESS;
    *kernel = new_kernel(module, NULL, name);
    return REQUIRE(*kernel && map_put(&module->kernels, key, *kernel), STATUS_OUT_OF_MEMORY);
}

const char *modules_next_kernel(struct module *module, const char *previous) {
    return engine_next_kernel(module->loaded, previous);
}

enum status modules_get_variable(struct module *module, const char *name,
                                 struct allocation *variable) {
    TRY(THEN(VALID(name), check_module(module)));
    return REQUIRE(engine_find_variable(module->loaded, name, variable), STATUS_NOT_FOUND);
}

enum status modules_find_kernel(const void *address, struct kernel **result) {
    struct kernel *kernel = map_get(&kernels, (uintptr_t)address);
    if (!kernel) return STATUS_INVALID_FUNCTION;
    TRY(load(kernel->module));
    if (!kernel->loaded) kernel->loaded = engine_find_kernel(kernel->module->loaded, kernel->name);
    kernel->built_for = kernel->module->built_for;
    kernel->library_unwanted = kernel->module->unwanted;
    *result = kernel;
    return REQUIRE(kernel->loaded, STATUS_INVALID_FUNCTION);
}

enum status modules_find_variable(const void *address, struct allocation *allocation) {
    const struct variable *variable = map_get(&variables, (uintptr_t)address);
    if (!variable) return STATUS_INVALID_SYMBOL;
    TRY(load(variable->module));
    *allocation = (struct allocation){variable->storage, variable->size, ALLOCATION_MANAGED, false};
    return REQUIRE(variable->storage ||
                       engine_find_variable(variable->module->loaded, variable->name, allocation),
                   STATUS_INVALID_SYMBOL);
}

void modules_reset(void) {
    MAP_EACH (entry, &modules) {
        struct module *module = entry->value;
        // The host's copy of a managed variable belongs to the module that first took it.
        if (!module->has_managed_variables) module->loaded = NULL;
    }
    MAP_EACH (entry, &kernels) {
        struct kernel *kernel = entry->value;
        kernel->loaded = NULL;
        kernel->opted_in = false;
    }
}
