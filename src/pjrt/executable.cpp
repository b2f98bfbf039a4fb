#include "pjrt/executable.h"

#include "pjrt/named_values.h"
#include "support/fail.h"

namespace pjrun::pjrt {
namespace {

/// Plugins give 0 or less for what they do not know.
template <class Number>
std::optional<Number> if_known(const Number* value) {
  return value != nullptr && *value > 0 ? std::optional(*value) : std::nullopt;
}

}  // namespace

Padded<PJRT_Program> mlir_program(std::string_view code) {
  constexpr std::string_view format = "mlir";
  return {{.code = const_cast<char*>(code.data()),
           .code_size = code.size(),
           .format = format.data(),
           .format_size = format.size()},
          PJRT_Program_STRUCT_SIZE};
}

Executable Executable::compile(const SharedClient& client, std::string_view program,
                               std::string_view compile_options) {
  const Padded<PJRT_Program> source = mlir_program(program);
  const auto reply = client->api().call(PJRUN_SLOT(Client_Compile),
                                        {.client = client->raw(),
                                         .program = &source.value,
                                         .compile_options = compile_options.data(),
                                         .compile_options_size = compile_options.size()});
  return Executable(client, reply.executable);
}

Executable Executable::deserialize(const SharedClient& client, std::string_view bytes,
                                   std::string_view compile_options) {
  const auto reply =
      client->api().call(PJRUN_SLOT(Executable_DeserializeAndLoad),
                         {.client = client->raw(),
                          .serialized_executable = bytes.data(),
                          .serialized_executable_size = bytes.size(),
                          .overridden_serialized_compile_options = compile_options.data(),
                          .overridden_serialized_compile_options_size = compile_options.size()});
  return Executable(client, reply.loaded_executable);
}

Handle<PJRT_Executable> Executable::unloaded() const {
  return Handle<PJRT_Executable>(
      client(), api()
                    .call(PJRUN_SLOT(LoadedExecutable_GetExecutable), {.loaded_executable = raw()})
                    .executable);
}

std::optional<SharedBytes> serialize(const Api& api, PJRT_Executable* code) {
  const auto reply = api.try_call(PJRUN_SLOT(Executable_Serialize), {.executable = code});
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

void Executable::require_output_count(std::size_t count) const {
  const std::size_t compiled = output_count();
  if (compiled != count)
    fail(ErrorCode::internal, "the plugin compiled {} results where the program has {}", compiled,
         count);
}

std::vector<int> Executable::device_ordinals() const {
  const auto list =
      api().call(PJRUN_SLOT(LoadedExecutable_AddressableDevices), {.executable = raw()});
  std::vector<int> ordinals;
  for (const PJRT_Device* device :
       std::span(list.addressable_devices, list.num_addressable_devices))
    ordinals.push_back(client()->ordinal_of(device));
  return ordinals;
}

std::string Executable::optimized_program() const {
  const Handle<PJRT_Executable> code = unloaded();
  Padded<PJRT_Program> program({}, PJRT_Program_STRUCT_SIZE);
  // The first call gives only the size.
  api().call(PJRUN_SLOT(Executable_OptimizedProgram),
             {.executable = code.raw(), .program = &program.value});
  std::string bytes(program.value.code_size, '\0');
  program.value.code = bytes.data();
  api().call(PJRUN_SLOT(Executable_OptimizedProgram),
             {.executable = code.raw(), .program = &program.value});
  return bytes;
}

ExecutableInfo describe(const Api& api, PJRT_Executable* code) {
  ExecutableInfo info;
  if (const auto reply = api.try_call(PJRUN_SLOT(Executable_Fingerprint), {.executable = code});
      reply && reply->executable_fingerprint_size != 0) {
    info.fingerprint.emplace(reply->executable_fingerprint, reply->executable_fingerprint_size);
  }
  if (const auto reply =
          api.try_call(PJRUN_SLOT(Executable_SizeOfGeneratedCodeInBytes), {.executable = code})) {
    info.code_bytes = if_known(&reply->size_in_bytes);
  }
  if (const auto reply =
          api.try_call(PJRUN_SLOT(Executable_GetCompiledMemoryStats), {.executable = code})) {
    info.scratch_bytes = reply->temp_size_in_bytes;
    info.total_bytes = reply->argument_size_in_bytes + reply->output_size_in_bytes -
                       reply->alias_size_in_bytes + reply->temp_size_in_bytes +
                       reply->generated_code_size_in_bytes;
    info.peak_bytes = if_known(&reply->peak_memory_in_bytes);
  }
  if (const auto reply =
          api.try_call(PJRUN_SLOT(Executable_GetCostAnalysis), {.executable = code})) {
    const Attributes costs = to_attributes(reply->properties, reply->num_properties);
    info.flops = if_known(find_attribute<double>(costs, "flops"));
    info.bytes_accessed = if_known(find_attribute<double>(costs, "bytes accessed"));
  }
  return info;
}

Launch::Launch(const Executable& executable, std::size_t argument_count, std::size_t device_count)
    : executable_(executable),
      argument_count_(argument_count),
      output_count_(executable.output_count()),
      arguments_(device_count * argument_count),
      raw_outputs_(device_count * output_count_),
      raw_done_(device_count) {
  for (std::size_t i = 0; i < raw_outputs_.size(); ++i) outputs_.emplace_back(executable.client());
  for (std::size_t device = 0; device < device_count; ++device) {
    argument_lists_.push_back(arguments_.data() + device * argument_count_);
    output_lists_.push_back(raw_outputs_.data() + device * output_count_);
    done_.emplace_back(executable.client());
  }
}

void Launch::forbid_donation(std::vector<std::int64_t> arguments) {
  kept_arguments_ = std::move(arguments);
  options_.value.non_donatable_input_indices = kept_arguments_.data();
  options_.value.num_non_donatable_input_indices = kept_arguments_.size();
}

const Event& Launch::start() {
  executable_.api().call(PJRUN_SLOT(LoadedExecutable_Execute),
                         {.executable = executable_.raw(),
                          .options = &options_.value,
                          .argument_lists = argument_lists_.data(),
                          .num_devices = done_.size(),
                          .num_args = argument_count_,
                          .output_lists = output_lists_.data(),
                          .device_complete_events = raw_done_.data()});
  for (std::size_t i = 0; i < outputs_.size(); ++i) outputs_[i].reset(raw_outputs_[i]);
  for (std::size_t i = 0; i < done_.size(); ++i) done_[i].reset(raw_done_[i]);
  return done_[0];
}

}  // namespace pjrun::pjrt
