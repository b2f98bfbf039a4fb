#pragma once

#include <pjrt_c_api.h>

#include <cstddef>
#include <cstdint>

// tests/abi checks these against XLA's own headers. No wheel has the partitioner's, which the tests
// try on the CUDA plugin instead.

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

struct BatchPartitionableArgs {
  std::size_t struct_size;
  const char* target;
  std::size_t target_size;
};

struct PartitionerExtension {
  static constexpr std::uint32_t type = 2;
  PJRT_Extension_Base base;
  void* register_partitioner;
  PJRT_Error* (*register_batch_partitionable)(BatchPartitionableArgs*);
};

struct ImportStreamArgs {
  std::size_t struct_size;
  PJRT_Device* device;
  void* stream;
};

struct WaitStreamArgs {
  std::size_t struct_size;
  void* stream;
  PJRT_Buffer* buffer;
};

struct StreamExtension {
  static constexpr std::uint32_t type = 3;
  PJRT_Extension_Base base;
  PJRT_Error* (*get_stream)(ImportStreamArgs*);
  PJRT_Error* (*wait_stream)(WaitStreamArgs*);
};

struct ProfilerErrorArgs {
  std::size_t struct_size = sizeof(ProfilerErrorArgs);
  void* reserved;
  void* error;
  const char* message;
  std::size_t message_size;
};

struct ProfilerCreateArgs {
  std::size_t struct_size = sizeof(ProfilerCreateArgs);
  const char* options;
  std::size_t options_size;
  void* profiler;
};

struct ProfilerArgs {
  std::size_t struct_size = sizeof(ProfilerArgs);
  void* profiler;
  const char* data;
  std::size_t size;
};

struct ProfilerApi {
  std::size_t struct_size;
  void* reserved;
  void (*destroy_error)(ProfilerErrorArgs*);
  void (*error_message)(ProfilerErrorArgs*);
  void* error_code;
  void* (*create)(ProfilerCreateArgs*);
  void* (*destroy)(ProfilerArgs*);
  void* (*start)(ProfilerArgs*);
  void* (*stop)(ProfilerArgs*);
  void* (*collect)(ProfilerArgs*);
};

struct ProfilerExtension {
  static constexpr std::uint32_t type = 1;
  PJRT_Extension_Base base;
  const ProfilerApi* api;
};

}  // namespace pjrun::pjrt
