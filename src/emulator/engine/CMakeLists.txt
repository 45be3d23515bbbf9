kernhone_library(kernhone_engine
    allocations.c constants.c engine.c kernel.c module.c prepare.c
    decode/accesses.c decode/amd.c decode/amd_byte_floats.c decode/amd_math.c decode/arithmetic.c
    decode/control.c decode/decode.c decode/emit.c decode/floats.c decode/intrinsics.c
    decode/long_integers.c decode/math_functions.c decode/nvidia.c decode/order.c
    decode/ptx_effects.c decode/ptx_float.c decode/ptx_integer.c decode/ptx_parse.c
    decode/ptx_statement.c decode/registers.c decode/rounding.c decode/scalars.c decode/values.c
    run/atomics.c run/block.c run/capturing.c
    run/collectives.c run/faults.c run/launch.c run/memory.c run/paths.c
    run/pool.c run/recording.c run/services.c run/steps.c run/waiting.c run/worker.c)
target_link_libraries(kernhone_engine PUBLIC kernhone_collect kernhone_device_ir
    PRIVATE Threads::Threads m)

# Registers are untyped memory, and arithmetic must round exactly where the kernel says.
set(exact -fno-strict-aliasing -ffp-contract=off)
target_compile_options(kernhone_engine PRIVATE ${exact})

# The vector steps are built for each kind of CPU and each wave size, and always optimised.
function(kernhone_vector_steps kind)
    foreach(lanes 32 64)
        set(name steps_${kind}_${lanes})
        add_library(${name} OBJECT run/vector_steps.c)
        target_compile_definitions(${name} PRIVATE LANES=${lanes} STEPS=${name})
        target_compile_options(${name} PRIVATE
            ${exact} -O3 -g1 -fno-math-errno -fno-trapping-math -fno-stack-protector ${ARGN})
        target_link_libraries(${name} PRIVATE kernhone_llvm)
        target_sources(kernhone_engine PRIVATE $<TARGET_OBJECTS:${name}>)
    endforeach()
endfunction()

kernhone_vector_steps(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(avx2 -mavx2 -mfma -mbmi -mbmi2 -mpopcnt)
    kernhone_vector_steps(avx2 ${avx2})
    kernhone_vector_steps(avx512 ${avx2} -mavx512f -mavx512vl -mavx512dq -mavx512bw
        -mprefer-vector-width=512)
endif()
