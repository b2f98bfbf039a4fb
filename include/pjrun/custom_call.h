#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "pjrun/api.h"
#include "pjrun/array.h"

namespace pjrun {

/// An argument or result of a custom call, in the layout that the program asked for. That is
/// row-major unless `ffi_call` was given another. On a GPU, the bytes are in device memory.
struct CallBuffer {
  ElementType element;
  std::span<const std::int64_t> shape;
  std::span<std::byte> bytes;
};

/// One invocation of a custom call. It and its spans are valid only inside the handler.
/// Asking for what is not there, or for the wrong type, throws.
class PJRUN_API CustomCall {
 public:
  struct Frame;
  explicit CustomCall(const Frame& frame) noexcept : frame_(frame) {}

  /// XLA's XLA_FFI_CallFrame.
  const Frame& frame() const noexcept { return frame_; }

  std::size_t argument_count() const noexcept;
  std::size_t result_count() const noexcept;
  /// `element` is checked if it is given. An argument must not be written to.
  CallBuffer argument_buffer(std::size_t index, std::optional<ElementType> element = {}) const;
  CallBuffer result_buffer(std::size_t index, std::optional<ElementType> element = {}) const;

  template <NativeElement T>
  std::span<const T> argument(std::size_t index) const {
    return detail::span_as<const T>(argument_buffer(index, element_type_of<T>()).bytes);
  }
  template <NativeElement T>
  std::span<T> result(std::size_t index) const {
    return detail::span_as<T>(result_buffer(index, element_type_of<T>()).bytes);
  }

  // Attributes are `ffi_call`'s keywords. A Python float is a double, and an int an int64_t.
  // "options.gain" names a key of a dictionary.

  bool has_attribute(std::string_view name) const noexcept;
  template <NativeElement T>
  T attribute(std::string_view name) const {
    return detail::span_as<const T>(attribute_bytes(name, element_type_of<T>(), false))[0];
  }
  template <NativeElement T>
  std::span<const T> array_attribute(std::string_view name) const {
    return detail::span_as<const T>(attribute_bytes(name, element_type_of<T>(), true));
  }
  std::string_view text_attribute(std::string_view name) const;

  /// On a GPU, the stream that the work must be put on.
  void* stream() const;

 private:
  std::span<const std::byte> attribute_bytes(std::string_view name, ElementType element,
                                             bool is_array) const;

  const Frame& frame_;
};

/// It may be called from any thread, and from several at once. What it throws fails the run.
using CustomCallHandler = std::function<void(const CustomCall&)>;

// Registrations are process-wide and permanent, as in XLA. Make them before loading the program.
// Taking a target twice is an error.

PJRUN_API void register_custom_call(std::string target, CustomCallHandler handler,
                                    std::string platform = "cpu");

/// `handler` is a stateless XLA_FFI_Handler, as XLA_FFI_DEFINE_HANDLER_SYMBOL defines.
PJRUN_API void register_ffi_handler(std::string target, void* handler,
                                    std::string platform = "cpu");
PJRUN_API void register_ffi_handler(std::string target, const std::filesystem::path& library,
                                    const std::string& symbol, std::string platform = "cpu");

}  // namespace pjrun
