#include "unit.h"

#include "base/text.h"
#include "validate/types/declaration.h"

static struct arena arena;

// As "name:type, ...", with ? for what is unknown.
static void expect(declared_list *list, const char *wanted) {
    struct text text = {0};
    ARRAY_EACH (it, list)
        text_format(&text, "%s%s:%s", text.length ? ", " : "", it->name ?: "?",
                    it->layout ? it->layout->name : "?");
    assert_string_equal(text_string(&text), wanted);
    text_free(&text);
    ARRAY_FREE(list);
    arena_release(&arena);
}

TEST(a_demangled_name_gives_types) {
    static const char name[] =
        "void at::(anonymous namespace)::k<float, (Way)1>(float const*, unsigned long long, signed "
        "char**, "
        "c10::BFloat16*, HIP_vector_type<unsigned int, 2u>*, c10::complex<double>, __half2*, "
        "(anonymous namespace)::Pair<int, float>*, long double, void*, unsigned short, bool)";
    declared_list list = {0};
    assert_string_equal(declaration_base_name(&arena, name), "k");
    assert_string_equal(declaration_base_name(&arena, "plain"), "plain");
    declaration_read_demangled(&arena, name, &list);
    expect(&list,
           "?:float*, ?:uint64, ?:int8**, ?:bfloat16*, ?:uint32 x 2*, ?:double x 2, ?:half x 2*, "
           "?:unknown*, ?:?, ?:unknown*, ?:uint16, ?:uint8");
}

TEST(a_source_gives_the_nearest_definition) {
    static const char source[] =
        "\xef\xbb\xbf// __global__ void add(int commented) {}\r\n"
        "__global__ void add(double *declared);\r\n"
        "template <class T> __global__ void __launch_bounds__(256, 2)\r\n"
        "add (const T *__restrict__ in, /* a, b */ std::uint32_t out[], // c, d\r\n"
        "     unsigned n = max(1, 2)) { padd(1); }\r\n"
        "__global__ void padd(char other) {}\n"
        "__global__ void add(float4 const* const later) {}";
    declared_list list = {0};
    declaration_read_source(&arena, source, "add", 5, &list);
    expect(&list, "in:unknown*, out:uint32*, n:uint32");
    declaration_read_source(&arena, source, "add", 7, &list);
    expect(&list, "later:float x 4*");
    declaration_read_source(&arena, source, "absent", 7, &list);
    expect(&list, "");
}

TEST(tritons_ir_gives_names_and_types_up_to_a_descriptor) {
    static const char ir[] =
        "tt.func public @other(%a: i1)\n  tt.func public @k(%in: !tt.ptr<bf16> {tt.divisibility = "
        "16 : i32} "
        "loc(\"in\"(#loc)), %flags: !tt.ptr<i1, 1>, %small: !tt.ptr<f8E4M3FN>, %n: i64, %d: "
        "!tt.tensordesc<tensor<8xf16>>, %last: f32) attributes {noinline = false} {";
    declared_list list = {0};
    declaration_read_triton(&arena, ir, "k", &list);
    expect(&list, "in:bfloat16*, flags:uint8*, small:unknown*, n:int64");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_demangled_name_gives_types),
        cmocka_unit_test(a_source_gives_the_nearest_definition),
        cmocka_unit_test(tritons_ir_gives_names_and_types_up_to_a_descriptor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
