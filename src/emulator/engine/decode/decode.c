#include "emulator/engine/decode/decode.h"

#include <string.h>

#include "emulator/engine/decode/decoder.h"
#include "emulator/engine/run/steps.h"
#include "emulator/engine/run/warp.h"

static void forget_function(struct decoder *decoder) {
    arena_release(&decoder->arena);
    ARRAY_FREE(&decoder->code);
    ARRAY_FREE(&decoder->placed);
    ARRAY_FREE(&decoder->lasting);
    map_free(&decoder->values);
    map_free(&decoder->blocks);
    decoder->register_count = 0;
    decoder->irregular = false;
    decoder->ptx_registers = NULL;
    decoder->carry = 0;
}

// Memory that lasts as long as the program, aligned for registers. `items` may be NULL.
static void *keep(struct decoder *decoder, const void *items, size_t count, size_t size) {
    char *memory = arena_allocate(&decoder->program->arena, 1, count * size + REGISTER_ALIGNMENT);
    decoder_require(decoder, memory);
    memory += -(uintptr_t)memory % REGISTER_ALIGNMENT;
    return items ? memcpy(memory, items, count * size) : memory;
}
#define KEEP(decoder, array) keep(decoder, (array)->items, (array)->count, sizeof *(array)->items)

static void assemble(struct decoder *decoder) {
    struct program *program = decoder->program;
    size_t count = decoder->finished.count;
    program->instructions = keep(decoder, NULL, count, sizeof *program->instructions);
    program->origins = (const void **)keep(decoder, NULL, count, sizeof *program->origins);
    for (size_t index = 0; index < count; index++) {
        struct instruction *instruction = &program->instructions[index];
        *instruction = decoder->finished.items[index].instruction;
        instruction->step =
            step_for(decoder->kernel->module->engine->vector_steps, instruction->opcode);
        program->origins[index] = decoder->finished.items[index].origin;
    }
    program->sites = KEEP(decoder, &decoder->sites);
    program->site_count = decoder->sites.count;
    program->argument_parts = KEEP(decoder, &decoder->argument_parts);
    program->argument_part_count = decoder->argument_parts.count;
    program->blocks = KEEP(decoder, &decoder->counted_blocks);
    program->block_count = decoder->counted_blocks.count;
    program->constants = KEEP(decoder, &decoder->constants);
}

static bool decode_functions(struct decoder *decoder) {
    if (setjmp(decoder->out_of_memory)) return false;
    struct program *program = decoder->program;
    const struct kernel *kernel = decoder->kernel;
    program->function_count = kernel->functions.count;
    program->functions = keep(decoder, NULL, program->function_count, sizeof *program->functions);
    for (size_t index = 0; index < program->function_count; index++) {
        LLVMValueRef function = kernel->functions.items[index];
        decoder->function = &program->functions[index];
        *decoder->function = (struct function){
            .entry = decoder->finished.count,
            .address = module_function_address(kernel->module, function),
            .signature = LLVMGlobalGetValueType(function),
            .local_alignment = WIDEST_ACCESS,
        };
        decoder_require(decoder, decoder->function->address);
        decode_function(decoder, function);
        finish_function(decoder);
        forget_function(decoder);
    }
    assemble(decoder);
    return true;
}

struct program *decode_kernel(struct kernel *kernel, bool counts_blocks, struct error *error) {
    const struct arch *arch = kernel->module->engine->arch;
    struct decoder decoder = {.kernel = kernel,
                              .arch = arch,
                              .counts_blocks = counts_blocks,
                              .layout = kernel->module->layout,
                              .lanes = arch->rules.wave_size,
                              .plain_locale = newlocale(LC_ALL_MASK, "C", NULL),
                              .program = calloc(1, sizeof(struct program))};
    bool decoded = decoder.program && decoder.plain_locale && decode_functions(&decoder);
    if (decoder.plain_locale) freelocale(decoder.plain_locale);
    forget_function(&decoder);
    ARRAY_FREE(&decoder.finished);
    ARRAY_FREE(&decoder.sites);
    ARRAY_FREE(&decoder.argument_parts);
    ARRAY_FREE(&decoder.counted_blocks);
    ARRAY_FREE(&decoder.constants);
    map_free(&decoder.literals[0]);
    map_free(&decoder.literals[1]);
    if (decoded) return decoder.program;
    program_free(decoder.program);
    error_set(error, "out of memory while decoding the kernel %.600s", kernel->public.name);
    return NULL;
}

void program_free(struct program *program) {
    if (program) arena_release(&program->arena);
    free(program);
}
