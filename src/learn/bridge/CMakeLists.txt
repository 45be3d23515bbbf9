# libkernhone-bridge.so needs only Jansson. It loads the gRPC runner and ONNX Runtime on demand.
set(native ${PROJECT_SOURCE_DIR}/python/kernhone/bridge/native)

kernhone_library(kernhone_bridge_parts
    aot.c deadline.c decimal.c features.c fifo.c format_bytes.c format_json.c onnx.c onnx_runtime.c
    pipe.c runner.c settings.c tensor.c)
target_include_directories(kernhone_bridge_parts PRIVATE ${native})
target_compile_options(kernhone_bridge_parts PRIVATE -fno-math-errno)
set_source_files_properties(tensor.c PROPERTIES COMPILE_OPTIONS -O3) # for its loops over values
target_link_libraries(kernhone_bridge_parts
    PUBLIC kernhone_base PkgConfig::JANSSON Threads::Threads m ${CMAKE_DL_LIBS})

kernhone_shared_library(kernhone-bridge "" bridge.c)
target_link_libraries(kernhone-bridge PRIVATE kernhone_bridge_parts)

pkg_check_modules(NGHTTP2 IMPORTED_TARGET libnghttp2)
pkg_check_modules(PROTOBUF IMPORTED_TARGET protobuf>=3.12)
find_file(PROTOBUF_PARSER google/protobuf/compiler/parser.h HINTS ${PROTOBUF_INCLUDEDIR})
if(NGHTTP2_FOUND AND PROTOBUF_FOUND AND PROTOBUF_PARSER)
    file(READ ${native}/bridge.proto bridge_proto)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${native}/bridge.proto)
    file(CONFIGURE OUTPUT bridge_proto.h @ONLY
        CONTENT "static const char bridge_proto[] = R\"(@bridge_proto@)\";\n")
    kernhone_library(kernhone_bridge_grpc_parts grpc/client.c grpc/connection.c grpc/fields.cpp
        grpc/schema.cpp grpc/server.c grpc/service.cpp grpc/socket.c)
    target_include_directories(kernhone_bridge_grpc_parts PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(kernhone_bridge_grpc_parts
        PUBLIC kernhone_bridge_parts PkgConfig::NGHTTP2 PkgConfig::PROTOBUF)
    kernhone_shared_library(kernhone-bridge-grpc "" grpc/grpc.c)
    target_link_libraries(kernhone-bridge-grpc PRIVATE kernhone_bridge_grpc_parts)
    add_dependencies(kernhone-bridge kernhone-bridge-grpc)
else()
    message(STATUS "Leaving out the gRPC runner: it needs libnghttp2-dev and libprotoc-dev")
endif()

# A copy of ONNX Runtime, from its makers' wheel, lets the installed tree move.
option(KERNHONE_BUNDLE_ONNXRUNTIME "Copy ONNX Runtime from .venv, if it is there" ON)
file(GLOB onnx_runtime CONFIGURE_DEPENDS
    ${PROJECT_SOURCE_DIR}/.venv/lib/python*/site-packages/onnxruntime/capi/libonnxruntime.so*)
if(KERNHONE_BUNDLE_ONNXRUNTIME AND onnx_runtime)
    list(GET onnx_runtime 0 onnx_runtime)
    get_filename_component(wheel ${onnx_runtime}/../.. ABSOLUTE)
    kernhone_bundle(${onnx_runtime} "" libonnxruntime.so)
    kernhone_bundle(${wheel}/LICENSE licenses onnxruntime.txt)
    kernhone_bundle(${wheel}/ThirdPartyNotices.txt licenses onnxruntime-notices.txt)
endif()
