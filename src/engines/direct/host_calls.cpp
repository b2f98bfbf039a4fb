#include "engines/direct/host_calls.h"

#include <ranges>

#include "array/xla_types.h"
#include "kernels/ffi/host_api.h"
#include "support/code_table.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun::direct {
namespace {

std::uint32_t code_of(ElementType element) {
  return second_for(xla_primitive_types, element).value();
}

}  // namespace

template <class T>
T* HostCalls::keep(std::size_t count) {
  const auto list = std::make_shared<std::vector<T>>(count);
  kept_.push_back(list);
  return list->data();
}

ffi::Buffers HostCalls::describe(std::span<const ArrayType> types) {
  auto* kinds = keep<std::uint32_t>(types.size());
  auto* buffers = keep<ffi::Buffer*>(types.size());
  for (std::size_t i = 0; i < types.size(); ++i) {
    kinds[i] = ffi::buffer_kind;
    buffers[i] = keep<ffi::Buffer>();
    *buffers[i] = {.element = code_of(types[i].element()),
                   .rank = std::ssize(types[i].shape()),
                   .dimensions = types[i].shape().data()};
  }
  return {.count = std::ssize(types), .kinds = kinds, .buffers = buffers};
}

const void* HostCalls::describe(const CallAttribute& attribute) {
  const auto kept = [this]<class T>(const T& value) { return &(*keep<T>() = value); };
  const std::string& bytes = attribute.bytes;
  switch (attribute.kind) {
    case CallAttribute::Kind::array:
      return kept(ffi::List{code_of(attribute.element), bytes.size() / byte_size(attribute.element),
                            bytes.data()});
    case CallAttribute::Kind::dictionary: return kept(describe(attribute.members));
    case CallAttribute::Kind::scalar:
      return kept(ffi::Scalar{code_of(attribute.element), bytes.data()});
    default: return kept(ffi::Text{bytes.data(), bytes.size()});
  }
}

ffi::Attributes HostCalls::describe(std::span<const CallAttribute> attributes) {
  auto* kinds = keep<std::uint32_t>(attributes.size());
  auto* names = keep<const ffi::Text*>(attributes.size());
  auto* values = keep<const void*>(attributes.size());
  for (const auto& [i, attribute] : std::views::enumerate(attributes)) {
    kinds[i] = std::to_underlying(attribute.kind);
    names[i] = &(*keep<ffi::Text>() = {attribute.name.data(), attribute.name.size()});
    values[i] = describe(attribute);
  }
  return {.count = std::ssize(attributes), .kinds = kinds, .names = names, .values = values};
}

HostCalls::HostCalls(std::span<const CallSite> sites, int threads) {
  int* const context = &(*keep<int>() = threads);
  for (const CallSite& site : sites) {
    const kernels::Handler* handler = kernels::find_handler(site.target, "cpu");
    if (handler == nullptr)
      fail(ErrorCode::not_found, "the custom call '{}' has no handler", printable(site.target));
    sites_.push_back({handler,
                      {.api = &kernels::host_api(),
                       .context = context,
                       .stage = ffi::execute_stage,
                       .arguments = describe(site.arguments),
                       .results = describe(site.results),
                       .attributes = describe(site.attributes)}});
  }
}

void HostCalls::dispatch(std::int64_t index, void* const* buffers) noexcept {
  try {
    Prepared& site = sites_.at(index);
    for (const ffi::Buffers* list : {&site.frame.arguments, &site.frame.results}) {
      for (std::int64_t i = 0; i < list->count; ++i) list->buffers[i]->data = *buffers++;
    }
    return (*site.handler)(site.frame);
  } catch (...) {
    failure_ = std::current_exception();
  }
  leave();
}

}  // namespace pjrun::direct
