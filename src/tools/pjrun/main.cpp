#include <CLI/CLI.hpp>
#include <cstdio>
#include <map>
#include <print>

#include "pjrun/topology.h"
#include "platform/plugins/backends.h"
#include "support/fail.h"
#include "support/text.h"
#include "tools/pjrun/commands.h"
#include "tools/pjrun/completion.h"
#include "tools/pjrun/output.h"

namespace pjrun::cli {
namespace {

constexpr int failure_status = 1;
constexpr int usage_status = 2;

constexpr const char* input_help =
    "An INPUT is x.npy, an .npz or .safetensors file, or a literal such as f32[2,2]=1,2,3,4.\n"
    "NAME=INPUT picks the argument by its pytree path. The rest fill the arguments in order.";

/// XLA refuses a boolean or a number that is sent as text.
Attribute parse_flag_value(std::string_view text) {
  if (const std::string lower = lowercase(text); lower == "true" || lower == "false")
    return lower == "true";
  if (const auto integer = parse_number<std::int64_t>(text)) return *integer;
  if (const auto real = parse_number<double>(text)) return *real;
  return std::string(text);
}

class Parser {
 public:
  explicit Parser(std::string_view first_word) {
    app_.set_version_flag("--version", std::string("pjrun ") + version());
    app_.require_subcommand(0, 1);
    app_.footer("Example:\n  pjrun run step.jaxexport x.npy u=f32[4]=1,2,3,4 -o out.npz");
    // Setting up every command would take a good part of a short run's time.
    if (first_word == "run") {
      add_run();
    } else if (first_word == "inspect") {
      add_inspect();
    } else {
      add_all_commands();
    }
  }

  int execute(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
      if (app_.get_subcommands().empty()) throw CLI::RequiredError("A command");
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : usage_status;
    }
    actions_.at(app_.get_subcommands().front())(line_);
    if (std::fflush(stdout) != 0) fail_with_errno(errno, "write to", "standard output");
    return 0;
  }

 private:
  using Action = std::function<void(const CommandLine&)>;

  void add_all_commands() {
    add_run();
    add_bench();
    add_profile();
    add_tune();
    add_inspect();
    add_compile();
    add_convert();
    add_hardware_commands();
    add_cache();
    add_completion();
  }

  CLI::App& add_command(const char* name, const char* summary, Action action,
                        std::string_view example, const std::string& notes = "") {
    CLI::App* command = app_.add_subcommand(name, summary);
    actions_[command] = std::move(action);
    command->footer(std::format("{}{}Example:\n  pjrun {} {}", notes, notes.empty() ? "" : "\n\n",
                                name, example));
    command->add_flag("--json", line_.json, "Print JSON");
    return *command;
  }

  template <class Enum>
  static void add_choice(CLI::App& command, const char* name,
                         const std::map<std::string, Enum>& choices,
                         const std::function<void(Enum)>& take, const char* help) {
    command
        .add_option_function<std::string>(
            name, [choices, take](const std::string& text) { take(choices.at(lowercase(text))); },
            help)
        ->check(CLI::IsMember(choices, CLI::ignore_case));
  }

  void add_plugin_options(CLI::App& command) {
    RuntimeOptions& runtime = line_.runtime;
    command.add_option("--plugin", runtime.plugins, "A PJRT plugin to use in place of the search")
        ->type_name("PATH")
        ->allow_extra_args(false);
    command.add_option("--device", runtime.device,
                       "Such as cuda:1. The platforms are " + plugins::platform_names());
    command.add_option("--cpu-devices", runtime.cpu.device_count, "How many CPU devices to make");
    command
        .add_option("--threads", runtime.cpu.thread_count,
                    "How many threads a large program may use")
        ->type_name("INT");
    command
        .add_option("--memory-fraction", runtime.gpu.memory_fraction,
                    "The most of a GPU's memory to use")
        ->type_name("FLOAT");
    command
        .add_option_function<std::vector<int>>(
            "--visible-devices",
            [&](const std::vector<int>& list) { runtime.gpu.visible_devices = list; },
            "The GPUs to open, such as 0,2")
        ->delimiter(',')
        ->allow_extra_args(false);
    command.add_flag("--join", runtime.cluster.join,
                     "Under mpirun or srun, make one cluster of all ranks");
    command
        .add_option_function<double>(
            "--join-timeout",
            [&](double seconds) {
              runtime.cluster.timeout = std::chrono::duration<double>(seconds);
            },
            "How many seconds to wait for the other ranks")
        ->check(CLI::Range(0.0, 86400.0));
    command.add_flag("--bind", runtime.cluster.bind_near_device, "Run on the GPU's NUMA node");
    add_choice<GpuAllocator>(
        command, "--allocator",
        {{"bfc", GpuAllocator::bfc},
         {"platform", GpuAllocator::platform},
         {"cuda_async", GpuAllocator::cuda_async}},
        [&](GpuAllocator allocator) { runtime.gpu.allocator = allocator; }, "The GPU's allocator");
  }

  void take_flags(const std::vector<std::string>& settings) {
    for (const std::string& setting : settings) {
      const std::size_t equals = setting.find('=');
      if (equals == std::string::npos) throw CLI::ValidationError("--flag", "write NAME=VALUE");
      line_.load.compile_flags[setting.substr(0, equals)] =
          parse_flag_value(setting.substr(equals + 1));
    }
  }

  void take_dimensions(const std::vector<std::string>& lists) {
    for (const std::string& list : lists) {
      Dimensions& values = line_.load.shapes.emplace_back();
      for (const std::string_view setting : split(list, ",")) {
        const std::vector<std::string_view> parts = split(setting, "= ");
        const auto value = parts.size() == 2 ? parse_number<std::int64_t>(parts[1]) : std::nullopt;
        if (!value) throw CLI::ValidationError("--shape", "write NAME=SIZE, such as b=8,n=3");
        values.emplace(parts[0], *value);
      }
    }
  }

  void add_model_options(CLI::App& command) {
    command
        .add_option("MODEL", line_.model,
                    "A jax.export file, StableHLO as text or bytecode, or a bundle")
        ->required();
    add_choice<Engine>(
        command, "--engine",
        {{"auto", Engine::automatic}, {"direct", Engine::direct}, {"pjrt", Engine::pjrt}},
        [&](Engine engine) { line_.load.engine = engine; },
        "direct refuses where auto would fall back");
    add_plugin_options(command);
    command
        .add_option_function<std::vector<std::string>>(
            "--flag", [&](const auto& settings) { take_flags(settings); }, "An XLA flag")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false);
    command
        .add_option_function<std::vector<std::string>>(
            "--shape", [&](const auto& settings) { take_dimensions(settings); },
            "Values of dimension variables, where no input tells them")
        ->type_name("b=8,n=3")
        ->allow_extra_args(false);
    command.add_option("--ffi", line_.handlers, "A custom call's handler in a shared library")
        ->type_name("NAME=LIBRARY:SYMBOL")
        ->allow_extra_args(false);
    command.add_flag("--vjp", line_.load.vjp_order, "Use the VJP that was exported with the model");
    command.add_flag(
        "--real-time", line_.load.real_time,
        "Use one thread, and refuse a program that could allocate, lock or loop without a bound");
    command.add_flag("--onednn", line_.load.onednn, "Let the PJRT engine use oneDNN");
    command.add_flag_callback(
        "--no-cache", [&] { line_.runtime.cache.enabled = false; },
        "Neither read nor write the cache");
  }

  void add_weights_option(CLI::App& command) {
    command.add_option("--weights", line_.weights, "Arguments to bind once, as an INPUT")
        ->type_name("FILE")
        ->allow_extra_args(false);
  }

  void add_fold_option(CLI::App& command) {
    command.add_flag("--fold", line_.fold, "Build the weights into the code")->needs("--weights");
  }

  void add_input_options(CLI::App& command) {
    command.add_option("INPUT", line_.inputs, "The arguments");
    add_weights_option(command);
    command.add_option("--profile", line_.profile, "Record the plugin's profile, for XProf")
        ->type_name("FILE.xplane.pb");
    command.add_flag("--cast", line_.cast, "Convert inputs to the arguments' element types");
  }

  CLI::Option* add_feedback_option(CLI::App& command) {
    return command
        .add_option("--feed-back", line_.feedback,
                    "Make a result, or a subtree of them, the next run's argument")
        ->type_name("RESULT=ARGUMENT")
        ->delimiter(',')
        ->allow_extra_args(false);
  }

  void add_output_option(CLI::App& command) {
    command
        .add_option("-o,--output", line_.output,
                    "Write the results to an .npy, .npz or .safetensors file")
        ->type_name("FILE");
    command.add_flag("--named", line_.named, "Write each under its name, in place of arr_N")
        ->needs("--output");
  }

  void add_run() {
    CLI::App& command = add_command(
        "run", "Run a model", run,
        "policy.jaxexport obs.npy --weights params.safetensors -o action.npy", input_help);
    add_model_options(command);
    add_input_options(command);
    add_fold_option(command);
    command.add_option("--steps", line_.steps, "How many runs to make. The results are the last's")
        ->check(CLI::Range(std::size_t{1}, std::size_t{1} << 60))
        ->needs(add_feedback_option(command));
    add_output_option(command);
    command.add_flag("--check-nan", line_.load.check_nan,
                     "Stop at the first op that makes a NaN, and name its source line");
    CLI::Option* expect =
        command.add_option("--expect", line_.expect, "Fail unless the results match this file's")
            ->type_name("FILE");
    command
        .add_option("--tolerance", line_.tolerance,
                    "The error allowed, as a share of a result's largest magnitude")
        ->type_name("FLOAT")
        ->check(CLI::NonNegativeNumber)
        ->needs(expect);
  }

  void add_bench() {
    CLI::App& command =
        add_command("bench", "Time a model's calls", bench, "step.jaxexport --json",
                    input_help + std::string("\nArguments with no INPUT get seeded values."));
    add_model_options(command);
    add_input_options(command);
    add_fold_option(command);
    add_feedback_option(command);
    add_output_option(command);
    command.add_flag("--resident", line_.resident,
                     "Leave the arguments and results on the device between runs");
    CLI::Option* seconds = command.add_option("--seconds", line_.seconds, "How long to run")
                               ->check(CLI::Range(0.0, 86400.0));
    command.add_option("--calls", line_.calls, "How many calls to time")
        ->type_name("INT")
        ->check(CLI::Range(1, 100'000'000))
        ->excludes(seconds);
  }

  void add_profile() {
    const auto with_marks = [](CommandLine line) {
      line.load.profile_lines = true;
      profile(line);
    };
    CLI::App& command =
        add_command("profile", "Show the time of each source line and function", with_marks,
                    "step.jaxexport x.npy u.npy --trace step.json",
                    input_help + std::string("\nArguments with no INPUT get seeded values."));
    add_model_options(command);
    add_input_options(command);
    command.remove_option(command.get_option("--profile"));
    add_fold_option(command);
    add_feedback_option(command);
    command.add_option("--seconds", line_.seconds, "How long to run")
        ->check(CLI::Range(0.0, 86400.0));
    command.add_option("-o,--trace", line_.output, "Write a trace that Perfetto opens")
        ->type_name("FILE.json");
  }

  void add_tune() {
    CLI::App& command =
        add_command("tune", "Time the engines and options, and remember the fastest", tune,
                    "step.jaxexport x.npy u.npy", input_help);
    add_model_options(command);
    add_input_options(command);
    command.add_option("--seconds", line_.seconds, "How long to spend timing")
        ->check(CLI::Range(0.0, 86400.0));
  }

  void add_inspect() {
    CLI::App& command = add_command("inspect", "Show a model's signature, and how it would run",
                                    inspect, "step.jaxexport --engine direct");
    add_model_options(command);
    command.add_flag("--no-compile", line_.no_compile, "Show only what the file says");
    command
        .add_option("--dump", line_.load.dump_directory,
                    "Write the program here after each of the compiler's steps")
        ->type_name("DIR");
  }

  void add_compile() {
    CLI::App& command = add_command(
        "compile", "Compile a model ahead of time", compile,
        "model.jaxexport --target cpu --target h100 --shape b=1 --shape b=8 -o model.pjrun",
        "Repeat --target and --shape for more code in one bundle. A MODEL that is a bundle keeps "
        "its own, unless others are given.");
    add_model_options(command);
    add_weights_option(command);
    command
        .add_option("--target", line_.targets,
                    "cpu (the default), cpu:native, x86_64, aarch64, a GPU topology such as "
                    "h100:1x1x8, or with --emit c also cortex-m7 or riscv64")
        ->allow_extra_args(false);
    command
        .add_option("--emit", line_.emit,
                    "c writes an object file and a header, named after the output")
        ->check(CLI::IsMember({"bundle", "c"}));
    command.add_flag("--structs", line_.load.c_structs,
                     "With --emit c, pass nested structs in place of a parameter for each array");
    command.add_flag("--cancellable", line_.load.cancellable,
                     "Let another thread cancel its loops");
    command.add_option("-o,--output", line_.output, "The file to write")
        ->type_name("FILE")
        ->required();
  }

  void add_convert() {
    CLI::App& command =
        add_command("convert", "Write arrays to one file, aligned so that it can be mapped",
                    convert, "params.npz -o params.safetensors");
    command.add_option("INPUT", line_.inputs, "Files or literals, each with or without NAME=")
        ->required();
    command.add_option("-o,--output", line_.output, "An .npy, .npz or .safetensors file")
        ->type_name("FILE")
        ->required();
  }

  void add_hardware_commands() {
    CLI::App& cluster =
        add_command("topology", "Describe a GPU cluster that need not be present", topology,
                    "h100:2x4x8 --json",
                    "TARGET is " + list_of(Target::names()) +
                        ", a description file, a saved topology, or live\nfor this machine's GPU.");
    cluster.add_option("TOPOLOGY", line_.topology, "TARGET:PARTITIONSxHOSTSxDEVICES")->required();
    cluster.add_option("-o,--output", line_.output, "Save it as XLA's proto")->type_name("FILE");
    add_plugin_options(cluster);

    add_plugin_options(
        add_command("devices", "List the usable devices and their plugins", devices, "--json"));
    add_plugin_options(add_command("doctor", "Explain which plugins were found and used, and why",
                                   doctor, "--plugin ./my_plugin.so"));

    CLI::App& map = add_command("machine", "Map the NUMA nodes, accelerators and peer links",
                                machine, "--from server.xml --svg server.svg");
    map.add_option("--from", line_.machine_xml, "Read another machine from hwloc's XML")
        ->type_name("XML");
    map.add_option("--svg", line_.svg, "Draw it")->type_name("FILE");

    CLI::App& add =
        add_command("install", "Add a plugin to the user's data folder", install, "cuda");
    add.add_option("BACKEND", line_.backend,
                   "One of " + plugins::platform_names() + ", or cuda12; or a wheel")
        ->required();
    add.add_option("--wheel", line_.wheel, "Unpack this wheel, with no Python or network")
        ->type_name("FILE");
  }

  void add_cache() {
    CLI::App& command =
        add_command("cache", "List or clear the compiled code on disk", cache, "clear");
    command.add_option("ACTION", line_.cache_action, "By default, list")
        ->check(CLI::IsMember({"list", "clear"}));
  }

  void add_completion() {
    const auto print = [this](const CommandLine& /*line*/) {
      std::print("{}", completion_script(app_, shell_));
    };
    CLI::App& command =
        add_command("completion", "Print a script that completes commands and options", print,
                    "bash > ~/.local/share/bash-completion/completions/pjrun");
    command.remove_option(command.get_option("--json"));
    command.add_option("SHELL", shell_)->required()->check(CLI::IsMember({"bash", "zsh", "fish"}));
  }

  CLI::App app_{"Runs jax.export files and StableHLO, with no Python.", "pjrun"};
  CommandLine line_;
  std::map<const CLI::App*, Action> actions_;
  std::string shell_;
};

}  // namespace
}  // namespace pjrun::cli

int main(int argc, char** argv) {
  try {
    return pjrun::cli::Parser(argc > 1 ? argv[1] : "").execute(argc, argv);
  } catch (const std::exception&) {
    std::fflush(stdout);
    std::fprintf(stderr, "%s %s\n",
                 pjrun::cli::coloured(stderr, pjrun::cli::Colour::red, "pjrun:").c_str(),
                 pjrun::current_error().what());
    return pjrun::cli::failure_status;
  }
}
