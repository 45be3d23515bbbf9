# test_parsers.py builds these with sanitizers. Here they are held to the warnings and the linter.
if(TARGET kernhone_engine)
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    add_library(fuzz_targets OBJECT ${sources})
    target_include_directories(fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_compile_definitions(fuzz_targets PRIVATE USERS_PROTO="users.proto")
    target_link_libraries(fuzz_targets PRIVATE kernhone_llvm)
endif()
