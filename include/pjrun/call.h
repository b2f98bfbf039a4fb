#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "pjrun/api.h"
#include "pjrun/array.h"
#include "pjrun/array_file.h"
#include "pjrun/error.h"
#include "pjrun/signature.h"

namespace pjrun {

/// Two leaves, or the paths of two matching subtrees, such as "result" and "state".
struct Feedback {
  Selector output;
  Selector input;
};

/// A function with memory of its own for its inputs and outputs. One thread uses it at a time.
///
/// Its spans are row-major, and stay valid for its life. Inputs keep their values from one run to
/// the next, unless they are fed back. It keeps the function alive.
class PJRUN_API Call {
 public:
  Call(Call&&) noexcept;
  Call& operator=(Call&&) noexcept;
  ~Call();

  const Signature& signature() const noexcept;

  /// Copies `values`, which must have the input's type and shape.
  void set_input(const Selector& input, const ArrayView& values);

  /// Sets the input that each array names, by path or as "arr_N". If one does not fit, none is set.
  void set_inputs(std::vector<NamedArray> arrays);

  /// The input's memory, to be written in place. It starts as zeros, and now counts as set.
  template <NativeElement T>
  std::span<T> input(const Selector& which) {
    return detail::span_as<T>(input_bytes(which, element_type_of<T>()));
  }

  /// The output's memory, which each run overwrites.
  template <NativeElement T>
  std::span<const T> output(const Selector& which) const {
    return detail::span_as<const T>(output_bytes(which, element_type_of<T>()));
  }

  /// For types that C++ lacks, such as bfloat16. `element` is checked if it is given.
  std::span<std::byte> input_bytes(const Selector& which, std::optional<ElementType> element = {});
  std::span<const std::byte> output_bytes(const Selector& which,
                                          std::optional<ElementType> element = {}) const;

  Array copy_output(const Selector& which) const;

  /// After each run, the output becomes the input. The first value still has to be set. On an
  /// accelerator, the value stays there for the next run, and is not uploaded again.
  void feed_back(const Feedback& feedback);

  // These two spare an accelerator's copies. They change nothing on one CPU device.

  /// Runs no longer bring the output to the host. Its span, and that of an input that it is fed
  /// back to, are current only from when they are asked for until the next run.
  void leave_on_device(const Selector& output);
  /// From now on, a change to the input is sure to be seen only if it is made by `set_input`, or
  /// through a span that was asked for since the last run.
  void mark_unchanged(const Selector& input);

  /// On the direct engine, this makes no allocation, lock or system call.
  void run();

  /// `run` in two halves, between which an accelerator works by itself. Until `wait` returns or
  /// throws, use neither the call nor its spans. On the CPU, `submit` does all the work.
  void submit();
  /// Does nothing if no run was submitted.
  void wait();

  /// `run` for callers that cannot take an exception. Empty on success.
  [[nodiscard]] std::optional<Error> try_run() noexcept;

  /// Makes the run that is under way fail soon, or else the next one. Any thread may call it, if
  /// the function was loaded as `cancellable`. Nothing is fed back from that run.
  void cancel();

  struct State;
  State& state() const noexcept { return *state_; }

 private:
  friend class Function;
  explicit Call(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace pjrun
