add_executable(print_lines print_lines.c)
target_link_libraries(print_lines PRIVATE kernhone_run)
kernhone_test(request_log SOURCES test_request_log.c LIBRARIES kernhone_spool)

# test_import_fuzz.py builds this with sanitizers. Here it is held to the warnings and the linter.
add_library(import_fuzzer OBJECT fuzz_import.c)
