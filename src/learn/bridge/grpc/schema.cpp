#include "learn/bridge/grpc/schema.hpp"

#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <filesystem>
#include <stdexcept>
#include <vector>

extern "C" {
#include "base/file.h"
}
#include "bridge_proto.h"

namespace protobuf = google::protobuf;
using std::runtime_error;

// Version 22 renamed the collectors' functions.
#if GOOGLE_PROTOBUF_VERSION < 4022000
#define ON_ERROR AddError
using Words = const std::string &;
#else
#define ON_ERROR RecordError
using Words = absl::string_view;
#endif

namespace {

constexpr size_t largest_file = 1 << 20;
constexpr int deepest_import = 32;

// Keeps the first fault. Without a collector, protobuf prints them.
struct Faults : protobuf::io::ErrorCollector, protobuf::DescriptorPool::ErrorCollector {
    std::string first;

    void ON_ERROR(int line, int, Words message) override {
        if (first.empty()) first = ":" + std::to_string(line + 1) + ": " + std::string(message);
    }
    void ON_ERROR(Words, Words element, const protobuf::Message *, ErrorLocation,
                  Words message) override {
        if (first.empty()) first = ": " + std::string(element) + ": " + std::string(message);
    }
};

protobuf::FileDescriptorProto parse(const std::string &source, const std::string &name) {
    protobuf::io::ArrayInputStream stream(source.data(), static_cast<int>(source.size()));
    Faults faults;
    protobuf::io::Tokenizer tokenizer(&stream, &faults);
    protobuf::compiler::Parser parser;
    parser.RecordErrorsTo(&faults);
    protobuf::FileDescriptorProto file;
    if (!parser.Parse(&tokenizer, &file) || !faults.first.empty())
        throw runtime_error(name + faults.first);
    return file;
}

protobuf::FileDescriptorProto read(const std::filesystem::path &folder, const std::string &name) {
    text contents{};
    error fault;
    bool found = file_read((folder / name).c_str(), largest_file, &contents, &fault);
    std::string source(text_string(&contents), contents.length);
    text_free(&contents);
    if (found) return parse(source, name);
    const auto *known = protobuf::DescriptorPool::generated_pool()->FindFileByName(name);
    if (!known) throw runtime_error(fault.message);
    protobuf::FileDescriptorProto file;
    known->CopyTo(&file);
    return file;
}

const protobuf::FileDescriptor *add(protobuf::DescriptorPool &pool,
                                    const std::filesystem::path &folder, const std::string &name,
                                    protobuf::FileDescriptorProto file, int depth) {
    if (depth == deepest_import) throw runtime_error(name + ": its imports go round in a circle");
    for (const auto &import : file.dependency())
        if (!pool.FindFileByName(import))
            add(pool, folder, import, read(folder, import), depth + 1);
    file.set_name(name);
    Faults faults;
    const protobuf::FileDescriptor *built = pool.BuildFileCollectingErrors(file, &faults);
    if (!built) throw runtime_error(name + faults.first);
    return built;
}

} // namespace

const protobuf::FileDescriptor *schema_load(protobuf::DescriptorPool &pool, const char *path) {
    std::filesystem::path whole = path ? path : "bridge.proto";
    std::string name = whole.filename();
    return add(pool, whole.parent_path(), name,
               path ? read(whole.parent_path(), name) : parse(bridge_proto, name), 0);
}

const protobuf::MethodDescriptor *schema_find_method(const protobuf::FileDescriptor *file,
                                                     const char *name, const char *usual) {
    std::string wanted = name ? name : usual, listing;
    std::vector<const protobuf::MethodDescriptor *> all, matching;
    for (int service = 0; service < file->service_count(); service++) {
        for (int at = 0; at < file->service(service)->method_count(); at++) {
            const protobuf::MethodDescriptor *method = file->service(service)->method(at);
            if (method->client_streaming() || method->server_streaming()) continue;
            std::string own(method->name());
            std::string brief = std::string(method->service()->name()) + "/" + own;
            std::string full = std::string(method->service()->full_name()) + "/" + own;
            if (wanted == own || wanted == brief || wanted == full) matching.push_back(method);
            listing += (all.empty() ? " " : ", ") + brief;
            all.push_back(method);
        }
    }
    if (matching.size() == 1) return matching[0];
    if (!name && all.size() == 1) return all[0];
    throw runtime_error(
        std::string(file->name()) +
        (all.empty() ? " has no unary method"
                     : " has no one method '" + wanted + "'; set method= to one of" + listing));
}
