// XLA's convolutions refer to these to report a fault on a thread pool, which a compiled model
// never has. Their real code would bring in much of Abseil.
#include "absl/status/status.h"
#include "without_abseil.hpp"
#include "xla/tsl/concurrency/async_value_ref.h"

void absl::status_internal::StatusRep::Unref() const {}

tsl::RCReference<tsl::ErrorAsyncValue> tsl::MakeErrorAsyncValueRef(absl::Status) {
    throw std::logic_error("a convolution failed");
}
