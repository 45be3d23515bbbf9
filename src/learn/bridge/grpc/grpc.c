// grpc:ADDRESS[,role=client|server][,proto=FILE[,method=NAME][,output=FIELD]]
#include <string.h>

#include "learn/bridge/grpc/roles.h"
#include "learn/bridge/grpc/service.h"
#include "learn/bridge/runner.h"

struct grpc_runner {
    const struct settings *settings;
    struct service *service;
    struct endpoint endpoint;
    bool is_server;
    struct client client;
    struct server server;
    struct text question;
};

static bool open_grpc(void *state, const struct settings *settings, struct error *error) {
    struct grpc_runner *grpc = state;
    struct endpoint *endpoint = &grpc->endpoint;
    grpc->settings = settings;
    if (!settings_either(settings, "role", "client", "server", &grpc->is_server, error) ||
        !address_parse(&endpoint->address, settings->target, error))
        return false;
    struct service_choice choice = {settings_value(settings, "proto"),
                                    settings_value(settings, "method"),
                                    settings_value(settings, "output"), grpc->is_server};
    if (!choice.proto && (choice.method || choice.output))
        return FAIL(error, "method and output go with proto=FILE");
    if (!(grpc->service = service_open(&choice, error))) return false;
    endpoint->path = service_path(grpc->service);
    bool names_host =
        !endpoint->address.path && settings->target[0] != ':' && strchr(settings->target, ':');
    endpoint->authority = names_host ? settings->target : "localhost";
    endpoint->limit = settings->limit;
    return !grpc->is_server || server_open(&grpc->server, endpoint, error);
}

static bool check_status(const struct call *call, struct error *error) {
    static const char *const names[] = {"OK",
                                        "CANCELLED",
                                        "UNKNOWN",
                                        "INVALID_ARGUMENT",
                                        "DEADLINE_EXCEEDED",
                                        "NOT_FOUND",
                                        "ALREADY_EXISTS",
                                        "PERMISSION_DENIED",
                                        "RESOURCE_EXHAUSTED",
                                        "FAILED_PRECONDITION",
                                        "ABORTED",
                                        "OUT_OF_RANGE",
                                        "UNIMPLEMENTED",
                                        "INTERNAL",
                                        "UNAVAILABLE",
                                        "DATA_LOSS",
                                        "UNAUTHENTICATED"};
    if (call->status == GRPC_OK) return true;
    if (call->status == GRPC_NO_STATUS || (size_t)call->status >= COUNT_OF(names))
        return FAIL(error, "the peer answered with no gRPC status (HTTP %d)", call->http_status);
    return FAIL(error, "the peer answered %s: %s", names[call->status], call->status_message);
}

static bool ask_grpc(void *state, const struct question *question, struct answer *answer,
                     struct error *error) {
    struct grpc_runner *grpc = state;
    if (!service_write(grpc->service, question->features, question->feature_count,
                       question_own_features(question), &grpc->question, error) ||
        !question_fits(grpc->settings, grpc->question.length, error))
        return false;
    struct deadline deadline = deadline_after(grpc->settings->timeout_seconds);
    const struct call *call =
        grpc->is_server
            ? server_exchange(&grpc->server, &grpc->endpoint, &grpc->question, &deadline, error)
            : client_exchange(&grpc->client, &grpc->endpoint, &grpc->question, &deadline, error);
    answer->lost = !call;
    const char *bytes;
    size_t size;
    return call && (grpc->is_server || check_status(call, error)) &&
           call_message(call, &bytes, &size, error) &&
           service_read(grpc->service, bytes, size, &answer->advice, error);
}

static void close_grpc(void *state) {
    struct grpc_runner *grpc = state;
    client_close(&grpc->client);
    server_close(&grpc->server, &grpc->endpoint);
    service_close(grpc->service);
    text_free(&grpc->question);
}

KERNHONE_API const struct runner kernhone_runner_grpc = {
    (const char *const[]){"role", "proto", "method", "output", NULL}, sizeof(struct grpc_runner),
    open_grpc, ask_grpc, close_grpc};
