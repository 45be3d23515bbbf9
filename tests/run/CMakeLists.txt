add_executable(print_lines print_lines.c)
target_link_libraries(print_lines PRIVATE kernhone_run)
kernhone_test(request_log SOURCES test_request_log.c LIBRARIES kernhone_spool)
