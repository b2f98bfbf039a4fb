#include "bindings/python/prepared_call.h"

#include "support/fail.h"

namespace pjrun::python {

/// While it lives, the GIL is released.
class PreparedCall::Running {
 public:
  explicit Running(PreparedCall& owner) : is_running_(owner.is_running_) {
    owner.idle();
    is_running_ = true;
    released_.emplace();
  }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() {
    released_.reset();
    is_running_ = false;
  }

 private:
  bool& is_running_;
  std::optional<nb::gil_scoped_release> released_;
};

Call& PreparedCall::idle() {
  if (is_running_)
    fail(ErrorCode::failed_precondition,
         "another thread is running this call; prepare one for each thread");
  return call_;
}

void PreparedCall::run() {
  const Running running(*this);
  call_.run();
}

LineProfile PreparedCall::profile(double seconds) {
  const Running running(*this);
  return profile_lines(call_, std::chrono::duration<double>(seconds));
}

nb::object PreparedCall::input(nb::handle self, const Selector& which) {
  const Leaves& leaves = call_.signature().inputs;
  return NumpyType(leaves[leaves.index_of(which)].type)
      .view(idle().input_bytes(which).data(), self, /*is_writable=*/true);
}

nb::object PreparedCall::output(nb::handle self, const Selector& which) {
  const Leaves& leaves = call_.signature().outputs;
  return NumpyType(leaves[leaves.index_of(which)].type)
      .view(idle().output_bytes(which).data(), self, /*is_writable=*/false);
}

}  // namespace pjrun::python
