#pragma once

#include <array>
#include <concepts>
#include <future>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "pjrun/api.h"
#include "pjrun/array.h"
#include "pjrun/array_file.h"
#include "pjrun/call.h"
#include "pjrun/device_array.h"
#include "pjrun/executable_info.h"
#include "pjrun/program_info.h"
#include "pjrun/signature.h"

namespace pjrun {

/// A compiled program. It is thread-safe, and outlives its runtime. Copies share their weights.
class PJRUN_API Function {
 public:
  const ProgramInfo& program() const noexcept;
  const Leaves& inputs() const noexcept { return program().signature.inputs; }
  const Leaves& outputs() const noexcept { return program().signature.outputs; }

  /// Direct or PJRT, and why.
  Engine engine() const noexcept;
  const std::string& engine_reason() const noexcept;
  /// Such as "cpu:0".
  const std::string& device() const noexcept;
  ExecutableInfo executable() const;

  /// Makes an input a weight: one copy, shared by every Call. Binding it again counts from each
  /// Call's next run, and is safe while they run.
  void bind(const Selector& input, Array values);
  void bind(const Selector& input, const ArrayView& values);
  void bind(const Selector& input, const DeviceArray& values);

  /// Binds each array to the input that it names, by path or as "arr_N". A run sees all of them
  /// change or none. Arrays that name no input are skipped with a warning, unless all do.
  void bind(std::vector<NamedArray> weights);

  /// The function with its symbolic shapes fixed, compiled if need be. It shares the weights.
  Function specialize(const Dimensions& values) const;

  /// Allocates everything that runs will need, and touches every page of it. The shapes must be
  /// fixed. On a GPU, the first run also compiles: see `LoadOptions::compile_calls`.
  Call prepare() const;

  /// One run. The arguments are the inputs that are not bound, in order. Symbolic shapes are
  /// solved from them.
  std::vector<Array> call(std::span<const ArrayView> arguments) const;

  template <std::convertible_to<ArrayView>... Arguments>
  std::vector<Array> operator()(const Arguments&... arguments) const {
    return call(std::array<ArrayView, sizeof...(Arguments)>{ArrayView(arguments)...});
  }

  /// The same, on a thread of its own.
  std::future<std::vector<Array>> call_async(std::vector<Array> arguments) const;

  /// One run whose results stay on the device. On an accelerator, it returns
  /// before they are ready. An argument that is elsewhere, or cut otherwise, goes through the host.
  std::vector<DeviceArray> launch(const std::vector<DeviceArray>& arguments) const;

  /// Copies a whole array to where the input is wanted, cutting it if it is sharded.
  DeviceArray upload(const Selector& input, const ArrayView& values) const;
  /// The parts of the input that this process's devices hold, and an array made of such parts.
  std::vector<ShardInfo> shards_of(const Selector& input) const;
  DeviceArray upload_shards(const Selector& input, std::span<const Array> shards) const;

  struct State;
  explicit Function(std::shared_ptr<State> state) : state_(std::move(state)) {}
  State& state() const noexcept { return *state_; }

 private:
  std::shared_ptr<State> state_;
};

}  // namespace pjrun
