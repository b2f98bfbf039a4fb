#pragma once

#include <optional>
#include <string>

namespace pjrun {

/// A library opened at run time. It is never closed, so its functions stay valid.
class SharedLibrary {
 public:
  /// Throws not_found, with the loader's reason.
  explicit SharedLibrary(std::string name);
  static std::optional<SharedLibrary> try_open(std::string name);
  static bool is_open(const char* name) noexcept;

  /// Null if there is none.
  void* find(const char* symbol) const noexcept;

  template <class Function>
  Function* get(const char* symbol) const {
    return reinterpret_cast<Function*>(require(symbol));
  }

 private:
  void* require(const char* symbol) const;

  std::string name_;
  void* handle_;
};

}  // namespace pjrun
