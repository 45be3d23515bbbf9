#include "learn/plugin/decision.hpp"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/JSON.h>

#include <cmath>

using namespace llvm;
using namespace kernhone;

namespace {

DiagnosticLocation location_of(const Decision &decision) {
    return decision.place ? DiagnosticLocation(decision.place)
                          : DiagnosticLocation(decision.function.getSubprogram());
}

template <typename Remark> void remark(const Policy &policy, const Decision &decision) {
    std::string pass = std::string("kernhone-") + policy.name;
    Remark said(pass.c_str(), decision.is_change ? "Changed" : "LeftAlone", location_of(decision),
                &decision.function.getEntryBlock());
    said << decision.message;
    decision.function.getContext().diagnose(said);
}

json::Value as_json(StringRef text) {
    return json::isUTF8(text) ? text.str() : json::fixUTF8(text);
}

json::Value as_json(std::optional<double> cost) {
    return cost && std::isfinite(*cost) ? json::Value(*cost) : nullptr;
}

void append(StringRef path, const Policy &policy, const Decision &decision) {
    DiagnosticLocation location = location_of(decision);
    bool has_line = location.isValid() && location.getLine();
    json::Value line = json::Object{
        {"policy", policy.name},
        {"function", as_json(demangle(decision.function.getName()))},
        {"file", has_line ? as_json(location.getRelativePath()) : nullptr},
        {"line", has_line ? json::Value(location.getLine()) : nullptr},
        {"changed", decision.is_change},
        {"message", as_json(decision.message)},
        {"plain_cost", as_json(decision.plain_cost)},
        {"chosen_cost", as_json(decision.chosen_cost)},
    };
    std::error_code fault;
    raw_fd_ostream file(path, fault, sys::fs::OF_Append);
    if (!fault) {
        file << line << '\n';
        file.close();
        fault = file.error();
        file.clear_error();
    }
    if (fault)
        decision.function.getContext().emitError("kernhone: cannot write " + path + ": " +
                                                 fault.message());
}

} // namespace

void kernhone::explain(const Policy &policy, const Decision &decision) {
    if (decision.is_change)
        remark<OptimizationRemark>(policy, decision);
    else
        remark<OptimizationRemarkMissed>(policy, decision);
    if (StringRef path = settings::decisions_path(); !path.empty()) append(path, policy, decision);
}
