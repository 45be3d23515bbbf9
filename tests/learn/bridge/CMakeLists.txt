kernhone_test(bridge_values SOURCES test_values.c LIBRARIES kernhone_bridge_parts)
kernhone_test(bridge_formats SOURCES test_formats.c LIBRARIES kernhone_bridge_parts)

add_library(bridge_sample_model MODULE compiled_model_v1.c)
kernhone_test(bridge_interface SOURCES test_interface.c LIBRARIES kernhone-bridge)
target_compile_definitions(test_bridge_interface
    PRIVATE SAMPLE_MODEL="$<TARGET_FILE:bridge_sample_model>")
add_dependencies(test_bridge_interface bridge_sample_model)

# The Python tests build this themselves. Here it is held to the warnings and the linter.
add_library(bridge_test_programs OBJECT episode.c)
