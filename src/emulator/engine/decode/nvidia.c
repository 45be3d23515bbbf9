// NVIDIA's intrinsics, each as the PTX that it stands for, and the calls that its driver serves.
#include <fnmatch.h>
#include <string.h>

#include "emulator/engine/decode/ptx.h"
#include "emulator/engine/run/services.h"

// A pattern has at most one star, and in the assembly a star repeats what that matched. Assembly
// with no operands gets all of the call's, in order. The first row that matches is used.
static const struct {
    const char *pattern, *assembly;
} intrinsics[] = {
    {"barrier.cta.sync.*", "bar.sync"},
    {"barrier.cta.arrive.*", "bar.arrive"},
    {"barrier.cta.red.popc.*", "bar.red.popc"},
    {"barrier.cta.red.and.*", "bar.red.and"},
    {"barrier.cta.red.or.*", "bar.red.or"},
    {"bar.warp.sync", "bar.warp.sync"},
    {"shfl.sync.*.?32", "shfl.sync.* $0, $2, $3, $4, $1"},
    {"shfl.sync.*.?32p", "shfl.sync.* $0|$1, $3, $4, $5, $2"},
    {"shfl.*.?32", "shfl.*"},
    {"vote.*.sync", "vote.sync.* $0, $2, $1"},
    {"vote.*", "vote.*"},
    {"match.any.sync.i*", "match.any.sync.b* $0, $2, $1"},
    {"match.all.sync.i*p", "match.all.sync.b* $0|$1, $3, $2"},
    {"redux.sync.u*", "redux.sync.*.u32"},
    {"redux.sync.*", "redux.sync.*.s32"},
    {"activemask", "activemask"},
    {"elect.sync", "elect.sync $0|$1, $2"},
    {"exit", "exit"},
    {"membar.*", "membar"},
    {"fence.*", "fence"},
    {"nanosleep", "nanosleep"},
    {"prefetch*", "prefetch"},
    {"griddepcontrol.*", "griddepcontrol"},
    {"isspacep.*", "isspacep.*"},
    {"cp.async.commit.group", "cp.async.commit_group"},
    {"cp.async.wait.*", "cp.async.wait_all"},
    {"cp.async.c?.shared.global.*.s", "cp.async.ca.shared.global [$0], [$1], *, $2"},
    {"cp.async.c?.shared.global.*", "cp.async.ca.shared.global [$0], [$1], *"},
    {"cp.async.mbarrier.*", "cp.async.mbarrier.* [$0]"},
    {"mbarrier.init*", "mbarrier.init* [$0], $1"},
    {"mbarrier.inval*", "mbarrier.inval* [$0]"},
    {"mbarrier.arrive.noComplete*", "mbarrier.arrive* $0, [$1], $2"},
    {"mbarrier.arrive.drop.noComplete*", "mbarrier.arrive_drop* $0, [$1], $2"},
    {"mbarrier.arrive.drop*", "mbarrier.arrive_drop* $0, [$1]"},
    {"mbarrier.arrive*", "mbarrier.arrive* $0, [$1]"},
    {"mbarrier.test.wait*", "mbarrier.test_wait* $0, [$1], $2"},

    {"prmt", "prmt.b32"},
    {"fns", "fns.b32"},
    {"mulhi.i", "mul.hi.s32"},
    {"mulhi.ui", "mul.hi.u32"},
    {"mulhi.ll", "mul.hi.s64"},
    {"mulhi.ull", "mul.hi.u64"},
    {"mul24.i", "mul24.lo.s32"},
    {"mul24.ui", "mul24.lo.u32"},
    {"sad.i", "sad.s32"},
    {"sad.ui", "sad.u32"},
    {"sad.ll", "sad.s64"},
    {"sad.ull", "sad.u64"},
    {"fshl.clamp.i32", "shf.l.clamp.b32 $0, $2, $1, $3"},
    {"fshr.clamp.i32", "shf.r.clamp.b32 $0, $2, $1, $3"},
    {"idp4a.s.*", "dp4a.s32.*32"},
    {"idp4a.u.*", "dp4a.u32.*32"},
    {"idp2a.s.*", "@$3 dp2a.hi.s32.*32 $0, $1, $2, $4; @!$3 dp2a.lo.s32.*32 $0, $1, $2, $4"},
    {"idp2a.u.*", "@$3 dp2a.hi.u32.*32 $0, $1, $2, $4; @!$3 dp2a.lo.u32.*32 $0, $1, $2, $4"},
    {"bmsk.*", "bmsk.*.b32"},

    {"lohi.i2d", "mov.b64 $0, {$1, $2}"},
    {"d2i.lo", "mov.b64 {$0, _}, $1"},
    {"d2i.hi", "mov.b64 {_, $0}, $1"},
    {"ff2f16x2.*", "cvt.*.f16x2.f32"},
    {"ff2bf16x2.*", "cvt.*.bf16x2.f32"},
    {"f2bf16.*", "cvt.*.bf16.f32"},
    {"f2f16.*", "cvt.*.f16.f32"},
    {"f2tf32.*", "cvt.*.tf32.f32"},
    {"f2h.*", "cvt.*.f16.f32"},
    {"d2f.*", "cvt.*.f32.f64"},
    {"floor*.f", "cvt.rmi*.f32.f32"},
    {"ceil*.f", "cvt.rpi*.f32.f32"},
    {"trunc*.f", "cvt.rzi*.f32.f32"},
    {"round*.f", "cvt.rni*.f32.f32"},
    {"saturate*.f", "cvt.sat*.f32.f32"},
    {"floor.d", "cvt.rmi.f64.f64"},
    {"ceil.d", "cvt.rpi.f64.f64"},
    {"trunc.d", "cvt.rzi.f64.f64"},
    {"round.d", "cvt.rni.f64.f64"},
    {"saturate.d", "cvt.sat.f64.f64"},
    {"div.full*", "div.full*.f32"},
};

static void add_operands(struct text *assembly, LLVMValueRef call) {
    unsigned count =
        LLVMGetNumArgOperands(call) + (LLVMGetTypeKind(LLVMTypeOf(call)) != LLVMVoidTypeKind);
    for (unsigned index = 0; index < count; index++)
        text_format(assembly, "%s $%u", index ? "," : "", index);
}

static bool spell_from_table(struct text *assembly, const char *name) {
    for (size_t row = 0; row < COUNT_OF(intrinsics); row++) {
        const char *pattern = intrinsics[row].pattern;
        if (fnmatch(pattern, name, 0) != 0) continue;
        for (const char *next = intrinsics[row].assembly; *next; next++) {
            if (*next == '*')
                text_add_bytes(assembly, name + strcspn(pattern, "*"),
                               strlen(name) + 1 - strlen(pattern));
            else
                text_add_bytes(assembly, next, 1);
        }
        return true;
    }
    return false;
}

// The type that a word of an intrinsic's name stands for, or NULL.
static const char *ptx_type_of(const char *word, size_t length) {
    static const char *const types[][2] = {
        {"f", "f32"},  {"d", "f64"},   {"i", "s32"},       {"ui", "u32"},
        {"ll", "s64"}, {"ull", "u64"}, {"v2f16", "f16x2"}, {"v2bf16", "bf16x2"},
    };
    for (size_t index = 0; index < COUNT_OF(types); index++)
        if (strlen(types[index][0]) == length && strncmp(types[index][0], word, length) == 0)
            return types[index][1];
    return NULL;
}

// Such as f2ui.rz.ftz.
static bool spell_conversion(struct text *assembly, const char *name) {
    size_t before = strcspn(name, "2"), whole = strcspn(name, ".");
    if (before >= whole || strlen(name + whole) < strlen(".rn")) return false;
    const char *from = ptx_type_of(name, before),
               *to = ptx_type_of(name + before + 1, whole - before - 1);
    if (from && to)
        text_format(assembly, "cvt%.3s%s%s.%s.%s", name + whole, to[0] == 'f' ? "" : "i",
                    name + whole + 3, to, from);
    return from && to;
}

// Such as fmin.ftz.f, or fma.rn.bf16x2.
static void spell_arithmetic(struct text *assembly, const char *name) {
    if (has_stem(name, "fmin") || has_stem(name, "fmax") || has_stem(name, "fabs")) name++;
    const char *last = strrchr(name, '.');
    const char *type = last ? ptx_type_of(last + 1, strlen(last + 1)) : NULL;
    if (type)
        text_format(assembly, "%.*s.%s", (int)(last - name), name, type);
    else
        text_add(assembly, name);
}

// Such as atomic.max.gen.i.cta.i32.p0. Minimum and maximum are signed, as LLVM's back end has them.
static void spell_scoped_atomic(struct text *assembly, const struct decoder *decoder,
                                LLVMValueRef call, const char *operation) {
    text_format(assembly, "atom.%.*s.%c%u $0, [$1], $2%s", (int)strcspn(operation, "."), operation,
                strstr(operation, ".gen.f.") ? 'f' : 's', element_bits(decoder, LLVMTypeOf(call)),
                has_stem(operation, "cas") ? ", $3" : "");
}

static struct value decode_nvvm(struct decoder *decoder, LLVMValueRef call, const char *name) {
    struct text assembly = {0};
    if (fnmatch("atomic.*.gen.*", name, 0) == 0)
        spell_scoped_atomic(&assembly, decoder, call, name + strlen("atomic."));
    else if (!spell_from_table(&assembly, name) && !spell_conversion(&assembly, name))
        spell_arithmetic(&assembly, name);
    if (!strchr(text_string(&assembly), '$')) add_operands(&assembly, call);
    const char *kept =
        assembly.failed ? NULL : arena_string(&decoder->arena, text_string(&assembly));
    text_free(&assembly);
    decoder_require(decoder, kept);
    return decode_as_ptx(decoder, call, kept);
}

// What the back end would put in the place of __nvvm_reflect, in code that was not optimised.
static operand reflect(struct decoder *decoder, LLVMValueRef call) {
    LLVMValueRef variable = ir_pointer_origin(LLVMGetOperand(call, 0));
    LLVMValueRef text = LLVMIsAGlobalVariable(variable) ? LLVMGetInitializer(variable) : NULL;
    if (!text || !LLVMIsAConstantDataSequential(text)) return 0;
    size_t length;
    const char *question = LLVMGetRawDataValues(text, &length);
    bool asks_for_chip =
        length == sizeof "__CUDA_ARCH" && memcmp(question, "__CUDA_ARCH", length) == 0;
    return literal(decoder,
                   asks_for_chip ? 100u * decoder->arch->major + 10u * decoder->arch->minor : 0,
                   false);
}

bool decode_nvidia_call(struct decoder *decoder, LLVMValueRef call, struct value *result) {
    const char *name = ir_callee_name(call);
    operand special = starts_with(name, "llvm.nvvm.read.ptx.sreg.")
                          ? ptx_special_register(decoder, name + strlen("llvm.nvvm.read.ptx.sreg."))
                          : 0;
    if (special)
        *result = single_value(decoder, special);
    else if (strcmp(name, "__nvvm_reflect") == 0 || strcmp(name, "llvm.nvvm.reflect") == 0)
        *result = single_value(decoder, reflect(decoder, call));
    else if (starts_with(name, "llvm.nvvm."))
        *result = decode_nvvm(decoder, call, name + strlen("llvm.nvvm."));
    else if (strcmp(name, "vprintf") == 0)
        *result = call_service(decoder, call, service_vprintf);
    else if (strcmp(name, "__assertfail") == 0)
        *result = call_service(decoder, call, service_assert);
    else if (strcmp(name, "malloc") == 0 || strcmp(name, "free") == 0)
        *result = call_service(decoder, call, name[0] == 'm' ? service_malloc : service_free);
    else
        return false;
    return true;
}
