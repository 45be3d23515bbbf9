// Reads .proto files. Faults are thrown as std::runtime_error.
#ifndef KERNHONE_BRIDGE_GRPC_SCHEMA_HPP
#define KERNHONE_BRIDGE_GRPC_SCHEMA_HPP

#include <google/protobuf/descriptor.h>

// Adds a file to the pool, or for NULL Kernhone's own. What it imports is looked for in its folder,
// and then among protobuf's well-known types.
const google::protobuf::FileDescriptor *schema_load(google::protobuf::DescriptorPool &pool,
                                                    const char *path);

// The unary method that `name` ends the full name of. With no name, `usual` or else the only one.
const google::protobuf::MethodDescriptor *
schema_find_method(const google::protobuf::FileDescriptor *file, const char *name,
                   const char *usual);

#endif
