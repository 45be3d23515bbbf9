// Gives a class that tfcompile wrote the functions of a compiled_agent. Its feeds are named in0,
// in1... and its fetches out0, out1...
#ifndef KERNHONE_XLA_AGENT_HPP
#define KERNHONE_XLA_AGENT_HPP

#include <string>
#include <vector>

#include "compiled_model.h"

template <typename Function, const auto &inputs, const auto &outputs> class xla_agent {
    Function function;
    std::vector<void *> input_buffers;
    std::vector<int> results;
    std::vector<std::vector<int64_t>> unused;

    xla_agent() {
        for (const compiled_tensor &input : inputs) {
            int place = function.LookupArgIndex("feed_in" + std::to_string(input_buffers.size()));
            // An input that no output depends on has been pruned, but is still written.
            size_t count = 1;
            for (size_t at = 0; at < input.rank; at++) count *= input.shape[at];
            input_buffers.push_back(place < 0 ? unused.emplace_back(count).data()
                                              : function.arg_data(place));
        }
        while (results.size() < std::size(outputs))
            results.push_back(
                function.LookupResultIndex("fetch_out" + std::to_string(results.size())));
    }

    static xla_agent &of(void *instance) {
        return *static_cast<xla_agent *>(instance);
    }
    static void *create() try { return new xla_agent; } catch (...) {
        return nullptr;
    }
    static void destroy(void *instance) {
        delete &of(instance);
    }
    static void *input(void *instance, size_t index) {
        return of(instance).input_buffers[index];
    }
    static bool run(void *instance) try { return of(instance).function.Run(); } catch (...) {
        return false;
    }
    static const void *output(void *instance, size_t index) {
        return of(instance).function.result_data(of(instance).results[index]);
    }

  public:
    static constexpr compiled_agent named(const char *name) {
        return {name,
                std::size(inputs),
                std::size(outputs),
                inputs,
                outputs,
                create,
                destroy,
                input,
                run,
                output};
    }
};

#endif
