#pragma once

#include "bindings/python/callable.h"
#include "pjrun/profile.h"

namespace pjrun::python {

/// A Call that refuses to be changed or run while another thread runs it.
class PreparedCall {
 public:
  explicit PreparedCall(Callable& callable) : call_(callable.function().prepare()) {}

  /// Throws if it is running.
  Call& idle();

  void run();
  void cancel() { call_.cancel(); }
  LineProfile profile(double seconds);

  /// `self` is the Python object that holds this.
  nb::object input(nb::handle self, const Selector& which);
  nb::object output(nb::handle self, const Selector& which);

 private:
  class Running;

  Call call_;
  bool is_running_ = false;
};

}  // namespace pjrun::python
