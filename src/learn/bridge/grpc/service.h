// One method of a gRPC service, read from a .proto file when the bridge opens, and the messages
// that it carries. Protobuf has reflection only in C++.
#ifndef KERNHONE_BRIDGE_GRPC_SERVICE_H
#define KERNHONE_BRIDGE_GRPC_SERVICE_H

#include "kernhone/bridge.h"

#ifdef __cplusplus
extern "C" {
#endif

#include "learn/bridge/tensor.h"

struct service;

struct service_choice {
    const char *proto;  // NULL for Kernhone's own service
    const char *method; // METHOD, SERVICE/METHOD or PACKAGE.SERVICE/METHOD; NULL for the usual one
    const char *output; // the field that holds the advice; NULL for the first
    bool is_server;     // the features then go in the method's reply, and advice is its request
};

struct service *service_open(const struct service_choice *choice, struct error *error);
void service_close(struct service *service);

// "/PACKAGE.SERVICE/METHOD"
const char *service_path(const struct service *service);

// Replaces `message`. Each feature goes into the field that it names, as in "nodes[2].weight", and
// is left out if there is none; the first `own_count` are not the agent's name.
bool service_write(struct service *service, const struct tensor *features, size_t count,
                   size_t own_count, struct text *message, struct error *error);

// The advice lasts until the next message is read.
bool service_read(struct service *service, const char *bytes, size_t size, struct tensor *advice,
                  struct error *error);

#ifdef __cplusplus
}
#endif

#endif
