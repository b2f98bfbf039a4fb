#pragma once

#include <cstddef>
#include <string_view>

#include "pjrt/plugin.h"
#include "plugin_symbols.h"

// Calls into the LLVM that the pinned CPU plugin contains and does not export. The layouts here are
// those of that one build. All of this is for the worker, which frees nothing and may crash.

namespace pjrun::llvm {

/// Comes before any other use. `plugin` must be the pinned build.
void bind(const pjrt::Plugin& plugin);

std::byte* address_of(Symbol symbol);

template <class Result = void, class... Arguments>
Result call(Symbol function, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(address_of(function))(arguments...);
}

/// Makes a class's virtual calls of `original` go to `replacement`.
void override_virtual(Symbol vtable, Symbol original, const void* replacement);

struct StringRef {
  const char* data;
  std::size_t size;

  explicit StringRef(std::string_view text = {}) : data(text.data()), size(text.size()) {}
  std::string_view view() const { return {data, size}; }
};

/// An Expected of a std::unique_ptr.
template <class T>
struct Owned {
  T* value = nullptr;
  bool failed : 1 = false;

  /// As with that, having a destructor makes it be returned through memory.
  ~Owned() {}  // NOLINT(modernize-use-equals-default)
};

}  // namespace pjrun::llvm
