#include <string.h>

#include <llvm-c/IRReader.h>

#include "base/text.h"
#include "device_ir/blocks.h"
#include "device_ir/ir.h"
#include "device_ir/lower.h"
#include "device_ir/sites.h"
#include "unit.h"

#define NVIDIA(body)                                                                               \
    "target triple = \"nvptx64-nvidia-cuda\"\n"                                                    \
    "define ptx_kernel void @kernel(ptr noalias %in, ptr noalias %out, ptr byval([4 x i32]) "      \
    "%own) {\n" body "\nret void }\n"
#define AMD(body)                                                                                  \
    "target triple = \"amdgcn-amd-amdhsa\"\n"                                                      \
    "define amdgpu_kernel void @kernel(ptr addrspace(1) noalias %in, ptr addrspace(1) %out) {\n"   \
    "%t = call i32 @llvm.amdgcn.workitem.id.x()\n" body "\nret void }\n"

static LLVMModuleRef parse(const char *ir) {
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(ir, strlen(ir), "");
    LLVMModuleRef module;
    char *message;
    if (LLVMParseIRInContext2(LLVMContextCreate(), buffer, &module, &message))
        fail_msg("%s", message);
    LLVMDisposeMemoryBuffer(buffer);
    return module;
}

static void dispose(LLVMModuleRef module) {
    LLVMContextDispose(LLVMGetModuleContext(module));
}

// Each site as its access, bytes and address space, in brackets if it makes no request.
static void assert_sites(const char *arch_name, const char *ir, const char *expected) {
    const struct arch *arch = arch_find(arch_name);
    LLVMModuleRef module = parse(ir);
    struct error error;
    assert_true(device_ir_lower(module, arch, &error));
    struct text found = {0};
    LLVMValueRef kernel = LLVMGetNamedFunction(module, "kernel");
    for (LLVMValueRef instruction = NULL;
         (instruction = ir_next_instruction(kernel, instruction));) {
        struct memory_site site;
        if (!device_ir_site(instruction, arch->vendor, &site)) continue;
        text_format(&found, site.is_request ? "%c%u@%u " : "(%c%u@%u) ", "LSA"[site.access],
                    site.bytes, ir_address_space(site.pointer));
    }
    assert_string_equal(text_string(&found), expected);
    text_free(&found);
    dispose(module);
}

#define COPY(bytes, alignment)                                                                     \
    "call void @llvm.memcpy.p0.p0.i64(ptr align " #alignment " %out, ptr align " #alignment        \
    " %in, i64 " #bytes ", i1 false)"

TEST(a_copy_is_as_wide_as_its_alignment_allows) {
    assert_sites("sm_90", NVIDIA(COPY(16, 16)), "L16@1 S16@1 ");
    assert_sites("sm_90", NVIDIA(COPY(12, 4)), "L4@1 L4@1 L4@1 S4@1 S4@1 S4@1 ");
    assert_sites("sm_90", NVIDIA(COPY(11, 8)), "L8@1 L2@1 L1@1 S8@1 S2@1 S1@1 ");
    assert_sites("sm_90", NVIDIA(COPY(1000, 16)), "L16@1 S16@1 L1@1 S1@1 ");
}

#define TWO_LOADS(alignment)                                                                       \
    "%a = load i32, ptr %in, align " #alignment                                                    \
    "\n %next = getelementptr inbounds i32, ptr %in, i64 1\n"                                      \
    "%b = load i32, ptr %next, align 4\n %sum = add i32 %a, %b\n store i32 %sum, ptr %out"

TEST(neighbours_are_merged_if_they_are_aligned) {
    assert_sites("sm_90", NVIDIA(TWO_LOADS(8)), "L8@1 S4@1 ");
    assert_sites("sm_90", NVIDIA(TWO_LOADS(4)), "L4@1 L4@1 S4@1 ");
}

#define FROM_SHARED(other)                                                                         \
    NVIDIA("%v = load <4 x i32>, ptr addrspace(3) @ragged, align 4\n store <4 x i32> %v, ptr "     \
           "%out\n" other)                                                                         \
    "@ragged = addrspace(3) global [5 x i32] undef, align 4\n @other = addrspace(3) global i32 "   \
    "undef"

TEST(a_shared_array_is_aligned_unless_another_may_push_it_off) {
    assert_sites("sm_90", FROM_SHARED(""), "L16@3 S16@1 ");
    assert_sites("sm_90", FROM_SHARED("store i32 0, ptr addrspace(3) @other"),
                 "L4@3 L4@3 L4@3 L4@3 S16@1 S4@3 ");
}

TEST(constants_and_arguments_make_no_request) {
    assert_sites(
        "sm_90",
        NVIDIA(
            "%i = load i32, ptr %own\n"
            "%p = getelementptr i32, ptr addrspacecast (ptr addrspace(4) @table to ptr), i32 %i\n"
            "%v = load i32, ptr %p\n atomicrmw add ptr %out, i32 %v monotonic") "@table = "
                                                                                "addrspace(4) "
                                                                                "externally_"
                                                                                "initialized "
                                                                                "global [9 x i32] "
                                                                                "zeroinitializer",
        "(L4@0) (L4@4) A4@1 ");
}

TEST(amd_loads_three_words_at_once_and_uniform_ones_as_scalars) {
    assert_sites("gfx942",
                 AMD("%n = load i32, ptr addrspace(1) %in\n %i = add i32 %n, %t\n"
                     "%p = getelementptr [3 x i32], ptr addrspace(1) %in, i32 %i\n"
                     "%v = load <3 x i32>, ptr addrspace(1) %p, align 4\n"
                     "store <3 x i32> %v, ptr addrspace(1) %out, align 4"),
                 "(L4@1) L12@1 S12@1 ");
}

// The load is in a vendor's header, inlined at line 7. The store has lost its line.
static const char with_lines[] =
    "define void @_Z4workv(ptr %p) !dbg !3 {\n"
    "%v = load i32, ptr %p, !dbg !6\n %w = add i32 %v, 1, !dbg !7\n %x = add i32 %w, %w, !dbg !7\n"
    "store i32 %x, ptr %p\n ret void }\n"
    "!llvm.dbg.cu = !{!0}\n !llvm.module.flags = !{!8}\n"
    "!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: LineTablesOnly)\n"
    "!1 = !DIFile(filename: \"./work.cu\", directory: \"/project\")\n"
    "!2 = !DIFile(filename: \"/usr/include/hip/hip_ldg.h\", directory: \"/project\")\n"
    "!3 = distinct !DISubprogram(name: \"work\", file: !1, type: !9, unit: !0, spFlags: "
    "DISPFlagDefinition)\n"
    "!4 = distinct !DISubprogram(name: \"__ldg\", file: !2, type: !9, unit: !0, spFlags: "
    "DISPFlagDefinition)\n"
    "!5 = distinct !DILocation(line: 7, column: 12, scope: !3)\n"
    "!6 = !DILocation(line: 300, column: 2, scope: !4, inlinedAt: !5)\n"
    "!7 = !DILocation(line: 9, column: 5, scope: !3)\n"
    "!8 = !{i32 2, !\"Debug Info Version\", i32 3}\n !9 = !DISubroutineType(types: !{})";

TEST(code_is_charged_to_the_users_own_lines) {
    LLVMModuleRef module = parse(with_lines);
    LLVMBasicBlockRef block = LLVMGetEntryBasicBlock(LLVMGetFirstFunction(module));
    struct arena arena = {0};
    struct source_line line = device_ir_source_line(LLVMGetFirstInstruction(block), &arena);
    assert_string_equal(line.file, "/project/work.cu");
    assert_int_equal(line.line, 7);
    assert_int_equal(line.column, 12);
    LLVMValueRef store = LLVMGetPreviousInstruction(LLVMGetLastInstruction(block));
    assert_int_equal(device_ir_source_line(store, &arena).line, 9);

    struct block_description description;
    assert_true(device_ir_describe_block(block, &arena, &description));
    assert_string_equal(description.function, "work()");
    assert_string_equal(description.file, "/project/work.cu");
    assert_int_equal(description.first_line, 7);
    assert_int_equal(description.last_line, 9);
    assert_string_equal(description.opcodes, "ret 1\nadd 2\nload 1\nstore 1\n");
    arena_release(&arena);
    dispose(module);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_is_as_wide_as_its_alignment_allows),
        cmocka_unit_test(neighbours_are_merged_if_they_are_aligned),
        cmocka_unit_test(a_shared_array_is_aligned_unless_another_may_push_it_off),
        cmocka_unit_test(constants_and_arguments_make_no_request),
        cmocka_unit_test(amd_loads_three_words_at_once_and_uniform_ones_as_scalars),
        cmocka_unit_test(code_is_charged_to_the_users_own_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
