#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "pjrun/custom_call.h"

// The part of XLA's FFI that stateless handlers use. It has not changed from version 0.2 to 0.6.
// tests/abi checks it against XLA's own header.

namespace pjrun::ffi {

struct Extension {
  std::size_t size;
  std::uint32_t type;
  Extension* next;
};

/// How most structs start.
template <class Struct>
struct Header {
  std::size_t struct_size = sizeof(Struct);
  Extension* extension = nullptr;
};

struct ApiVersion : Header<ApiVersion> {
  int major;
  int minor;
};

struct Metadata {
  std::size_t size;
  ApiVersion version;
  std::uint32_t traits;
};

inline constexpr std::uint32_t metadata_extension = 1;
struct MetadataExtension : Extension {
  Metadata* metadata;
};

struct Buffer : Header<Buffer> {
  std::uint32_t element;
  void* data;
  std::int64_t rank;
  const std::int64_t* dimensions;
};

inline constexpr std::uint32_t buffer_kind = 1;
struct Buffers : Header<Buffers> {
  std::int64_t count;
  const std::uint32_t* kinds;
  Buffer* const* buffers;
};

struct Text {
  const char* data;
  std::size_t size;
};
struct Scalar {
  std::uint32_t element;
  const void* value;
};
struct List {
  std::uint32_t element;
  std::size_t count;
  const void* data;
};

enum AttributeKind : std::uint32_t { list_kind = 1, dictionary_kind, scalar_kind, text_kind };
struct Attributes : Header<Attributes> {
  std::int64_t count;
  const std::uint32_t* kinds;
  const Text* const* names;
  const void* const* values;
};

/// Opaque to all but the Api that made it.
struct Failure;

enum Code : std::uint32_t { resource_exhausted = 8, unimplemented = 12, internal = 13 };

struct ErrorCreateArgs : Header<ErrorCreateArgs> {
  const char* message;
  std::uint32_t code;
};

/// The arguments of the many functions that take one handle and one value, in or out.
template <class Value>
struct HandleArgs : Header<HandleArgs<Value>> {
  void* handle;
  Value value;
};

struct Details {
  const char* message;
  std::uint32_t code;
};
struct Allocation {
  std::size_t size;
  std::size_t alignment;
  void* data;
};
struct Task {
  void (*run)(void*);
  void* data;
};
struct Release {
  std::size_t size;
  void* data;
};

/// The places of the functions in an Api.
enum Function : std::size_t {
  error_create = 0,
  error_details = 1,
  error_destroy = 2,
  stream_get = 4,
  memory_allocate = 9,
  memory_free = 10,
  pool_schedule = 11,
  pool_size = 12,
  future_create = 13,
  future_set_available = 14,
  future_set_error = 15,
  run_id = 16,
  device_ordinal = 17,
  function_count = 21,
};

struct Api : Header<Api> {
  ApiVersion version;
  const void* internal;
  std::array<Failure* (*)(void* arguments), function_count> functions;
};

inline constexpr std::uint32_t execute_stage = 3;

}  // namespace pjrun::ffi

struct pjrun::CustomCall::Frame : ffi::Header<Frame> {
  const ffi::Api* api;
  void* context;
  std::uint32_t stage;
  ffi::Buffers arguments;
  ffi::Buffers results;
  ffi::Attributes attributes;
  void* future;
};
