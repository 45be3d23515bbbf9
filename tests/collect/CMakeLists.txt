kernhone_test(filter SOURCES test_filter.c LIBRARIES kernhone_collect)

kernhone_test(exit_handlers SOURCES test_exit_handlers.c LIBRARIES kernhone_collect dl)
foreach(binding lazy now)
    add_library(leaving_${binding} MODULE leaving.c)
    target_link_options(leaving_${binding} PRIVATE LINKER:-z,relro,-z,${binding})
    add_dependencies(test_exit_handlers leaving_${binding})
endforeach()
target_compile_definitions(test_exit_handlers PRIVATE
    BOUND_LAZILY="$<TARGET_FILE:leaving_lazy>" BOUND_AT_ONCE="$<TARGET_FILE:leaving_now>")
