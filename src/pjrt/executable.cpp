#include "pjrt/executable.h"

#include "pjrt/named_values.h"

namespace pjrun::pjrt {
namespace {

/// Plugins give 0 or less for what they do not know.
template <class Number>
std::optional<Number> if_known(const Number* value) {
  return value != nullptr && *value > 0 ? std::optional(*value) : std::nullopt;
}

}  // namespace

Executable Executable::compile(const SharedClient& client, std::string_view program,
                               std::string_view compile_options) {
  constexpr std::string_view format = "mlir";
  const Padded<PJRT_Program> source({.code = const_cast<char*>(program.data()),
                                     .code_size = program.size(),
                                     .format = format.data(),
                                     .format_size = format.size()},
                                    PJRT_Program_STRUCT_SIZE);
  const auto reply = client->api().call(PJRUN_SLOT(Client_Compile),
                                        {.client = client->raw(),
                                         .program = &source.value,
                                         .compile_options = compile_options.data(),
                                         .compile_options_size = compile_options.size()});
  return Executable(client, reply.executable);
}

Executable Executable::deserialize(const SharedClient& client, std::string_view bytes) {
  const auto reply = client->api().call(PJRUN_SLOT(Executable_DeserializeAndLoad),
                                        {.client = client->raw(),
                                         .serialized_executable = bytes.data(),
                                         .serialized_executable_size = bytes.size()});
  return Executable(client, reply.loaded_executable);
}

Handle<PJRT_Executable> Executable::unloaded() const {
  return Handle<PJRT_Executable>(
      client(), api()
                    .call(PJRUN_SLOT(LoadedExecutable_GetExecutable), {.loaded_executable = raw()})
                    .executable);
}

std::optional<SharedBytes> Executable::serialize() const {
  const auto reply =
      api().try_call(PJRUN_SLOT(Executable_Serialize), {.executable = unloaded().raw()});
  if (!reply) return std::nullopt;
  return SharedBytes(std::shared_ptr<PJRT_SerializedExecutable>(
                         reply->serialized_executable, reply->serialized_executable_deleter),
                     {reply->serialized_bytes, reply->serialized_bytes_size});
}

std::size_t Executable::output_count() const {
  return api()
      .call(PJRUN_SLOT(Executable_NumOutputs), {.executable = unloaded().raw()})
      .num_outputs;
}

ExecutableInfo Executable::describe() const {
  const Handle<PJRT_Executable> handle = unloaded();
  PJRT_Executable* code = handle.raw();
  ExecutableInfo info;
  if (const auto reply = api().try_call(PJRUN_SLOT(Executable_Fingerprint), {.executable = code});
      reply && reply->executable_fingerprint_size != 0) {
    info.fingerprint.emplace(reply->executable_fingerprint, reply->executable_fingerprint_size);
  }
  if (const auto reply =
          api().try_call(PJRUN_SLOT(Executable_SizeOfGeneratedCodeInBytes), {.executable = code})) {
    info.code_bytes = if_known(&reply->size_in_bytes);
  }
  if (const auto reply =
          api().try_call(PJRUN_SLOT(Executable_GetCompiledMemoryStats), {.executable = code})) {
    info.scratch_bytes = reply->temp_size_in_bytes;
    info.peak_bytes = if_known(&reply->peak_memory_in_bytes);
  }
  if (const auto reply =
          api().try_call(PJRUN_SLOT(Executable_GetCostAnalysis), {.executable = code})) {
    const Attributes costs = to_attributes(reply->properties, reply->num_properties);
    info.flops = if_known(find_attribute<double>(costs, "flops"));
    info.bytes_accessed = if_known(find_attribute<double>(costs, "bytes accessed"));
  }
  return info;
}

Launch::Launch(const Executable& executable, std::size_t argument_count)
    : executable_(&executable),
      arguments_(argument_count),
      raw_outputs_(executable.output_count()),
      done_(executable.client()) {
  for (std::size_t i = 0; i < raw_outputs_.size(); ++i) outputs_.emplace_back(executable.client());
}

const Event& Launch::start() {
  PJRT_Buffer* const* arguments = arguments_.data();
  PJRT_Buffer** outputs = raw_outputs_.data();
  PJRT_Event* done = nullptr;
  executable_->api().call(PJRUN_SLOT(LoadedExecutable_Execute), {.executable = executable_->raw(),
                                                                 .options = &options_.value,
                                                                 .argument_lists = &arguments,
                                                                 .num_devices = 1,
                                                                 .num_args = arguments_.size(),
                                                                 .output_lists = &outputs,
                                                                 .device_complete_events = &done});
  for (std::size_t i = 0; i < outputs_.size(); ++i) outputs_[i].reset(raw_outputs_[i]);
  done_.reset(done);
  return done_;
}

}  // namespace pjrun::pjrt
