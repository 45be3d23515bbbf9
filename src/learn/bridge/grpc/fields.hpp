// Moves tensors into and out of the fields of users' own messages. Faults are thrown as
// std::runtime_error.
#ifndef KERNHONE_BRIDGE_GRPC_FIELDS_HPP
#define KERNHONE_BRIDGE_GRPC_FIELDS_HPP

#include <google/protobuf/message.h>

#include <string>

#include "learn/bridge/grpc/service.h"

// False if the message has no field of the name that `path` starts with. A message in a list is
// added by naming the next place: "nodes[0].weight", then "nodes[1].weight".
bool field_write(google::protobuf::Message &message, const std::string &path,
                 const tensor &feature);

// The values are kept in `room`.
tensor field_read(const google::protobuf::Message &message,
                  const google::protobuf::FieldDescriptor *field, std::string &room);

#endif
