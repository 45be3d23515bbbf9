#include "learn/bridge/grpc/fields.hpp"

#include <google/protobuf/reflection.h>

#include <charconv>
#include <limits>
#include <stdexcept>
#include <vector>

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;
using std::runtime_error;

namespace {

std::string name_of(const FieldDescriptor *field) {
    return "the field " + std::string(field->full_name());
}

// Wire is the field's type, and Stored the bridge's type that is nearest to it.
template <typename Wire, typename Stored, typename Setter>
void write_numbers(Message &message, const FieldDescriptor *field, const tensor &feature,
                   kernhone_type stored_type, Setter set) {
    std::vector<Stored> values(feature.count);
    error fault;
    if (!tensor_convert(&feature, stored_type, values.data(), &fault))
        throw runtime_error(fault.message);
    if constexpr (std::is_unsigned_v<Wire> && std::is_signed_v<Stored>)
        for (Stored value : values)
            if (value < 0 || static_cast<uint64_t>(value) > std::numeric_limits<Wire>::max())
                throw runtime_error(name_of(field) + " cannot hold " + std::to_string(value));
    const Reflection *reflection = message.GetReflection();
    if (field->is_repeated()) {
        auto list = reflection->GetMutableRepeatedFieldRef<Wire>(&message, field);
        for (Stored value : values) list.Add(static_cast<Wire>(value));
    } else if (values.size() == 1) {
        (reflection->*set)(&message, field, static_cast<Wire>(values[0]));
    } else {
        throw runtime_error(name_of(field) + " holds one value, not " +
                            std::to_string(values.size()));
    }
}

void write_text(Message &message, const FieldDescriptor *field, const tensor &feature) {
    if (feature.type != KERNHONE_TEXT &&
        (feature.type != KERNHONE_UINT8 || field->type() != FieldDescriptor::TYPE_BYTES))
        throw runtime_error(name_of(field) + " holds text, not " + type_name(feature.type));
    std::string text(static_cast<const char *>(feature.values), feature.count);
    if (field->is_repeated())
        message.GetReflection()->AddString(&message, field, std::move(text));
    else
        message.GetReflection()->SetString(&message, field, std::move(text));
}

void write_values(Message &message, const FieldDescriptor *field, const tensor &feature) {
    switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_FLOAT:
        return write_numbers<float, float>(message, field, feature, KERNHONE_FLOAT32,
                                           &Reflection::SetFloat);
    case FieldDescriptor::CPPTYPE_DOUBLE:
        return write_numbers<double, double>(message, field, feature, KERNHONE_FLOAT64,
                                             &Reflection::SetDouble);
    case FieldDescriptor::CPPTYPE_INT32:
        return write_numbers<int32_t, int32_t>(message, field, feature, KERNHONE_INT32,
                                               &Reflection::SetInt32);
    case FieldDescriptor::CPPTYPE_ENUM:
        return write_numbers<int32_t, int32_t>(message, field, feature, KERNHONE_INT32,
                                               &Reflection::SetEnumValue);
    case FieldDescriptor::CPPTYPE_INT64:
        return write_numbers<int64_t, int64_t>(message, field, feature, KERNHONE_INT64,
                                               &Reflection::SetInt64);
    case FieldDescriptor::CPPTYPE_UINT32:
        return write_numbers<uint32_t, int64_t>(message, field, feature, KERNHONE_INT64,
                                                &Reflection::SetUInt32);
    case FieldDescriptor::CPPTYPE_UINT64:
        return write_numbers<uint64_t, int64_t>(message, field, feature, KERNHONE_INT64,
                                                &Reflection::SetUInt64);
    case FieldDescriptor::CPPTYPE_BOOL:
        return write_numbers<bool, uint8_t>(message, field, feature, KERNHONE_BOOL,
                                            &Reflection::SetBool);
    case FieldDescriptor::CPPTYPE_STRING: return write_text(message, field, feature);
    case FieldDescriptor::CPPTYPE_MESSAGE:
        throw runtime_error(name_of(field) + " is a message: name one of its fields");
    }
}

// Reads the "[N]" at `at`, and moves past it. The place is in the list, or the next after it.
int take_place(const std::string &path, size_t &at, const FieldDescriptor *field, int size) {
    int place = -1;
    const char *end = std::from_chars(&path[at + 1], path.data() + path.size(), place).ptr;
    if (place < 0 || *end != ']') throw runtime_error("a place in a list is written [NUMBER]");
    if (place > size)
        throw runtime_error("the next place in " + name_of(field) + " is " + std::to_string(size));
    at = static_cast<size_t>(end + 1 - path.data());
    return place;
}

template <typename Wire, typename Stored, typename Getter>
tensor read_numbers(const Message &message, const FieldDescriptor *field, std::string &room,
                    kernhone_type stored_type, Getter get) {
    tensor advice{};
    auto add = [&](Wire value) {
        if constexpr (std::is_same_v<Wire, uint64_t>)
            if (value > INT64_MAX) throw runtime_error("the advice is too large for int64");
        auto stored = static_cast<Stored>(value);
        room.append(reinterpret_cast<const char *>(&stored), sizeof stored);
        advice.count++;
    };
    const Reflection *reflection = message.GetReflection();
    if (field->is_repeated())
        for (Wire value : reflection->GetRepeatedFieldRef<Wire>(message, field)) add(value);
    else
        add((reflection->*get)(message, field));
    advice.type = stored_type;
    advice.values = room.data();
    return advice;
}

} // namespace

bool field_write(Message &message, const std::string &path, const tensor &feature) {
    Message *holder = &message;
    for (size_t start = 0;;) {
        size_t at = std::min(path.find_first_of(".[", start), path.size());
        std::string name = path.substr(start, at - start);
        const FieldDescriptor *field = holder->GetDescriptor()->FindFieldByName(name);
        if (!field && start == 0) return false;
        if (!field)
            throw runtime_error(std::string(holder->GetDescriptor()->full_name()) +
                                " has no field '" + name + "'");
        const Reflection *reflection = holder->GetReflection();
        int size = field->is_repeated() ? reflection->FieldSize(*holder, field) : 0;
        int place =
            field->is_repeated() && path[at] == '[' ? take_place(path, at, field, size) : -1;
        if (at == path.size() && (place < 0 || place == size)) {
            write_values(*holder, field, feature);
            return true;
        }
        if (path[at] != '.' || !field->message_type() || (field->is_repeated() && place < 0))
            throw runtime_error("the name does not fit " + name_of(field));
        holder = place < 0       ? reflection->MutableMessage(holder, field)
                 : place == size ? reflection->AddMessage(holder, field)
                                 : reflection->MutableRepeatedMessage(holder, field, place);
        start = at + 1;
    }
}

tensor field_read(const Message &message, const FieldDescriptor *field, std::string &room) {
    room.clear();
    switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_FLOAT:
        return read_numbers<float, float>(message, field, room, KERNHONE_FLOAT32,
                                          &Reflection::GetFloat);
    case FieldDescriptor::CPPTYPE_DOUBLE:
        return read_numbers<double, double>(message, field, room, KERNHONE_FLOAT64,
                                            &Reflection::GetDouble);
    case FieldDescriptor::CPPTYPE_INT32:
        return read_numbers<int32_t, int32_t>(message, field, room, KERNHONE_INT32,
                                              &Reflection::GetInt32);
    case FieldDescriptor::CPPTYPE_ENUM:
        return read_numbers<int32_t, int32_t>(message, field, room, KERNHONE_INT32,
                                              &Reflection::GetEnumValue);
    case FieldDescriptor::CPPTYPE_INT64:
        return read_numbers<int64_t, int64_t>(message, field, room, KERNHONE_INT64,
                                              &Reflection::GetInt64);
    case FieldDescriptor::CPPTYPE_UINT32:
        return read_numbers<uint32_t, int64_t>(message, field, room, KERNHONE_INT64,
                                               &Reflection::GetUInt32);
    case FieldDescriptor::CPPTYPE_UINT64:
        return read_numbers<uint64_t, int64_t>(message, field, room, KERNHONE_INT64,
                                               &Reflection::GetUInt64);
    case FieldDescriptor::CPPTYPE_BOOL:
        return read_numbers<bool, uint8_t>(message, field, room, KERNHONE_BOOL,
                                           &Reflection::GetBool);
    default: break;
    }
    room.append(message.GetReflection()->GetString(message, field));
    tensor advice{};
    advice.type = field->type() == FieldDescriptor::TYPE_BYTES ? KERNHONE_UINT8 : KERNHONE_TEXT;
    advice.count = room.size();
    advice.values = room.data();
    return advice;
}
