#pragma once

#include <pjrt_c_api.h>

#include <array>
#include <cstddef>
#include <cstring>
#include <optional>
#include <string_view>
#include <type_traits>

/// Names a function of the plugin's table, for `Api`: PJRUN_SLOT(Client_Compile).
#define PJRUN_SLOT(name)                                                           \
  ::pjrun::pjrt::Slot<PJRT_##name##_Args, decltype(PJRT_Api::PJRT_##name)> {       \
    offsetof(PJRT_Api, PJRT_##name), PJRT_##name##_Args_STRUCT_SIZE, "PJRT_" #name \
  }

namespace pjrun::pjrt {

template <class Args, class Function>
struct Slot {
  std::size_t offset;
  std::size_t args_size;
  const char* name;
};

/// A PJRT struct followed by zeros that count towards its size. A newer plugin, which knows of
/// more members, finds them at their defaults and has room to write to them.
template <class Struct>
struct Padded {
  Struct value;
  std::array<std::byte, 128> headroom = {};

  /// `size` is the header's, which leaves out tail padding: a later member may sit there.
  Padded(const Struct& initial, std::size_t size) {
    std::memset(&value, 0, sizeof value);
    std::memcpy(&value, &initial, size);
    value.struct_size = sizeof(Padded);
  }
};

/// A plugin's function table. Every call into a plugin goes through here.
class Api {
 public:
  explicit Api(const PJRT_Api& table) : table_(&table) {}

  const PJRT_Api& table() const noexcept { return *table_; }

  /// Null if the plugin left the slot empty, or its table ends before the slot does.
  template <class Args, class Function>
  Function find(Slot<Args, Function> slot) const noexcept {
    Function function = nullptr;
    if (slot.offset + sizeof function <= table_->struct_size) {
      std::memcpy(&function, reinterpret_cast<const char*>(table_) + slot.offset, sizeof function);
    }
    return function;
  }

  /// Returns the arguments, with the plugin's answers filled in. A failure is a pjrun::Error.
  template <class Args, class Function>
  Args call(Slot<Args, Function> slot, const std::type_identity_t<Args>& args) const {
    const Function function = find(slot);
    if (function == nullptr) fail_missing(slot.name);
    Padded<Args> padded(args, slot.args_size);
    if (PJRT_Error* error = function(&padded.value)) fail_with(error, slot.name);
    return padded.value;
  }

  /// For what a plugin need not offer, and for destructors: any failure gives nothing.
  template <class Args, class Function>
  std::optional<Args> try_call(Slot<Args, Function> slot,
                               const std::type_identity_t<Args>& args) const noexcept {
    const Function function = find(slot);
    if (function == nullptr) return std::nullopt;
    Padded<Args> padded(args, slot.args_size);
    if constexpr (std::is_void_v<std::invoke_result_t<Function, Args*>>) {
      function(&padded.value);
    } else if (PJRT_Error* error = function(&padded.value)) {
      try_call(PJRUN_SLOT(Error_Destroy), {.error = error});
      return std::nullopt;
    }
    return padded.value;
  }

  /// Frees the error, and throws its code and text.
  [[noreturn]] void fail_with(PJRT_Error* error, std::string_view function) const;

 private:
  [[noreturn]] static void fail_missing(std::string_view function);

  const PJRT_Api* table_;
};

}  // namespace pjrun::pjrt
