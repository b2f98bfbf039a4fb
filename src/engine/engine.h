#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "pjrt/buffer.h"
#include "pjrun/array.h"
#include "pjrun/executable_info.h"
#include "program/program.h"

// The interface that both engines stand behind.

namespace pjrun::engine {

/// The arrays that compiled code takes and gives. Inputs that it does not use are not here.
struct Interface {
  std::vector<ArrayType> arguments;
  std::vector<ArrayType> results;

  explicit Interface(const Program& program) {
    const Signature& signature = program.info().signature;
    for (const std::size_t input : program.used_inputs())
      arguments.push_back(signature.inputs[input].type);
    for (const Leaf& output : signature.outputs) results.push_back(output.type);
  }
};

/// A call's host memory, aligned to 64 bytes. An argument that is a weight has none.
struct CallMemory {
  std::vector<std::byte*> arguments;
  std::vector<std::byte*> results;
};

/// An argument for any number of instances to read, in host memory or on one device.
class Weight {
 public:
  explicit Weight(Array values) : type_(values.type()), host_(std::move(values)) {}
  Weight(ArrayType type, pjrt::Buffer buffer)
      : type_(std::move(type)), buffer_(std::move(buffer)) {}

  const ArrayType& type() const noexcept { return type_; }
  /// One of these is null.
  const std::byte* host_data() const noexcept { return host_ ? host_->bytes().data() : nullptr; }
  const pjrt::Buffer* buffer() const noexcept { return buffer_ ? &*buffer_ : nullptr; }

 private:
  ArrayType type_;
  std::optional<Array> host_;
  std::optional<pjrt::Buffer> buffer_;
};

/// Compiled code joined to one call's memory. The executable and the memory must outlive it.
class Instance {
 public:
  virtual ~Instance() = default;

  /// From now on the argument is `weight`, which the caller keeps alive while it runs.
  virtual void use_weight(std::size_t argument, const Weight& weight) noexcept = 0;

  /// Reads the arguments, leaving them unchanged, and writes the results.
  virtual void run() = 0;
};

/// Compiled code. It is thread-safe.
class Executable {
 public:
  virtual ~Executable() = default;

  virtual ExecutableInfo describe() const = 0;
  virtual std::unique_ptr<Instance> instantiate(CallMemory memory) const = 0;
};

}  // namespace pjrun::engine
