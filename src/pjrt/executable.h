#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "pjrt/buffer.h"
#include "pjrun/executable_info.h"
#include "support/file.h"

namespace pjrun::pjrt {

Padded<PJRT_Program> mlir_program(std::string_view code);
/// Empty if the plugin cannot.
std::optional<SharedBytes> serialize(const Api& api, PJRT_Executable* code);
ExecutableInfo describe(const Api& api, PJRT_Executable* code);

/// Compiled code, loaded on a device.
class Executable : public Handle<PJRT_LoadedExecutable> {
 public:
  /// `program` is StableHLO, as text or bytecode.
  static Executable compile(const SharedClient& client, std::string_view program,
                            std::string_view compile_options);
  /// This runs whatever machine code the bytes hold. Any options replace those it was compiled
  /// with.
  static Executable deserialize(const SharedClient& client, std::string_view bytes,
                                std::string_view compile_options = {});

  std::optional<SharedBytes> serialize() const { return pjrt::serialize(api(), unloaded().raw()); }
  ExecutableInfo describe() const { return pjrt::describe(api(), unloaded().raw()); }

  std::size_t output_count() const;
  void require_output_count(std::size_t count) const;
  /// This process's devices that it runs on, in the order that a launch takes them.
  std::vector<int> device_ordinals() const;
  /// XLA's HloModuleProtoWithConfig.
  std::string optimized_program() const;

 private:
  using Handle::Handle;
  Handle<PJRT_Executable> unloaded() const;
};

/// The lists that one execution needs, kept for the next.
class Launch {
 public:
  /// `executable` must outlive this.
  Launch(const Executable& executable, std::size_t argument_count, std::size_t device_count = 1);
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  /// Not owned. An argument that the code aliases with an output is donated: a run uses it up.
  void set_argument(std::size_t index, const Buffer& buffer, std::size_t device = 0) noexcept {
    arguments_[device * argument_count_ + index] = buffer.raw();
  }
  /// These arguments are copied instead.
  void forbid_donation(std::vector<std::int64_t> arguments);

  /// Starts a run, whose outputs replace the last one's. The event is the first device's.
  const Event& start();

  std::span<Buffer> outputs(std::size_t device = 0) noexcept {
    return std::span(outputs_).subspan(device * output_count_, output_count_);
  }
  /// One for each device. There can be no further run.
  std::vector<Event> take_events() noexcept { return std::move(done_); }

 private:
  const Executable& executable_;
  std::size_t argument_count_;
  std::size_t output_count_;
  Padded<PJRT_ExecuteOptions> options_{{}, PJRT_ExecuteOptions_STRUCT_SIZE};
  std::vector<std::int64_t> kept_arguments_;
  std::vector<PJRT_Buffer*> arguments_;
  std::vector<PJRT_Buffer*> raw_outputs_;
  std::vector<PJRT_Buffer* const*> argument_lists_;
  std::vector<PJRT_Buffer**> output_lists_;
  std::vector<PJRT_Event*> raw_done_;
  std::vector<Buffer> outputs_;
  std::vector<Event> done_;
};

}  // namespace pjrun::pjrt
