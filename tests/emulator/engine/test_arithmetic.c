// Each operation, on each type and with each kind of vector instructions, must give what LLVM's own
// constant folder gives for edge values and random ones.
#include <stdlib.h>

#include <llvm-c/IRReader.h>

#include "base/array.h"
#include "device_ir/ir.h"
#include "device_ir/lower.h"
#include "kernels.h"

enum { THREADS = 61 };

typedef unsigned __int128 u128;

struct row {
    u128 sources[3], result;
};

// An expression makes %r from %a, %b and %c. In it T is their type, W its number of bits, and
// N its name in an intrinsic's.
struct formula {
    const char *result_type, *expression;
};

struct type {
    const char *name, *suffix;
    unsigned bits, fraction_bits;
};

#define PLAIN(name) {"T", "%r = " name " T %a, %b"}
#define SHIFT(name) {"T", "%n = urem T %b, W\n %r = " name " T %a, %n"}
#define TEST_OF(name) {"i1", "%r = " name " T %a, %b"}
#define CAST(name, to) {to, "%r = " name " T %a to " to}
#define CALL1(name) {"T", "%r = call T @llvm." name ".N(T %a)"}
#define CALL2(name) {"T", "%r = call T @llvm." name ".N(T %a, T %b)"}
#define CALL3(name) {"T", "%r = call T @llvm." name ".N(T %a, T %b, T %c)"}
#define COUNT(name) {"T", "%r = call T @llvm." name ".N(T %a, i1 false)"}
#define OVERFLOW(name)                                                                             \
    {"i1", "%p = call {T, i1} @llvm." name                                                         \
           ".with.overflow.N(T %a, T %b)\n %r = extractvalue {T, i1} %p, 1"}
#define SATURATED(name, to) {to, "%r = call " to " @llvm." name ".sat." to ".N(T %a)"}

// clang-format off
static const struct formula on_any_integer[] = {
    PLAIN("add"), PLAIN("sub"), PLAIN("mul"), PLAIN("udiv"), PLAIN("sdiv"), PLAIN("urem"),
    PLAIN("srem"), PLAIN("xor"), SHIFT("shl"), SHIFT("lshr"), SHIFT("ashr"), TEST_OF("icmp ne"),
    TEST_OF("icmp ugt"), TEST_OF("icmp sle"), TEST_OF("icmp slt"), CAST("trunc", "i3"),
    CAST("sitofp", "float"), CAST("uitofp", "double"), {"T", "%r = ashr T %a, 5"},
    {"T", "%r = shl T %a, 3"},
};

static const struct formula on_short_integers[] = {
    CAST("sext", "i100"), CAST("sitofp", "half"), CAST("uitofp", "bfloat"), CAST("uitofp", "float"),
    CALL2("smin"), CALL2("umax"), CALL1("ctpop"), COUNT("ctlz"), COUNT("cttz"), COUNT("abs"),
    CALL1("bitreverse"), CALL3("fshl"), CALL3("fshr"), CALL2("uadd.sat"), CALL2("usub.sat"),
    CALL2("sadd.sat"), CALL2("ssub.sat"), OVERFLOW("umul"), OVERFLOW("smul"), OVERFLOW("ssub"),
    {"i8", "%r = call i8 @llvm.scmp.i8.N(T %a, T %b)"},
    {"T", "%v = insertelement <3 x T> <T 1, T 2, T 3>, T %a, i32 0\n %i = urem T %c, 3\n"
          "%w = insertelement <3 x T> %v, T %b, T %i\n"
          "%s = shufflevector <3 x T> %w, <3 x T> %v, <2 x i32> <i32 3, i32 1>\n"
          "%r = call T @llvm.vector.reduce.add.v2N(<2 x T> %s)"},
};

static const struct formula on_floats[] = {
    PLAIN("fadd"), PLAIN("fsub"), PLAIN("fmul"), PLAIN("fdiv"), PLAIN("frem"), TEST_OF("fcmp one"),
    TEST_OF("fcmp ueq"), TEST_OF("fcmp oge"), TEST_OF("fcmp ult"), TEST_OF("fcmp uno"),
    CALL3("fma"), CALL1("fabs"), CALL2("copysign"), CALL2("minimumnum"), CALL2("maximumnum"), CALL2("minimum"),
    SATURATED("fptosi", "i8"), SATURATED("fptoui", "i16"), SATURATED("fptosi", "i32"),
    SATURATED("fptoui", "i32"), SATURATED("fptosi", "i64"), SATURATED("fptoui", "i64"),
    {"i1", "%r = call i1 @llvm.is.fpclass.N(T %a, i32 405)"},
    {"i1", "%r = call i1 @llvm.is.fpclass.N(T %a, i32 618)"},
};

// LLVM does not fold these for bfloat.
static const struct formula to_whole_numbers[] = {
    CALL1("floor"), CALL1("ceil"), CALL1("trunc"), CALL1("round"), CALL1("rint"),
};

static const struct formula narrowing[] = {CAST("fptrunc", "half"), CAST("fptrunc", "bfloat")};
static const struct formula widening[] = {CAST("fpext", "double")};
// clang-format on

static const struct type integers[] = {
    {"i8", "i8", 8, 0},    {"i13", "i13", 13, 0}, {"i32", "i32", 32, 0},    {"i33", "i33", 33, 0},
    {"i64", "i64", 64, 0}, {"i65", "i65", 65, 0}, {"i128", "i128", 128, 0},
};
static const struct type floats[] = {{"bfloat", "bf16", 16, 7},
                                     {"half", "f16", 16, 10},
                                     {"float", "f32", 32, 23},
                                     {"double", "f64", 64, 52}};

static struct engine *engines[3];
static uint64_t seed = 1;

static u128 random_bits(unsigned bits) {
    u128 value = 0;
    for (int piece = 0; piece < 8; piece++) value = value << 16 | random_below(&seed, 1 << 16);
    return value >> (128 - bits);
}

// Floats are mostly near one, so that sums and products of them are neither trivial nor infinite.
static u128 pick(struct type type) {
    u128 top = (u128)1 << (type.bits - 1), unit = (u128)1 << type.fraction_bits;
    u128 sign = random_below(&seed, 2) ? top : 0,
         edges[] = {0, 1, top - 1, top - unit, top / 2 - unit};
    uint32_t choice = random_below(&seed, 16);
    if (choice < COUNT_OF(edges)) return edges[choice] | sign;
    if (choice < 8) return random_bits(type.bits);
    if (!type.fraction_bits)
        return random_bits(1 + random_below(&seed, type.bits)) ^ (sign ? top - 1 + top : 0);
    unsigned digits = 1 + random_below(&seed, type.fraction_bits);
    return sign | (top / 2 + unit * random_below(&seed, 14) - unit * 5) |
           random_bits(digits) << (type.fraction_bits - digits);
}

static void add_for_type(struct text *text, const char *pattern, struct type type) {
    for (; *pattern; pattern++) {
        if (*pattern == 'T' || *pattern == 'N')
            text_add(text, *pattern == 'T' ? type.name : type.suffix);
        else if (*pattern == 'I' || *pattern == 'W')
            text_format(text, *pattern == 'I' ? "i%u" : "%u", type.bits);
        else
            text_add_bytes(text, pattern, 1);
    }
}

// Defines i128 @compute(i128, i128, i128). Every NaN comes out as all ones.
static void write_computation(struct text *ir, struct formula operation, struct type type) {
    const char *result =
        strcmp(operation.result_type, "T") == 0 ? type.name : operation.result_type;
    text_add(ir,
             NVIDIA_TARGET "define i128 @compute(i128 %xa, i128 %xb, i128 %xc) alwaysinline {\n");
    for (int name = 'a'; name <= 'c'; name++) {
        text_format(ir, "%%y%c = %s i128 %%x%c to i%u\n", name,
                    type.bits < 128 ? "trunc" : "bitcast", name, type.bits);
        text_format(ir, "%%%c = bitcast i%u %%y%c to %s\n", name, type.bits, name, type.name);
    }
    add_for_type(ir, operation.expression, type);
    for (size_t index = 0; index < COUNT_OF(floats); index++) {
        if (strcmp(result, floats[index].name) != 0) continue;
        add_for_type(ir,
                     "\n %nan = fcmp uno T %r, %r\n %bits = bitcast T %r to I\n %wide = zext I "
                     "%bits to i128\n"
                     "%out = select i1 %nan, i128 -1, i128 %wide\n ret i128 %out\n}\n",
                     floats[index]);
        return;
    }
    text_format(ir, "\n %%out = %s %s %%r to i128\n ret i128 %%out\n}\n",
                strcmp(result, "i128") ? "zext" : "bitcast", result);
}

static void add_number(struct text *text, u128 number, const char *after) {
    text_format(text, "i128 u0x%016lx%016lx%s", (uint64_t)(number >> 64), (uint64_t)number, after);
}

// Each row becomes a function that says whether LLVM gets the same. Where the result is undefined
// it says nothing.
static void check_with_llvm(struct text *ir, const struct row *rows) {
    for (unsigned row = 0; row < THREADS; row++) {
        text_format(ir, "define i1 @row%u() {\n %%r = call i128 @compute(", row);
        for (int source = 0; source < 3; source++)
            add_number(ir, rows[row].sources[source], source < 2 ? ", " : ")\n %same = icmp eq ");
        add_number(ir, rows[row].result, ", %r\n ret i1 %same\n}\n");
    }
    LLVMContextRef context = LLVMContextCreate();
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRangeCopy(ir->bytes, ir->length, "");
    LLVMModuleRef module;
    char *message;
    if (LLVMParseIRInContext2(context, buffer, &module, &message)) fail_msg("%s", message);
    struct error error;
    assert_true(device_ir_run_passes(module, arch_find("sm_90"),
                                     "always-inline,function(instsimplify)", &error));
    unsigned agreed = 0;
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;
         function = LLVMGetNextFunction(function)) {
        if (!starts_with(ir_name(function), "row")) continue;
        LLVMValueRef same =
            LLVMGetOperand(LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(function)), 0);
        if (!LLVMIsAConstantInt(same)) continue;
        if (LLVMIsNull(same))
            fail_msg("%.520s\n%.300s", ir->bytes, strstr(ir->bytes, ir_name(function)));
        agreed++;
    }
    if (agreed < THREADS / 2) fail_msg("LLVM folds too few rows of %.520s", ir->bytes);
    LLVMDisposeModule(module);
    LLVMDisposeMemoryBuffer(buffer);
    LLVMContextDispose(context);
}

// Odd and even lanes go one after the other, so that results are written under a mask too.
static const char kernel[] =
    "define ptx_kernel void @kernel(ptr %rows) {\n"
    "%t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n %p = getelementptr [4 x i128], ptr %rows, "
    "i32 %t\n"
    "%all = load [3 x i128], ptr %p, align 16\n %a = extractvalue [3 x i128] %all, 0\n"
    "%b = extractvalue [3 x i128] %all, 1\n %c = extractvalue [3 x i128] %all, 2\n"
    "%q = getelementptr i128, ptr %p, i32 3\n %low = and i32 %t, 33\n %apart = icmp eq i32 %low, "
    "33\n"
    "br i1 %apart, label %odd, label %even\n"
    "odd: %x = call i128 @compute(i128 %a, i128 %b, i128 %c)\n store i128 %x, ptr %q\n ret void\n"
    "even: %y = call i128 @compute(i128 %a, i128 %b, i128 %c)\n store i128 %y, ptr %q\n ret "
    "void\n}\n";

static void check_operation(struct formula operation, struct type type) {
    static struct row rows[THREADS], first[THREADS];
    for (unsigned row = 0; row < THREADS; row++)
        for (int source = 0; source < 3; source++) rows[row].sources[source] = pick(type);
    struct text ir = {0};
    write_computation(&ir, operation, type);
    text_add(&ir, kernel);
    for (size_t index = 0; index < COUNT_OF(engines); index++) {
        for (unsigned row = 0; row < THREADS; row++) rows[row].result = 0;
        assert_true(engine_register(engines[index], rows, sizeof rows, ALLOCATION_REGISTERED));
        run_ir(engines[index], text_string(&ir), THREADS, rows);
        assert_true(engine_free(engines[index], rows));
        if (!index) memcpy(first, rows, sizeof rows);
        if (memcmp(first, rows, sizeof rows) != 0)
            fail_msg("the vector kinds differ on %.520s", ir.bytes);
    }
    check_with_llvm(&ir, rows);
    text_free(&ir);
}

#define CHECK(operations, types, first_type, end_type)                                             \
    for (size_t type = first_type; type < (end_type); type++)                                      \
        for (size_t index = 0; index < COUNT_OF(operations); index++)                              \
    check_operation((operations)[index], (types)[type])

TEST(integers_are_as_llvm_has_them) {
    CHECK(on_any_integer, integers, 0, COUNT_OF(integers));
    CHECK(on_short_integers, integers, 0, 5);
}

TEST(floats_are_as_llvm_has_them) {
    CHECK(on_floats, floats, 0, COUNT_OF(floats));
    CHECK(to_whole_numbers, floats, 1, 4);
    CHECK(narrowing, floats, 2, 4);
    CHECK(widening, floats, 0, 3);
}

int main(void) {
    static const char *const kinds[] = {"avx512", "avx2", "baseline"};
    for (size_t index = 0; index < COUNT_OF(engines); index++) {
#ifdef __x86_64__
        setenv("KERNHONE_VECTORS", kinds[index], true);
#else
        setenv("KERNHONE_VECTORS", kinds[2], true);
#endif
        engines[index] = open_engine("sm_90");
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_are_as_llvm_has_them),
        cmocka_unit_test(floats_are_as_llvm_has_them),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    for (size_t index = 0; index < COUNT_OF(engines); index++) engine_close(engines[index]);
    return failures;
}
