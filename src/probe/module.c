// Lowering and optimising work on whole modules, and must not touch the program's own kernels. So
// the variants are made in a second module, which is then cut down to them and linked back.
#include "probe/module.h"

#include <string.h>

#include <llvm-c/Analysis.h>
#include <llvm-c/Comdat.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/Linker.h>

#include "base/arena.h"
#include "device_ir/ir.h"
#include "device_ir/lower.h"
#include "device_ir/prepare.h"
#include "probe/variants.h"

#define COMBINE "instcombine<no-verify-fixpoint>,simplifycfg,"
#define TIDY_PROBES                                                                                \
    "always-inline,globaldce,function(sroa,early-cse," COMBINE "early-cse," COMBINE                \
    "infer-address-spaces,adce),globaldce"

// A variable, a function or an alias of the program.
struct symbol {
    LLVMValueRef value;
    LLVMLinkage linkage;
};

struct job {
    LLVMModuleRef program, work;
    const struct arch *arch;
    struct arena arena;
    ARRAY(struct symbol) symbols;
    ARRAY(struct plan) plans;
};

// Kernels and their attributes -------------------------------------------------------------------

static const char *attribute_of(LLVMValueRef function, const char *name) {
    unsigned length;
    LLVMAttributeRef attribute = LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                                               name, (unsigned)strlen(name));
    return attribute ? LLVMGetStringAttributeValue(attribute, &length) : NULL;
}

// NULL takes it away.
static void set_attribute(LLVMValueRef function, const char *name, const char *value) {
    LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, name,
                                     (unsigned)strlen(name));
    if (value)
        LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                LLVMCreateStringAttribute(LLVMGetTypeContext(LLVMTypeOf(function)),
                                                          name, (unsigned)strlen(name), value,
                                                          (unsigned)strlen(value)));
}

// A module may pass through the plugin twice.
static bool wants_probes(LLVMValueRef function) {
    if (!ir_is_kernel(function) || LLVMIsDeclaration(function) ||
        starts_with(ir_name(function), PROBE_PREFIX))
        return false;
    struct text name = {0};
    text_format(&name, CATALOG_PREFIX "%s", ir_name(function));
    bool has_them = LLVMGetNamedGlobal(LLVMGetGlobalParent(function), text_string(&name));
    text_free(&name);
    return !has_them;
}

bool probe_find_arch(LLVMModuleRef module, const char *fallback, const struct arch **arch,
                     struct error *error) {
    LLVMValueRef kernel = LLVMGetFirstFunction(module);
    while (kernel && !wants_probes(kernel)) kernel = LLVMGetNextFunction(kernel);
    *arch = NULL;
    if (!kernel) return true;
    const char *name = attribute_of(kernel, "target-cpu") ?: fallback;
    if (!name) return FAIL(error, "the kernels do not say which chip they are for");
    if (!(*arch = arch_find(name)))
        return FAIL(error, "the cost model does not know %s; kernhone devices lists the chips",
                    name);
    if ((*arch)->rules.wave_size == 32 &&
        strstr(attribute_of(kernel, "target-features") ?: "", "+wavefrontsize64"))
        return FAIL(error, "the cost model knows %s with 32 lanes, not with -mwavefrontsize64",
                    name);
    return true;
}

// The program's symbols --------------------------------------------------------------------------

static bool add_symbol(struct job *job, LLVMValueRef value) {
    static const char name[] = "kernhone_unnamed"; // LLVM numbers it
    if (!*ir_name(value)) LLVMSetValueName2(value, name, sizeof name - 1);
    return ARRAY_PUSH(&job->symbols, (struct symbol){value, LLVMGetLinkage(value)});
}

static bool list_symbols(struct job *job) {
    bool fits = true;
    for (LLVMValueRef it = LLVMGetFirstGlobal(job->program); it; it = LLVMGetNextGlobal(it))
        fits &= add_symbol(job, it);
    for (LLVMValueRef it = LLVMGetFirstFunction(job->program); it; it = LLVMGetNextFunction(it))
        fits &= add_symbol(job, it);
    for (LLVMValueRef it = LLVMGetFirstGlobalAlias(job->program); it;
         it = LLVMGetNextGlobalAlias(it))
        fits &= add_symbol(job, it);
    return fits;
}

static void replace_by_declaration(struct job *job, LLVMValueRef function) {
    LLVMValueRef declaration = LLVMAddFunction(job->work, "", LLVMGlobalGetValueType(function));
    const char *name = arena_string(&job->arena, ir_name(function)) ?: "";
    LLVMSetFunctionCallConv(declaration, LLVMGetFunctionCallConv(function));
    LLVMSetUnnamedAddress(declaration, LLVMGetUnnamedAddress(function));
    ir_add_attribute(declaration, "convergent", 0);
    LLVMReplaceAllUsesWith(function, declaration);
    LLVMDeleteFunction(function);
    LLVMSetValueName2(declaration, name, strlen(name));
}

// Leaves in the second module only a reference to the program's symbol.
static void refer_to(struct job *job, const struct symbol *symbol) {
    const char *name = ir_name(symbol->value);
    LLVMValueRef function = LLVMGetNamedFunction(job->work, name),
                 variable = LLVMGetNamedGlobal(job->work, name);
    LLVMValueRef alias = LLVMGetNamedGlobalAlias(job->work, name, strlen(name));
    if (function && !LLVMIsDeclaration(function)) replace_by_declaration(job, function);
    if (alias) LLVMSetLinkage(alias, LLVMInternalLinkage);
    if (!variable) return;
    if (symbol->linkage == LLVMAppendingLinkage) {
        LLVMDeleteGlobal(variable);
        return;
    }
    if (LLVMGetAlignment(variable) > LLVMGetAlignment(symbol->value))
        LLVMSetAlignment(symbol->value, LLVMGetAlignment(variable));
    LLVMSetInitializer(variable, NULL);
    LLVMSetComdat(variable, NULL);
    LLVMSetLinkage(variable, LLVMExternalLinkage);
}

static bool is_local(LLVMLinkage linkage) {
    return linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage;
}

static bool link_back(struct job *job, struct error *error) {
    // The linker may replace a declaration, but never a definition, so these stay valid.
    ARRAY_EACH (symbol, &job->symbols)
        if (is_local(symbol->linkage)) LLVMSetLinkage(symbol->value, LLVMExternalLinkage);
    bool linked = !LLVMLinkModules2(job->program, job->work);
    job->work = NULL;
    ARRAY_EACH (symbol, &job->symbols)
        if (is_local(symbol->linkage)) LLVMSetLinkage(symbol->value, symbol->linkage);
    return linked || FAIL(error, "the probed kernels do not link");
}

// What is added ----------------------------------------------------------------------------------

// Each source that uses a template's kernel has it, and its probes.
static void publish(const struct job *job, LLVMValueRef addition, LLVMValueRef kernel) {
    LLVMSetLinkage(addition, LLVMGetLinkage(kernel) == LLVMExternalLinkage ? LLVMExternalLinkage
                                                                           : LLVMWeakODRLinkage);
    if (job->arch->vendor == VENDOR_AMD) LLVMSetVisibility(addition, LLVMProtectedVisibility);
}

static bool add_catalog(struct job *job, const struct plan *plan) {
    LLVMValueRef kernel = plan->functions.items[0];
    const char *name = arena_format(&job->arena, CATALOG_PREFIX "%s", ir_name(kernel));
    struct text bytes = {0};
    bool written = name && plan_write_catalog(plan, &bytes);
    if (written) {
        LLVMValueRef contents = LLVMConstStringInContext2(LLVMGetModuleContext(job->work),
                                                          bytes.bytes, bytes.length, true);
        LLVMValueRef catalog =
            LLVMAddGlobalInAddressSpace(job->work, LLVMTypeOf(contents), name, ADDRESS_GLOBAL);
        LLVMSetInitializer(catalog, contents);
        LLVMSetExternallyInitialized(catalog, true);
        LLVMSetAlignment(catalog, sizeof(uint32_t));
        publish(job, catalog, kernel);
    }
    text_free(&bytes);
    return written;
}

static bool add_plans(struct job *job) {
    for (LLVMValueRef kernel = LLVMGetFirstFunction(job->work); kernel;
         kernel = LLVMGetNextFunction(kernel)) {
        if (!wants_probes(kernel)) continue;
        if (!ARRAY_PUSH(&job->plans, (struct plan){.arch = job->arch})) return false;
        struct plan *plan = &job->plans.items[job->plans.count - 1];
        if (!plan_make(plan, kernel) || !add_catalog(job, plan)) return false;
    }
    return true;
}

static bool add_variants(const struct job *job, const struct plan *plan) {
    LLVMValueRef kernel = plan->functions.items[0];
    for (enum variant kind = 0; kind < VARIANT_KINDS; kind++) {
        LLVMValueRef variant = variant_make(plan, kind);
        if (!variant) return false;
        publish(job, variant, kernel);
        // However many registers the probes take, every launch that worked must still work.
        if (job->arch->vendor == VENDOR_NVIDIA && !attribute_of(variant, "nvvm.maxntid") &&
            !attribute_of(variant, "nvvm.reqntid") && !attribute_of(variant, "nvvm.maxnreg"))
            set_attribute(variant, "nvvm.maxntid", "1024");
    }
    return true;
}

// The probes' functions are compiled as the kernels are, and are the second module's own.
static bool add_library(struct job *job, LLVMModuleRef library, struct error *error) {
    static const char *const inherited[] = {"target-cpu", "target-features"};
    LLVMValueRef kernel = job->plans.items[0].functions.items[0];
    ARRAY(const char *) names = {0};
    bool fits = true;
    for (LLVMValueRef function = LLVMGetFirstFunction(library); function;
         function = LLVMGetNextFunction(function)) {
        if (LLVMIsDeclaration(function)) continue;
        for (size_t at = 0; at < COUNT_OF(inherited); at++)
            set_attribute(function, inherited[at], attribute_of(kernel, inherited[at]));
        const char *name = arena_string(&job->arena, ir_name(function));
        fits &= name && ARRAY_PUSH(&names, name);
    }
    LLVMSetDataLayout(library, LLVMGetDataLayoutStr(job->work));
    LLVMSetTarget(library, LLVMGetTarget(job->work));
    bool linked = !LLVMLinkModules2(job->work, library);
    ARRAY_EACH (name, &names)
        if (linked) LLVMSetLinkage(LLVMGetNamedFunction(job->work, *name), LLVMInternalLinkage);
    ARRAY_FREE(&names);
    return (fits || FAIL_NO_MEMORY(error)) &&
           (linked || FAIL(error, "the probes' device code does not link"));
}

static bool verify(LLVMModuleRef module, struct error *error) {
    char *message = NULL;
    bool broken = LLVMVerifyModule(module, LLVMReturnStatusAction, &message);
    if (broken) error_set(error, "the probed code is not valid IR: %s", message);
    LLVMDisposeMessage(message);
    return !broken;
}

static bool run_job(struct job *job, LLVMModuleRef library, struct error *error) {
    if (!list_symbols(job)) return FAIL_NO_MEMORY(error);
    job->work = LLVMCloneModule(job->program);
    if (!device_ir_prepare(job->work, job->arch, error)) return false;
    if (!add_plans(job)) return FAIL_NO_MEMORY(error);
    if (!job->plans.count) return true;
    LLVMStripModuleDebugInfo(job->work);
    if (!add_library(job, library, error)) return false;
    ARRAY_EACH (plan, &job->plans)
        if (!add_variants(job, plan)) return FAIL_NO_MEMORY(error);
    if (!verify(job->work, error)) return false;
    ARRAY_EACH (symbol, &job->symbols) refer_to(job, symbol);
    return device_ir_run_passes(job->work, job->arch, TIDY_PROBES, error) &&
           link_back(job, error) && verify(job->program, error);
}

bool probe_module(LLVMModuleRef module, LLVMModuleRef library, const struct arch *arch,
                  struct error *error) {
    struct job job = {.program = module, .arch = arch};
    bool done = run_job(&job, library, error);
    ARRAY_EACH (plan, &job.plans) plan_free(plan);
    ARRAY_FREE(&job.plans);
    ARRAY_FREE(&job.symbols);
    if (job.work) LLVMDisposeModule(job.work);
    arena_release(&job.arena);
    return done;
}
