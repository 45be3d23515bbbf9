add_executable(find_code_object find_code_object.c ${PROJECT_SOURCE_DIR}/src/collect/probes/bundles.c)
target_link_libraries(find_code_object PRIVATE kernhone_base dl)
