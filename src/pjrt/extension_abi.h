#pragma once

#include <pjrt_c_api.h>

#include <cstddef>
#include <cstdint>

// tests/abi checks these against XLA's own headers.

namespace pjrun::pjrt {

struct RegisterHandlerArgs {
  std::size_t struct_size;
  const char* target;
  std::size_t target_size;
  void* handler;
  const char* platform;
  std::size_t platform_size;
  std::uint32_t traits;
};

struct FfiExtension {
  static constexpr std::uint32_t type = 5;
  PJRT_Extension_Base base;
  void* register_type;
  void* add_user_data;
  PJRT_Error* (*register_handler)(RegisterHandlerArgs*);
};

}  // namespace pjrun::pjrt
