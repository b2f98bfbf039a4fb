#include "pjrun/custom_call.h"

#include "array/element_traits.h"
#include "array/xla_types.h"
#include "kernels/ffi/ffi_abi.h"
#include "kernels/ffi/registry.h"
#include "support/code_table.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun {
namespace {

ElementType element_for(std::uint32_t code) {
  const std::optional<ElementType> element = first_for(xla_primitive_types, code);
  if (!element)
    fail(ErrorCode::unimplemented, "it was given XLA's element type {}, which pjrun lacks", code);
  return *element;
}

CallBuffer buffer_at(const ffi::Buffers& list, std::string_view noun, std::size_t index,
                     std::optional<ElementType> wanted) {
  if (index >= static_cast<std::size_t>(list.count))
    reject("it has {}, and no {} {}", count_of(list.count, noun), noun, index);
  const ffi::Buffer& buffer = *list.buffers[index];
  const ElementType element = element_for(buffer.element);
  if (wanted && *wanted != element)
    reject("its {} {} is {}, and was asked for as {}", noun, index, to_string(element),
           to_string(*wanted));
  const std::span shape(buffer.dimensions, buffer.rank);
  std::size_t bits = traits(element).is_packed() ? traits(element).bits : 8 * byte_size(element);
  for (const std::int64_t size : shape) bits *= size;
  return {element, shape, {static_cast<std::byte*>(buffer.data), (bits + 7) / 8}};
}

struct Found {
  std::uint32_t kind = 0;
  const void* value = nullptr;
};

Found find(const ffi::Attributes& attributes, std::string_view name) {
  for (std::int64_t i = 0; i < attributes.count; ++i) {
    const std::string_view key(attributes.names[i]->data, attributes.names[i]->size);
    if (key == name) return {attributes.kinds[i], attributes.values[i]};
    if (attributes.kinds[i] == ffi::dictionary_kind && name.starts_with(key) &&
        name[key.size()] == '.') {
      return find(*static_cast<const ffi::Attributes*>(attributes.values[i]),
                  name.substr(key.size() + 1));
    }
  }
  return {};
}

template <class Value>
const Value& require(const ffi::Attributes& attributes, std::string_view name, std::uint32_t kind,
                     std::string_view noun) {
  const Found found = find(attributes, name);
  if (found.value == nullptr) fail(ErrorCode::not_found, "it has no attribute '{}'", name);
  if (found.kind != kind) reject("its attribute '{}' is not {}", name, noun);
  return *static_cast<const Value*>(found.value);
}

}  // namespace

std::size_t CustomCall::argument_count() const noexcept { return frame_.arguments.count; }
std::size_t CustomCall::result_count() const noexcept { return frame_.results.count; }

CallBuffer CustomCall::argument_buffer(std::size_t index,
                                       std::optional<ElementType> element) const {
  return buffer_at(frame_.arguments, "argument", index, element);
}

CallBuffer CustomCall::result_buffer(std::size_t index, std::optional<ElementType> element) const {
  return buffer_at(frame_.results, "result", index, element);
}

bool CustomCall::has_attribute(std::string_view name) const noexcept {
  return find(frame_.attributes, name).value != nullptr;
}

std::span<const std::byte> CustomCall::attribute_bytes(std::string_view name, ElementType element,
                                                       bool is_array) const {
  ffi::List list = {};
  if (is_array) {
    list = require<ffi::List>(frame_.attributes, name, ffi::list_kind, "an array");
  } else {
    const auto& scalar =
        require<ffi::Scalar>(frame_.attributes, name, ffi::scalar_kind, "a scalar");
    list = {scalar.element, 1, scalar.value};
  }
  if (element_for(list.element) != element) {
    reject("its attribute '{}' is {}, and was asked for as {}", name,
           to_string(element_for(list.element)), to_string(element));
  }
  return {static_cast<const std::byte*>(list.data), list.count * byte_size(element)};
}

std::string_view CustomCall::text_attribute(std::string_view name) const {
  const auto& text = require<ffi::Text>(frame_.attributes, name, ffi::text_kind, "a string");
  return {text.data, text.size};
}

void* CustomCall::stream() const {
  ffi::HandleArgs<void*> arguments = {.handle = frame_.context};
  if (ffi::Failure* failure = frame_.api->functions[ffi::stream_get](&arguments))
    kernels::throw_failure(*frame_.api, failure);
  return arguments.value;
}

}  // namespace pjrun
