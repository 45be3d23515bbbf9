#include "learn/bridge/grpc/service.h"

#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/reflection.h>

#include <memory>
#include <stdexcept>

#include "learn/bridge/grpc/fields.hpp"
#include "learn/bridge/grpc/schema.hpp"

namespace protobuf = google::protobuf;
using std::runtime_error;

struct service {
    protobuf::DescriptorPool pool;
    protobuf::DynamicMessageFactory factory;
    std::string path;
    bool is_own = false; // its messages carry any tensor, where a user's have a field for each
    std::unique_ptr<protobuf::Message> question, answer;
    const protobuf::FieldDescriptor *output = nullptr;
    std::string room;
};

namespace {

// The fields of kernhone.bridge.v1.Tensor, in order.
enum { TENSOR_NAME, TENSOR_TYPE, TENSOR_SHAPE, TENSOR_VALUES };

// No exception may reach C, and protobuf must not print what it thinks of a peer's bytes.
template <typename Work> bool guarded(error *error, Work work) {
    try {
#if GOOGLE_PROTOBUF_VERSION < 4022000
        protobuf::LogSilencer silencer;
#endif
        work();
        return true;
    } catch (const std::exception &fault) {
        return FAIL(error, "%s", fault.what());
    }
}

const protobuf::FieldDescriptor *find_output(const protobuf::Descriptor *type, const char *name) {
    const protobuf::FieldDescriptor *field = name                  ? type->FindFieldByName(name)
                                             : type->field_count() ? type->field(0)
                                                                   : nullptr;
    if (!field || field->message_type() ||
        (field->is_repeated() && field->cpp_type() == protobuf::FieldDescriptor::CPPTYPE_STRING))
        throw runtime_error("set output= to the field of " + std::string(type->full_name()) +
                            " that holds the advice: numbers, or one string");
    return field;
}

void write_own(protobuf::Message &question, const tensor &feature) {
    protobuf::Message *message =
        question.GetReflection()->AddMessage(&question, question.GetDescriptor()->field(0));
    const protobuf::Reflection *reflection = message->GetReflection();
    const protobuf::Descriptor *type = message->GetDescriptor();
    reflection->SetString(message, type->field(TENSOR_NAME), std::string(feature.name));
    reflection->SetEnumValue(message, type->field(TENSOR_TYPE), feature.type);
    for (size_t at = 0; at < feature.rank; at++)
        reflection->AddUInt64(message, type->field(TENSOR_SHAPE), feature.shape[at]);
    reflection->SetString(message, type->field(TENSOR_VALUES),
                          std::string(static_cast<const char *>(feature.values),
                                      feature.count * type_size(feature.type)));
}

tensor read_own(const protobuf::Message &message, std::string &room) {
    const protobuf::Reflection *reflection = message.GetReflection();
    const protobuf::Descriptor *type = message.GetDescriptor();
    int number = reflection->GetEnumValue(message, type->field(TENSOR_TYPE));
    if (number < 0 || number >= TYPE_COUNT) throw runtime_error("the advice's type is unknown");
    tensor advice = field_read(message, type->field(TENSOR_VALUES), room);
    advice.type = static_cast<kernhone_type>(number);
    advice.count = 1;
    bool too_many = false;
    for (uint64_t size :
         reflection->GetRepeatedFieldRef<uint64_t>(message, type->field(TENSOR_SHAPE)))
        too_many |= __builtin_mul_overflow(advice.count, size, &advice.count);
    if (too_many || advice.count > room.size() ||
        advice.count * type_size(advice.type) != room.size())
        throw runtime_error("the advice's shape does not fit its " + std::to_string(room.size()) +
                            " bytes");
    return advice;
}

bool write_feature(protobuf::Message &question, const std::string &path, const tensor &feature) {
    try {
        return field_write(question, path, feature);
    } catch (const runtime_error &fault) {
        throw runtime_error("the feature '" + std::string(feature.name) + "': " + fault.what());
    }
}

void write_fields(protobuf::Message &question, const tensor *features, size_t count,
                  size_t own_count) {
    bool any = false;
    for (size_t at = 0; at < count; at++)
        any |= write_feature(question, features[at].name, features[at]) && at < own_count;
    if (any) return;
    const protobuf::Descriptor *type = question.GetDescriptor();
    if (own_count != 1 || type->field_count() != 1)
        throw runtime_error("no feature is named after a field of " +
                            std::string(type->full_name()));
    write_feature(question, std::string(type->field(0)->name()), features[0]);
}

} // namespace

service *service_open(const service_choice *choice, error *error) {
    std::unique_ptr<service> made;
    bool opened = guarded(error, [&] {
        made = std::make_unique<service>();
        const protobuf::MethodDescriptor *method =
            schema_find_method(schema_load(made->pool, choice->proto), choice->method,
                               choice->is_server ? "queryCompiler" : "getAdvice");
        const auto *question = choice->is_server ? method->output_type() : method->input_type();
        const auto *answer = choice->is_server ? method->input_type() : method->output_type();
        made->path =
            "/" + std::string(method->service()->full_name()) + "/" + std::string(method->name());
        made->is_own = !choice->proto;
        made->question.reset(made->factory.GetPrototype(question)->New());
        made->answer.reset(made->factory.GetPrototype(answer)->New());
        // A std::string keeps short contents inside itself, with no promise of alignment.
        made->room.reserve(64);
        if (choice->proto) made->output = find_output(answer, choice->output);
    });
    return opened ? made.release() : nullptr;
}

void service_close(service *service) {
    delete service;
}

const char *service_path(const service *service) {
    return service->path.c_str();
}

bool service_write(service *service, const tensor *features, size_t count, size_t own_count,
                   text *message, error *error) {
    return guarded(error, [&] {
        protobuf::Message &question = *service->question;
        question.Clear();
        if (service->is_own)
            for (size_t at = 0; at < count; at++) write_own(question, features[at]);
        else
            write_fields(question, features, count, own_count);
        if (!question.IsInitialized())
            throw runtime_error("no feature gives " + question.InitializationErrorString());
        size_t size = question.ByteSizeLong();
        if (size > INT32_MAX) throw runtime_error("the question is too large for protobuf");
        if (!room_make(message, size, error)) throw std::bad_alloc();
        question.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t *>(message->bytes));
    });
}

bool service_read(service *service, const char *bytes, size_t size, tensor *advice, error *error) {
    return guarded(error, [&] {
        protobuf::Message &answer = *service->answer;
        if (!answer.ParsePartialFromArray(bytes, static_cast<int>(size)))
            throw runtime_error("the answer is not a " +
                                std::string(answer.GetDescriptor()->full_name()));
        // A field of the wrong type is kept as an unknown one, and would read as a zero.
        const auto &unknown = answer.GetReflection()->GetUnknownFields(answer);
        for (int at = 0; at < unknown.field_count(); at++)
            if (answer.GetDescriptor()->FindFieldByNumber(unknown.field(at).number()))
                throw runtime_error("field " + std::to_string(unknown.field(at).number()) +
                                    " of the answer has another type than the .proto file says");
        *advice = service->is_own ? read_own(answer, service->room)
                                  : field_read(answer, service->output, service->room);
    });
}
