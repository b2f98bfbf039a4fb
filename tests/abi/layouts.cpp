// Compiles only if the structs that pjrun declares for itself are laid out as in XLA's headers.

#include <xla/ffi/api/c_api.h>
#include <xla/pjrt/c/pjrt_c_api_ffi_extension.h>
#include <xla/pjrt/c/pjrt_c_api_profiler_extension.h>
#include <xla/pjrt/c/pjrt_c_api_stream_extension.h>

#include "kernels/ffi/ffi_abi.h"
#include "pjrt/extension_abi.h"
#include "runtime/dlpack_abi.h"

// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-sizeof-expression)
#define SAME(Ours, ours, Theirs, theirs)                            \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) && \
                sizeof(std::declval<Ours>().ours) == sizeof(std::declval<Theirs>().theirs))
#define SLOT(ours, theirs)                                         \
  static_assert(offsetof(Api, functions) + ours * sizeof(void*) == \
                offsetof(XLA_FFI_Api, XLA_FFI_##theirs))

namespace pjrun::ffi {

SAME(Extension, type, XLA_FFI_InternalExtension, type);
SAME(MetadataExtension, metadata, XLA_FFI_Metadata_Extension, metadata);
SAME(Metadata, version.major, XLA_FFI_Metadata, api_version.major_version);
SAME(Metadata, version.minor, XLA_FFI_Metadata, api_version.minor_version);
SAME(Metadata, traits, XLA_FFI_Metadata, traits);
SAME(Buffer, element, XLA_FFI_Buffer, dtype);
SAME(Buffer, data, XLA_FFI_Buffer, data);
SAME(Buffer, rank, XLA_FFI_Buffer, rank);
SAME(Buffer, dimensions, XLA_FFI_Buffer, dims);
SAME(Text, size, XLA_FFI_ByteSpan, len);
SAME(Scalar, value, XLA_FFI_Scalar, value);
SAME(List, count, XLA_FFI_Array, size);
SAME(List, data, XLA_FFI_Array, data);

using Frame = CustomCall::Frame;
SAME(Frame, api, XLA_FFI_CallFrame, api);
SAME(Frame, context, XLA_FFI_CallFrame, ctx);
SAME(Frame, stage, XLA_FFI_CallFrame, stage);
SAME(Frame, arguments.count, XLA_FFI_CallFrame, args.size);
SAME(Frame, arguments.buffers, XLA_FFI_CallFrame, args.args);
SAME(Frame, results.kinds, XLA_FFI_CallFrame, rets.types);
SAME(Frame, results.buffers, XLA_FFI_CallFrame, rets.rets);
SAME(Frame, attributes.names, XLA_FFI_CallFrame, attrs.names);
SAME(Frame, attributes.values, XLA_FFI_CallFrame, attrs.attrs);
SAME(Frame, future, XLA_FFI_CallFrame, future);

SAME(ErrorCreateArgs, message, XLA_FFI_Error_Create_Args, message);
SAME(ErrorCreateArgs, code, XLA_FFI_Error_Create_Args, errc);
SAME(HandleArgs<Details>, value.code, XLA_FFI_Error_GetDetails_Args, errc);
SAME(HandleArgs<Allocation>, value.data, XLA_FFI_DeviceMemory_Allocate_Args, data);
SAME(HandleArgs<Release>, value.data, XLA_FFI_DeviceMemory_Free_Args, data);
SAME(HandleArgs<Task>, value.data, XLA_FFI_ThreadPool_Schedule_Args, data);
SAME(HandleArgs<void*>, value, XLA_FFI_Stream_Get_Args, stream);

SLOT(error_create, Error_Create);
SLOT(error_details, Error_GetDetails);
SLOT(error_destroy, Error_Destroy);
SLOT(stream_get, Stream_Get);
SLOT(memory_allocate, DeviceMemory_Allocate);
SLOT(memory_free, DeviceMemory_Free);
SLOT(pool_schedule, ThreadPool_Schedule);
SLOT(pool_size, ThreadPool_NumThreads);
SLOT(future_create, Future_Create);
SLOT(future_set_available, Future_SetAvailable);
SLOT(future_set_error, Future_SetError);
SLOT(run_id, RunId_Get);
SLOT(device_ordinal, DeviceOrdinal_Get);
static_assert(sizeof(Api) == sizeof(XLA_FFI_Api));
static_assert(metadata_extension == XLA_FFI_Extension_Metadata &&
              buffer_kind == XLA_FFI_ArgType_BUFFER &&
              execute_stage == XLA_FFI_ExecutionStage_EXECUTE);
static_assert(+list_kind == +XLA_FFI_AttrType_ARRAY && +text_kind == +XLA_FFI_AttrType_STRING);

}  // namespace pjrun::ffi

namespace pjrun::pjrt {

static_assert(FfiExtension::type == PJRT_Extension_Type_FFI &&
              StreamExtension::type == PJRT_Extension_Type_Stream &&
              ProfilerExtension::type == PJRT_Extension_Type_Profiler);
SAME(FfiExtension, register_handler, PJRT_FFI_Extension, register_handler);
SAME(RegisterHandlerArgs, target, PJRT_FFI_Register_Handler_Args, target_name);
SAME(RegisterHandlerArgs, handler, PJRT_FFI_Register_Handler_Args, handler);
SAME(RegisterHandlerArgs, platform_size, PJRT_FFI_Register_Handler_Args, platform_name_size);
SAME(RegisterHandlerArgs, traits, PJRT_FFI_Register_Handler_Args, traits);
SAME(StreamExtension, wait_stream, PJRT_Stream_Extension, wait_stream);
SAME(StreamExtension, get_stream, PJRT_Stream_Extension, get_stream);
SAME(ImportStreamArgs, device, PJRT_Get_Stream_For_External_Ready_Events_Args, device);
SAME(ImportStreamArgs, stream, PJRT_Get_Stream_For_External_Ready_Events_Args, stream);
static_assert(PartitionerExtension::type == PJRT_Extension_Type_Custom_Partitioner);
SAME(WaitStreamArgs, stream, PJRT_Wait_Until_Buffer_Ready_On_Stream_Args, stream);
SAME(WaitStreamArgs, buffer, PJRT_Wait_Until_Buffer_Ready_On_Stream_Args, buffer);
SAME(ProfilerExtension, api, PJRT_Profiler_Extension, profiler_api);
SAME(ProfilerApi, destroy_error, PLUGIN_Profiler_Api, error_destroy);
SAME(ProfilerApi, error_message, PLUGIN_Profiler_Api, error_message);
SAME(ProfilerApi, create, PLUGIN_Profiler_Api, create);
SAME(ProfilerApi, destroy, PLUGIN_Profiler_Api, destroy);
SAME(ProfilerApi, start, PLUGIN_Profiler_Api, start);
SAME(ProfilerApi, stop, PLUGIN_Profiler_Api, stop);
SAME(ProfilerApi, collect, PLUGIN_Profiler_Api, collect_data);
SAME(ProfilerErrorArgs, error, PLUGIN_Profiler_Error_Message_Args, error);
SAME(ProfilerErrorArgs, message_size, PLUGIN_Profiler_Error_Message_Args, message_size);
SAME(ProfilerCreateArgs, profiler, PLUGIN_Profiler_Create_Args, profiler);
SAME(ProfilerArgs, data, PLUGIN_Profiler_CollectData_Args, buffer);
SAME(ProfilerArgs, size, PLUGIN_Profiler_CollectData_Args, buffer_size_in_bytes);

}  // namespace pjrun::pjrt

namespace pjrun::dlpack {

SAME(VersionedTensor, minor, DLManagedTensorVersioned, version.minor);
SAME(VersionedTensor, manager_ctx, DLManagedTensorVersioned, manager_ctx);
SAME(VersionedTensor, deleter, DLManagedTensorVersioned, deleter);
SAME(VersionedTensor, flags, DLManagedTensorVersioned, flags);
SAME(VersionedTensor, dl_tensor, DLManagedTensorVersioned, dl_tensor);
static_assert(major_version == DLPACK_MAJOR_VERSION &&
              read_only_flag == DLPACK_FLAG_BITMASK_READ_ONLY &&
              padded_flag == DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED);
static_assert(+boolean == +kDLBool && +float8_e4m3fn == +kDLFloat8_e4m3fn &&
              +float8_e8m0fnu == +kDLFloat8_e8m0fnu && +float4_e2m1fn == +kDLFloat4_e2m1fn);

}  // namespace pjrun::dlpack
// NOLINTEND(bugprone-macro-parentheses,bugprone-sizeof-expression)
