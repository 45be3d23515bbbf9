// CUDA's headers reach memory through inline PTX for cache hints, scoped atomics, cp.async and
// ldmatrix. Statements that run unconditionally, at an address that is an operand, are understood.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "device_ir/ir.h"
#include "probe/requests.h"

#include <llvm-c/Target.h>

static const char in_assembly[] =
    "accesses in inline PTX that has predicates, registers of its own or several of them";
static const char special[] = "bulk and tensor copies, textures, and the loads and stores of wmma";

static void add_copy(struct requests *requests, LLVMValueRef call, struct probed_request to,
                     struct probed_request from, unsigned bytes) {
    to.kind = (struct site_kind){SPACE_SHARED, ACCESS_STORE, OPERATION_ASYNC_COPY, (uint8_t)bytes};
    from.kind = (struct site_kind){SPACE_GLOBAL, ACCESS_LOAD, OPERATION_ASYNC_COPY, (uint8_t)bytes};
    requests_add(requests, call, from);
    requests_add(requests, call, to);
}

// Eight lanes name the rows of each matrix.
static void add_matrices(struct requests *requests, LLVMValueRef call,
                         struct probed_request request, const char *name) {
    request.kind = (struct site_kind){
        SPACE_SHARED, starts_with(name, "st") ? ACCESS_STORE : ACCESS_LOAD, OPERATION_MATRIX, 16};
    request.guard_number = strstr(name, ".x1") ? 8 : 16;
    request.guard = strstr(name, ".x4") ? GUARD_NONE : GUARD_LANES_BELOW;
    requests_add(requests, call, request);
}

static void add_intrinsic(struct requests *requests, LLVMValueRef call, const char *name) {
    if (starts_with(name, "atomic.")) {
        LLVMTargetDataRef layout =
            LLVMGetModuleDataLayout(LLVMGetGlobalParent(LLVMGetCalledValue(call)));
        uint8_t bytes = (uint8_t)LLVMStoreSizeOfType(layout, LLVMTypeOf(call));
        requests_add(
            requests, call,
            (struct probed_request){.kind = {SPACE_COUNT, ACCESS_ATOMIC, OPERATION_PLAIN, bytes}});
    } else if (starts_with(name, "cp.async.c") && strstr(name, ".global.")) {
        struct probed_request from = {.operand = 1,
                                      .guard = ends_with(name, ".s") ? GUARD_OPERAND : GUARD_NONE,
                                      .guard_number = 2};
        add_copy(requests, call, (struct probed_request){0}, from,
                 (unsigned)strtoul(strstr(name, ".global.") + strlen(".global."), NULL, 10));
    } else if (starts_with(name, "ldmatrix.sync.aligned.m8n8") ||
               starts_with(name, "stmatrix.sync.aligned.m8n8")) {
        add_matrices(requests, call, (struct probed_request){0}, name);
    } else if (strstr(name, "async.bulk.") || starts_with(name, "tex.") ||
               starts_with(name, "suld.") || starts_with(name, "sust.") ||
               (starts_with(name, "wmma.") && !strstr(name, ".mma."))) {
        requests->unseen = special;
    }
}

// Inline PTX
// ---------------------------------------------------------------------------------------

struct statement {
    LLVMValueRef call;
    char opcode[96];        // with a dot after it
    const char *rest, *end; // its operands
    unsigned outputs;       // the call's arguments are numbered after these
};

// Reads "$2" or "${2}".
static bool take_argument(struct statement *statement, unsigned *argument) {
    const char *next = statement->rest + strspn(statement->rest, " \t,");
    if (*next++ != '$') return false;
    char *end;
    *argument = (unsigned)strtoul(next + (*next == '{'), &end, 10) - statement->outputs;
    statement->rest = end + (*next == '{' && *end == '}');
    return *argument < LLVMGetNumArgOperands(statement->call);
}

static bool take_address(struct statement *statement, struct probed_request *request) {
    const char *open = memchr(statement->rest, '[', (size_t)(statement->end - statement->rest));
    if (!open) return false;
    statement->rest = open + 1;
    if (!take_argument(statement, &request->operand)) return false;
    char *end;
    request->offset = strtoll(statement->rest + strspn(statement->rest, " +"), &end, 0);
    end += strspn(end, " ");
    statement->rest = end + 1;
    return *end == ']';
}

// A number, written out or given as a constant.
static unsigned take_number(struct statement *statement) {
    unsigned argument;
    if (take_argument(statement, &argument)) {
        LLVMValueRef value = LLVMGetOperand(statement->call, argument);
        return LLVMIsAConstantInt(value) ? (unsigned)LLVMConstIntGetZExtValue(value) : 0;
    }
    char *end;
    unsigned number = (unsigned)strtoul(statement->rest + strspn(statement->rest, " \t,"), &end, 0);
    statement->rest = end;
    return number;
}

// From words such as .v4 and .f16x2; 0 if there is no type.
static unsigned bytes_of(const char *opcode) {
    unsigned count = 1, bits = 0;
    for (const char *dot = strchr(opcode, '.'); dot[1]; dot = strchr(dot + 1, '.')) {
        const char *word = dot + 1;
        const char *digits = word + (starts_with(word, "bf") ? 2 : 1);
        char *end;
        unsigned number = (unsigned)strtoul(digits, &end, 10);
        if (*word == 'v' && number) count = number;
        if (strchr("bsuf", *word) && number) bits = starts_with(end, "x2") ? 2 * number : number;
    }
    return count * bits / 8;
}

static bool add_plain(struct requests *requests, struct statement *statement,
                      struct probed_request request) {
    const char *opcode = statement->opcode;
    if (strstr(opcode, ".param") || strstr(opcode, ".const")) return true;
    unsigned bytes = bytes_of(opcode);
    request.kind = (struct site_kind){.space = strstr(opcode, ".global")   ? SPACE_GLOBAL
                                               : strstr(opcode, ".shared") ? SPACE_SHARED
                                               : strstr(opcode, ".local")  ? SPACE_LOCAL
                                                                           : SPACE_COUNT,
                                      .access = starts_with(opcode, "ld")   ? ACCESS_LOAD
                                                : starts_with(opcode, "st") ? ACCESS_STORE
                                                                            : ACCESS_ATOMIC,
                                      .bytes = (uint8_t)bytes};
    if (!bytes || bytes > 16) return false;
    requests_add(requests, statement->call, request);
    return true;
}

static bool add_statement(struct requests *requests, struct statement *statement) {
    const char *opcode = statement->opcode;
    struct probed_request request = {0}, from = {0};
    if (requests->count || !take_address(statement, &request)) return false;
    if (strstr(opcode, "matrix.")) {
        add_matrices(requests, statement->call, request, opcode);
        return true;
    }
    if (!starts_with(opcode, "cp.")) return add_plain(requests, statement, request);
    unsigned bytes = take_address(statement, &from) ? take_number(statement) : 0;
    if (!bytes) return false;
    if (take_argument(statement, &from.guard_number) &&
        LLVMGetIntTypeWidth(LLVMTypeOf(LLVMGetOperand(statement->call, from.guard_number))) == 32)
        from.guard = GUARD_OPERAND;
    add_copy(requests, statement->call, request, from, bytes);
    return true;
}

static bool touches_memory(const char *opcode) {
    static const char *const starts[] = {"ld.",       "ldu.",         "st.",
                                         "atom.",     "red.",         "ldmatrix.",
                                         "stmatrix.", "cp.async.ca.", "cp.async.cg."};
    for (size_t at = 0; at < COUNT_OF(starts); at++)
        if (starts_with(opcode, starts[at])) return true;
    return false;
}

static void add_assembly(struct requests *requests, LLVMValueRef call) {
    size_t length;
    LLVMValueRef assembly = LLVMGetCalledValue(call);
    struct statement statement = {.call = call};
    for (const char *next = LLVMGetInlineAsmConstraintString(assembly, &length); *next; next++)
        statement.outputs += *next == '=';
    const char *text = LLVMGetInlineAsmAsmString(assembly, &length);
    bool has_branch = strstr(text, "bra ") || strstr(text, "bra.");
    for (const char *next = text; *next; next = statement.end) {
        next += strspn(next, " \t\r\n{};");
        if (starts_with(next, "$(") || starts_with(next, "$)"))
            next += 2 + strspn(next + 2, " \t\r\n");
        statement.end = next + strcspn(next, ";");
        bool is_predicated = *next == '@';
        if (is_predicated) next += strcspn(next, " \t"), next += strspn(next, " \t");
        statement.rest = next + strcspn(next, " \t\r\n;[{$");
        snprintf(statement.opcode, sizeof statement.opcode, "%.*s.", (int)(statement.rest - next),
                 next);
        if (strstr(statement.opcode, "async.bulk.") &&
            memchr(next, '[', (size_t)(statement.end - next)))
            requests->unseen = special;
        if (touches_memory(statement.opcode) &&
            (is_predicated || has_branch || !add_statement(requests, &statement)))
            requests->unseen = in_assembly;
    }
}

void requests_add_nvidia(struct requests *requests, LLVMValueRef call) {
    if (LLVMIsAInlineAsm(LLVMGetCalledValue(call)))
        add_assembly(requests, call);
    else if (starts_with(ir_callee_name(call), "llvm.nvvm."))
        add_intrinsic(requests, call, ir_callee_name(call) + strlen("llvm.nvvm."));
}
