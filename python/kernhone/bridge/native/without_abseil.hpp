// XLA's runtime uses a few parts of Abseil that are not header-only, and TensorFlow's wheel has
// their code only inside its own huge library. A compiled model runs on one thread, so these do
// instead. `kernhone aot` puts this file in the place of each such header.
#ifndef KERNHONE_WITHOUT_ABSEIL_HPP
#define KERNHONE_WITHOUT_ABSEIL_HPP

#include <stdexcept>
#include <unordered_map>

#include "absl/base/config.h"
#include "absl/base/thread_annotations.h"
#include "absl/time/time.h"

namespace absl {
ABSL_NAMESPACE_BEGIN

template <typename Key, typename Value> using flat_hash_map = std::unordered_map<Key, Value>;

struct Mutex {
    void lock() {}
    void unlock() {}
};

struct MutexLock {
    template <typename Lockable> explicit MutexLock(Lockable &&) {}
};

struct BlockingCounter {
    explicit BlockingCounter(int) {}
    void DecrementCount() {}
    void Wait() {}
};

struct Notification {
    void Notify() {}
    void WaitForNotification() const {}
};

ABSL_NAMESPACE_END
} // namespace absl

// A failed check becomes a failed run, where Abseil would end the compiler.
struct failed_check {
    failed_check() {
        throw std::logic_error("a check failed in XLA's runtime");
    }
    template <typename Value> failed_check &operator<<(const Value &) {
        return *this;
    }
};

#define CHECK(condition)                                                                           \
    while (!(condition)) failed_check()
#define CHECK_EQ(left, right) CHECK((left) == (right))
#define CHECK_NE(left, right) CHECK((left) != (right))
#define CHECK_LT(left, right) CHECK((left) < (right))
#define CHECK_LE(left, right) CHECK((left) <= (right))
#define CHECK_GT(left, right) CHECK((left) > (right))
#define CHECK_GE(left, right) CHECK((left) >= (right))
#define DCHECK(...) CHECK(true)
#define DCHECK_EQ DCHECK
#define DCHECK_NE DCHECK
#define DCHECK_LT DCHECK
#define DCHECK_LE DCHECK
#define DCHECK_GT DCHECK
#define DCHECK_GE DCHECK
#define LOG(severity) LOG_##severity
#define LOG_FATAL failed_check()

#endif
