kernhone_test(compare SOURCES test_compare.c LIBRARIES kernhone_validate)
kernhone_test(declaration SOURCES test_declaration.c LIBRARIES kernhone_validate)
kernhone_test(speedup SOURCES test_speedup.c LIBRARIES kernhone_validate)

add_executable(list_parameters list_parameters.c)
target_link_libraries(list_parameters PRIVATE kernhone_validate)

add_executable(compare_speed ${PROJECT_SOURCE_DIR}/bench/compare_speed.c)
target_link_libraries(compare_speed PRIVATE kernhone_validate)
