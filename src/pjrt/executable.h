#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "pjrt/buffer.h"
#include "pjrun/executable_info.h"

namespace pjrun::pjrt {

/// Compiled code, loaded on a device.
class Executable : public Handle<PJRT_LoadedExecutable> {
 public:
  /// `program` is StableHLO, as text or bytecode.
  static Executable compile(const SharedClient& client, std::string_view program,
                            std::string_view compile_options);
  /// This runs whatever machine code the bytes hold.
  static Executable deserialize(const SharedClient& client, std::string_view bytes);

  /// Empty if the plugin cannot.
  std::optional<SharedBytes> serialize() const;

  std::size_t output_count() const;
  ExecutableInfo describe() const;

 private:
  using Handle::Handle;
  Handle<PJRT_Executable> unloaded() const;
};

/// The lists that one execution needs, kept for the next.
class Launch {
 public:
  /// `executable` must outlive this.
  Launch(const Executable& executable, std::size_t argument_count);

  /// Not owned. An argument that the code aliases with an output is donated: a run uses it up.
  void set_argument(std::size_t index, const Buffer& buffer) noexcept {
    arguments_[index] = buffer.raw();
  }

  /// Starts a run, whose outputs replace the last one's. The event fires when it ends.
  const Event& start();

  std::span<Buffer> outputs() noexcept { return outputs_; }

 private:
  const Executable* executable_;
  Padded<PJRT_ExecuteOptions> options_{{}, PJRT_ExecuteOptions_STRUCT_SIZE};
  std::vector<PJRT_Buffer*> arguments_;
  std::vector<PJRT_Buffer*> raw_outputs_;
  std::vector<Buffer> outputs_;
  Event done_;
};

}  // namespace pjrun::pjrt
