#include "toolchain/invocation.h"
#include "toolchain/scratch.h"

static struct invocation parsed;

static bool parse(const char *line) {
    struct words words = {.arena = &arena};
    assert_true(words_split(&words, line, "", &error));
    return invocation_parse(&arena, words.items, NULL, &parsed, &error);
}

static const char *spelt(const struct words *words) {
    const char *all = "";
    ARRAY_EACH (word, words) all = arena_format(&arena, "%s%s%s", all, *all ? " " : "", *word);
    return all;
}

static const char *arch_of(const char *line) {
    return parse(line) ? parsed.arch_name : error.message;
}

TEST(nvcc_flags_become_clang_flags) {
    assert_true(
        parse("--std c++17 -Xcompiler -Wall,-Ofast,-fPIC -I inc --define-macro=A=1 -lineinfo "
              "-Xptxas -v --use_fast_math -fmad=false -ftz=false -MMD -MF a.d "
              "-Werror all-warnings --expt-relaxed-constexpr -O2 -dc a.cu -o a.o"));
    assert_string_equal(spelt(&parsed.flags), "-std=c++17 -Wall -fPIC -Iinc -DA=1 -O2");
    assert_string_equal(spelt(&parsed.host_flags), "-Ofast -MMD -MF a.d");
    assert_string_equal(spelt(&parsed.device_flags),
                        "-fgpu-approx-transcendentals -fgpu-flush-denormals-to-zero "
                        "-ffp-contract=off");
    assert_int_equal(parsed.stage, STAGE_OBJECT);
    assert_true(parsed.relocatable);
    assert_string_equal(parsed.output, "a.o");
}

TEST(the_linker_sees_its_inputs_in_order) {
    assert_true(parse("a.o -L lib -lm,cudart -lcublas b.cu -Xlinker -z,now -lcuda c.a"));
    struct words inputs = {.arena = &arena};
    for (size_t at = 0; at < parsed.input_count; at++) words_add(&inputs, parsed.inputs[at].word);
    assert_string_equal(spelt(&inputs), "a.o -Llib -lm b.cu -Wl,-z,now c.a");
    assert_string_equal(spelt(&parsed.runtimes), "-lcudart -lcuda");
    assert_string_equal(spelt(&parsed.libraries), "-lcublas");
}

TEST(the_newest_known_architecture_counts) {
    assert_string_equal(arch_of("a.cu"), "sm_90");
    assert_string_equal(arch_of("a.hip"), "gfx942");
    assert_string_equal(arch_of("-arch=native a.cu"), "sm_90");
    assert_string_equal(arch_of("-arch sm_60 a.cu"), "sm_70");
    assert_string_equal(arch_of("-arch=compute_90a a.cu"), "sm_90a");
    assert_string_equal(arch_of("-gencode arch=compute_86,code=[sm_86,compute_86] "
                                "-gencode=arch=compute_75,code=sm_75 a.cu"),
                        "sm_86");
    assert_string_equal(arch_of("--offload-arch=gfx803,gfx90a:xnack- a.cpp"), "gfx90a:xnack-");
    assert_non_null(strstr(arch_of("-arch=sm_999 a.cu"), "does not know the architecture sm_999"));
    assert_non_null(strstr(arch_of("-arch=sm_90 a.hip"), "a.hip is HIP, and sm_90 is NVIDIA's"));
}

static enum language language_of(const char *source, const char *flags) {
    save("a.cu", source);
    assert_true(parse(arena_format(&arena, "a.cu %s", flags)));
    return parsed.inputs[0].language;
}

TEST(a_source_that_includes_hip_is_hip) {
    const char *portable = "#ifdef USE_HIP\n#include <hip/hip_runtime.h>\n#endif\n";
    save("inc/gpu.h", "#ifndef GPU_H\n#define GPU_H\n#  include \"hip/hip_runtime.h\"\n#endif\n");
    assert_int_equal(language_of("\xEF\xBB\xBF#include <hip/hip_runtime.h>\r\n", ""), LANGUAGE_HIP);
    assert_int_equal(language_of("#include <gpu.h>\n", "-Iinc"), LANGUAGE_HIP);
    assert_int_equal(language_of("#include \"a.cu\"\n/*\n#include <hip/x.h>\n*/", ""),
                     LANGUAGE_CUDA);
    assert_int_equal(language_of(portable, ""), LANGUAGE_CUDA);
    assert_int_equal(language_of(portable, "-DUSE_HIP"), LANGUAGE_HIP);
    assert_int_equal(language_of("", "--offload-arch=gfx906"), LANGUAGE_HIP);
}

TEST(files_of_options_are_read_as_people_save_them) {
    save("options", "\xEF\xBB\xBF-DA=1 \r\n\r\n  -I\"my dir\"\r\n");
    assert_true(parse("--options-file options a.cu"));
    assert_string_equal(spelt(&parsed.flags), "-DA=1 -Imy dir");
    assert_int_equal(parsed.input_count, 1);
    save("loop", "@loop");
    assert_string_equal(arch_of("@loop"), "files of options include each other more than 16 deep");
}

TEST(a_comma_parts_a_list_and_stays_in_a_value) {
    save("one,folder", "");
    assert_true(
        parse("-Ia,b -Ione,folder -DA=1,B=2 -DC,D=3 -UE,F -DG=1,2 -DH=x,y -DI(a,b)=a a.cu"));
    assert_string_equal(spelt(&parsed.flags), "-Ia -Ib -Ione,folder -DA=1 -DB=2 -DC -DD=3 -UE -UF "
                                              "-DG=1,2 -DH=x,y -DI(a,b)=a");
    assert_true(parse("-L a,b --ftemplate-depth 900 -static-global-template-stub=false"));
    assert_string_equal(spelt(&parsed.flags), "-ftemplate-depth=900");
    assert_int_equal(parsed.input_count, 2);
    assert_string_equal(parsed.inputs[1].word, "-Lb");
}

TEST(mistakes_are_usage_errors) {
    assert_string_equal(arch_of("a.cu -o"), "-o needs a value");
    assert_int_equal(error.kind, ERROR_USAGE);
    assert_string_equal(arch_of("-x fortran a.f"),
                        "-x fortran is not supported: use cu, hip, c++ or c");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(nvcc_flags_become_clang_flags),
        IN_SCRATCH(the_linker_sees_its_inputs_in_order),
        IN_SCRATCH(the_newest_known_architecture_counts),
        IN_SCRATCH(a_source_that_includes_hip_is_hip),
        IN_SCRATCH(files_of_options_are_read_as_people_save_them),
        IN_SCRATCH(a_comma_parts_a_list_and_stays_in_a_value),
        IN_SCRATCH(mistakes_are_usage_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
