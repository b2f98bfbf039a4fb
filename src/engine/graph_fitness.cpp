#include "engine/graph_fitness.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/proto.h"
#include "base/text.h"
#include "program/call_layout.h"

namespace pjrun::engine {
namespace {

constexpr double max_graph_launches = 20'000;
/// A graph's scratch is never given back, and a run that needs this much gains little.
constexpr std::int64_t max_graph_scratch_bytes = std::int64_t{256} << 20;

constexpr auto free_opcodes = std::to_array<std::string_view>(
    {"parameter", "constant", "tuple", "get-tuple-element", "bitcast", "after-all",
     "add-dependency", "opt-barrier", "async-done"});
constexpr auto kernel_opcodes = std::to_array<std::string_view>({"fusion", "copy", "sort", "fft"});
/// These only launch kernels. Another target may keep state on the host, or wait for the device.
constexpr auto recordable_target_prefixes = std::to_array<std::string_view>(
    {"__cublas$", "__cudnn$", "__cub$", "xla.gpu.ext.cub_", "__gpu$", "mosaic_gpu_v2",
     "AllocateBuffer", end_of_call_target});

/// Counts the launches of a run, from XLA's HloModuleProto.
class LaunchCounter {
 public:
  explicit LaunchCounter(const Proto& module) : module_(module) {
    for (Proto& computation : module.messages(module_computations))
      computations_.emplace(computation.integer(computation_id), std::move(computation));
  }

  double total() { return of_computation(module_.integer(module_entry)); }

 private:
  enum Field : std::uint8_t {
    module_computations = 3,
    module_entry = 6,
    module_payloads = 22,
    computation_instructions = 2,
    computation_id = 5,
    instruction_opcode = 2,
    instruction_target = 28,
    instruction_callees = 38,
    instruction_config = 43,
    instruction_payload = 99,
    payload_value = 1,
    payload_id = 2,
  };

  double of_computation(std::int64_t id) {
    if (const auto known = counts_.find(id); known != counts_.end()) return known->second;
    double count = 0;
    for (const Proto& instruction : computations_.at(id).messages(computation_instructions))
      count += of_instruction(instruction);
    return counts_[id] = count;
  }

  double of_instruction(const Proto& instruction) {
    const std::string_view opcode = instruction.bytes(instruction_opcode);
    const std::string_view target = instruction.bytes(instruction_target);
    if (std::ranges::contains(free_opcodes, opcode)) return 0;
    if (std::ranges::contains(kernel_opcodes, opcode) ||
        std::ranges::any_of(recordable_target_prefixes,
                            [&](std::string_view prefix) { return target.starts_with(prefix); }))
      return 1;
    if (opcode != "while" && opcode != "call" && opcode != "async-start")
      fail(ErrorCode::unimplemented, "it has the op {}",
           printable(target.empty() ? opcode : target));
    // A loop's body is its first callee.
    return (opcode == "while" ? rounds_of(instruction) : 1) *
           of_computation(instruction.integers(instruction_callees).at(0));
  }

  double rounds_of(const Proto& loop) const {
    const auto config = nlohmann::json::parse(config_of(loop), nullptr, /*allow_exceptions=*/false);
    if (!config.contains("known_trip_count"))
      fail(ErrorCode::unimplemented, "it has a loop whose length depends on its values");
    return std::stod(config["known_trip_count"].value("n", "0"));
  }

  /// Newer plugins keep it in a payload, which instructions may share.
  std::string_view config_of(const Proto& instruction) const {
    if (!instruction.has(instruction_payload)) return instruction.bytes(instruction_config);
    const Proto payload = instruction.message(instruction_payload);
    if (payload.has(payload_value)) return payload.bytes(payload_value);
    std::int64_t before = payload.integer(payload_id);
    for (const Proto::Field& field : module_.fields()) {
      if (field.number == module_payloads && before-- == 0) return field.bytes;
    }
    return {};
  }

  const Proto& module_;
  std::map<std::int64_t, Proto> computations_;
  std::map<std::int64_t, double> counts_;
};

}  // namespace

void require_recordable(const pjrt::Executable& code) {
  if (code.describe().scratch_bytes.value_or(0) > max_graph_scratch_bytes)
    fail(ErrorCode::unimplemented, "it needs over {} of scratch",
         format_bytes(max_graph_scratch_bytes));
  const std::string optimized = code.optimized_program();
  const Proto module = Proto(optimized).message(1);
  if (LaunchCounter(module).total() > max_graph_launches)
    fail(ErrorCode::unimplemented, "it launches over {} kernels", max_graph_launches);
}

}  // namespace pjrun::engine
