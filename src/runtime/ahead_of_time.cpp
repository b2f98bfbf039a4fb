#include <algorithm>
#include <ranges>

#include "engines/direct/c_source.h"
#include "kernels/ffi/registry.h"
#include "pjrt/compile_options.h"
#include "pjrun/topology.h"
#include "platform/machine/instruction_set.h"
#include "platform/plugins/search.h"
#include "runtime/compile_settings.h"
#include "runtime/compile_tasks.h"
#include "runtime/compiler.h"
#include "runtime/folded_weights.h"
#include "runtime/runtime_state.h"
#include "stablehlo/shapes/solve.h"
#include "support/fail.h"
#include "support/host.h"
#include "support/text.h"

namespace pjrun {
namespace {

constexpr std::string_view cpu_targets =
    "the CPU targets are cpu, cpu:native, x86_64 and aarch64, and for plain C also cortex-m7 and "
    "riscv64";

/// The processor that a target names, or "native" for this very one. Nothing for a GPU's.
std::optional<std::string> processor_of(std::string_view target) {
  const std::string name = lowercase(target);
  std::string own = name.starts_with("cpu:") ? name.substr(4) : name;
  if (name == "cpu") return std::string(processor_name);
  if (is_listed("x86_64 x86-64 x86-64-v3 amd64", own)) return "x86_64";
  if (is_listed("aarch64 arm64", own)) return "aarch64";
  if (is_listed("cortex-m7 riscv64", own) || name == "cpu:native") return own;
  if (own != name) reject("{}", cpu_targets);
  return std::nullopt;
}

Topology gpu_topology(std::string_view target) {
  try {
    return Topology::parse(target);
  } catch (const Error& error) {
    if (target.contains(':') || target.contains('/')) throw;
    fail(error.code(), "{}; {}", error.what(), cpu_targets);
  }
}

void refuse_debugging(const LoadOptions& options) {
  if (options.check_nan || options.profile_lines)
    reject(
        "code that is compiled ahead of time cannot check for NaN or profile lines; load the model "
        "with those options");
}

Program fixed_for(const Program& program, const std::string& platform, const Dimensions& dimensions,
                  bool may_lift_constants = true) {
  if (!program.runs_on(platform))
    reject("it was exported for {}; export it with platforms=[\"{}\"]",
           list_of(program.info().platforms), platform);
  return program.specialize(platform, shapes_for(program.info().signature.inputs, dimensions),
                            may_lift_constants && program.lifts_constants_in_bundles());
}

CpuTarget cpu_target(const std::string& processor) {
  return processor == "native" ? CpuTarget::with_features(processor_name, native_features())
                               : CpuTarget::baseline(processor);
}

void compile_for_cpu(Runtime::State& runtime, const Program& program, const std::string& processor,
                     LoadOptions options, Bundle::Entry& entry) {
  const bool native = processor == "native";
  if (!cpu_target(processor).has_vectors()) reject("pjrun itself does not run there; use --emit c");
  if (!native && processor != processor_name) {
    if (options.engine == Engine::pjrt)
      reject("the plugin compiles only for this machine's processor");
    options.engine = Engine::direct;
  } else if (processor == "x86_64") {
    options.compile_flags.insert_or_assign("xla_cpu_max_isa", std::string("AVX2"));
  }
  const plugins::Selection device = runtime.select_device("cpu", {}, program, options.engine);
  // Handlers need exist only where it runs, and the plugin's process has stand-ins.
  CompileRequest request = {program,         device,        options,
                            runtime.options, runtime.cache, /*runs_here=*/false};
  request.target = native ? direct_target(request) : cpu_target(processor);
  const Code code = compile_code(request);
  if (code.bytes.view().empty())
    fail(ErrorCode::unimplemented,
         "the plugin cannot hand out its machine code under these options");
  entry.code = code.bytes;
  entry.about.engine = code.engine;
  entry.about.memory_needed = code.bytes_needed;
  if (code.engine == Engine::direct) {
    entry.features = {request.target->architecture};
    entry.features.append_range(request.target->features);
    return;
  }
  entry.plugin = plugins::fingerprint(device.provider->recipe().plugin);
  entry.features = native ? native_features() : baseline_features(code.bytes.view());
}

void compile_for_gpu(Runtime::State& runtime, const Program& program, const Topology& topology,
                     const LoadOptions& options, Bundle::Entry& entry) {
  const int count = program.info().device_count;
  if (count > topology.device_count())
    reject("it is sharded over {} devices, and the topology has {}", count,
           topology.device_count());
  if (!topology.target()) reject("the topology does not describe its GPU");
  if (needs_direct_engine(options)) reject("the direct engine runs only on the CPU");

  const std::filesystem::path plugin = runtime.registry.find_compiler(topology.platform());
  auto recipe = plugins::ClientRecipe::make(plugin, topology.platform(), runtime.options, "/");
  Attributes flags = options.compile_flags;
  if (topology.platform() == "cuda") {
    const plugins::Backend* backend = plugins::backend_of_file(plugin);
    const plugins::CudaSetup cuda = plugins::find_cuda_for(
        plugin, (backend != nullptr ? backend : plugins::backend_named("cuda"))->cuda_major,
        runtime.registry.surroundings());
    if (!cuda.ptxas)
      fail(ErrorCode::not_found,
           "there is no ptxas of the plugin's CUDA version; run 'pjrun install cuda', or set "
           "PJRUN_CUDA_PATH");
    flags.insert(cuda.compile_flags.begin(), cuda.compile_flags.end());
    recipe.environment.merge(cuda.environment());
  }
  const auto ids = std::views::iota(0, count) | std::ranges::to<std::vector>();
  const Worker worker = {runtime.options.worker, runtime.options.compile_timeout,
                         runtime.options.on_compile_progress};
  const Message reply =
      worker.run(deviceless_compile_task.name,
                 {recipe.encode(), program.module().view(),
                  pjrt::encode_compile_options(ids, flags), "", topology.to_proto()});
  entry.code = reply.at(0);
  entry.about.memory_needed = parse_number<std::int64_t>(reply.at(1).view());
  entry.about.memory_available = topology.target()->memory_bytes();
  entry.plugin = plugins::fingerprint(plugin);
  entry.features = {topology.target()->compute_capability()};
}

Bundle::Entry compile_for_target(Runtime::State& runtime, const Program& program,
                                 std::string_view target, const Dimensions& dimensions,
                                 const LoadOptions& options) {
  refuse_debugging(options);
  const std::optional<std::string> processor = processor_of(target);
  const std::optional<Topology> topology =
      processor ? std::nullopt : std::optional(gpu_topology(target));
  const std::string platform = processor ? "cpu" : topology->platform();
  const Program fixed = fixed_for(program, platform, dimensions);
  if (const auto missing = kernels::missing_handlers(fixed.info().custom_calls, platform);
      !processor && !missing.empty()) {
    runtime.options.on_warning(std::format(
        "pjrun has no handler on {} for {}, so the bundle runs only where you register one",
        platform, list_of(missing, 50)));
  }
  Bundle::Entry entry = {
      .about = {.target = std::string(target), .platform = platform, .dimensions = dimensions},
      .vjp_order = options.vjp_order,
      .input_shapes = input_shapes_of(fixed)};
  processor ? compile_for_cpu(runtime, fixed, *processor, options, entry)
            : compile_for_gpu(runtime, fixed, *topology, options, entry);
  return entry;
}

/// One piece of code to compile.
struct Piece {
  std::string target;
  Dimensions dimensions;
  Engine engine;
  int vjp_order;
  bool operator==(const Piece&) const = default;
};

/// Each target with each set of shapes. Whatever the caller leaves open stays as it is in the
/// bundle that is being compiled again, if there is one.
std::vector<Piece> pieces_for(const Bundle* old, const std::vector<std::string>& targets,
                              const LoadOptions& options) {
  const Bundle::Entry fresh = {.about = {.target = "cpu", .engine = Engine::automatic}};
  std::vector<Piece> pieces;
  for (const Bundle::Entry& entry :
       old != nullptr && !old->entries.empty() ? std::span(old->entries) : std::span(&fresh, 1)) {
    const BundledCode& was = entry.about;
    const bool keeps_engine = options.engine == Engine::automatic && targets.empty();
    for (const std::string& target : targets.empty() ? std::vector{was.target} : targets) {
      for (const Dimensions& dimensions :
           options.shapes.empty() ? std::vector{was.dimensions} : options.shapes) {
        Piece piece = {target, dimensions, keeps_engine ? was.engine : options.engine,
                       options.vjp_order == 0 ? entry.vjp_order : options.vjp_order};
        if (!std::ranges::contains(pieces, piece)) pieces.push_back(std::move(piece));
      }
    }
  }
  return pieces;
}

}  // namespace

std::vector<BundledCode> Runtime::compile(const std::filesystem::path& model,
                                          const std::vector<std::string>& targets,
                                          const std::filesystem::path& output,
                                          const LoadOptions& options) const {
  const Model loaded = while_doing("cannot load " + model.native(),
                                   [&] { return Model::read(model, options.vjp_order); });
  Bundle bundle = {loaded.source};
  std::vector<BundledCode> report;
  for (const Piece& piece : pieces_for(loaded.bundle.get(), targets, options)) {
    LoadOptions chosen = options;
    chosen.engine = piece.engine;
    chosen.vjp_order = piece.vjp_order;
    bundle.entries.push_back(while_doing(
        std::format("cannot compile {} for {}", model.native(), printable(piece.target)), [&] {
          const Program program = piece.vjp_order == options.vjp_order
                                      ? loaded.program
                                      : Program(loaded.source, piece.vjp_order);
          return compile_for_target(*state_, program, piece.target, piece.dimensions, chosen);
        }));
    report.push_back(bundle.entries.back().about);
  }
  while_doing("cannot write " + output.native(),
              [&] { replace_file(output, [&](const File& file) { bundle.write(file); }); });
  return report;
}

void Runtime::compile_to_c(const std::filesystem::path& model, std::string_view target,
                           const std::filesystem::path& stem, LoadOptions options) const {
  compile_to_c(model, {}, target, stem, std::move(options));
}

void Runtime::compile_to_c(const std::filesystem::path& model, std::vector<NamedArray> weights,
                           std::string_view target, const std::filesystem::path& stem,
                           LoadOptions options) const {
  const direct::CSource source =
      while_doing(std::format("cannot compile {} to C", model.native()), [&] {
        refuse_debugging(options);
        if (options.cancellable) reject("plain C cannot be cancelled");
        const std::optional<std::string> architecture = processor_of(target);
        if (!architecture) reject("C is not for '{}'; {}", printable(target), cpu_targets);
        if (options.shapes.size() > 1 || options.engine == Engine::pjrt)
          reject("C holds direct code for one CPU and one set of shapes");
        Program fixed = fixed_for(Model::read(model, options.vjp_order).program, "cpu",
                                  options.shapes.empty() ? Dimensions() : options.shapes[0],
                                  /*may_lift_constants=*/false);
        const bool has_weights = !weights.empty();
        FoldedWeights folded(weights_by_input(fixed.info().signature.inputs,
                                              as_stored(std::move(weights)),
                                              state_->options.on_warning));
        const std::string identifier = c_identifier(stem.filename().native());
        const std::string name = identifier.empty() || std::isalpha(identifier[0]) == 0
                                     ? "model_" + identifier
                                     : identifier;
        CpuTarget processor = cpu_target(*architecture);
        processor.is_self_contained = true;
        processor.entry_name = name + "_code";
        options.engine = Engine::direct;
        const plugins::Selection device;
        // It refers to `fixed`, which is folded in place.
        const CompileRequest request = {
            fixed, device, options, state_->options, state_->cache, /*runs_here=*/false, processor};
        if (has_weights) {
          if (!FoldedWeights::can_fold(fixed))
            reject("weights fold only into a program for one device");
          fixed = folded.fold(request, /*has_other_shapes=*/false);
        }
        const Code code = compile_code(request);
        return direct::to_c(read_plan(code.bytes.view()), processor, fixed,
                            free_inputs_of(folded.weights()), name, options.c_structs);
      });
  // Both are written before either is put in place.
  while_doing(std::format("cannot write {}.h and .o", stem.native()), [&] {
    replace_file(stem.native() + ".h", [&](const File& header) {
      header.write(source.header);
      replace_file(stem.native() + ".o", [&](const File& object) { object.write(source.object); });
    });
  });
}

}  // namespace pjrun
