#include "targets.h"

#include <unistd.h>

#include "array/literal.h"
#include "array/npy.h"
#include "array/stored_array.h"
#include "engines/direct/code_image.h"
#include "engines/direct/direct_engine.h"
#include "pjrun/pjrun.h"
#include "runtime/model.h"
#include "stablehlo/bytecode/module.h"
#include "stablehlo/shapes/solve.h"
#include "support/fail.h"
#include "support/hash.h"
#include "support/memory.h"
#include "support/message.h"
#include "support/paths.h"

namespace pjrun::fuzz {
namespace {

namespace fs = std::filesystem;
using Seeds = std::vector<std::string>;

std::string contents_of(const fs::path& path) { return std::string(File::open(path).map().view()); }
fs::path fixture(std::string_view name) { return fs::path(FIXTURES) / name; }

Seeds fixtures_ending_in(std::string_view suffix) {
  Seeds seeds;
  for (const fs::path& path : children_of(FIXTURES, "")) {
    if (path.native().ends_with(suffix)) seeds.push_back(contents_of(path));
  }
  return seeds;
}

Seeds modules() {
  Seeds seeds = fixtures_ending_in(".jaxexport");
  for (std::string& seed : seeds) seed = Program(SharedBytes(seed)).module().view();
  return seeds;
}

/// All that a load does with a program in the host's process.
void load_program(const std::string& bytes) {
  const Program program{SharedBytes(bytes)};
  Dimensions values;
  for (const std::string& variable : program.info().variables) values[variable] = 2;
  std::vector<Shape> shapes = input_shapes_of(program);
  if (!values.empty()) shapes = shapes_for(program.info().signature.inputs, values);
  program.specialize("cpu", shapes).lower(Version{1, 13, 3}, {.output_parameters = true});
}

/// What is written must read back, and be written the same again.
void rewrite_bytecode(const std::string& bytes) {
  const SharedBytes written(bytecode::write_module(bytecode::read_module(SharedBytes(bytes))));
  [&]() noexcept {
    if (bytecode::write_module(bytecode::read_module(written)) != written.view()) std::abort();
  }();
  load_program(bytes);
}

std::string compiled(std::string_view name) {
  const fs::path path = fs::temp_directory_path() / std::format("pjrun-seed-{}", getpid());
  Runtime({.cache = {.enabled = false}})
      .compile(fixture(name) += ".jaxexport", {"cpu"}, path, {.engine = Engine::direct});
  std::string bundle = contents_of(path);
  fs::remove(path);
  return bundle;
}

std::string code_of(std::string_view name) {
  return std::string(Bundle::read(SharedBytes(compiled(name))).entries.at(0).code.view());
}

const engine::Interface& interface_of_add() {
  static const engine::Interface interface(Model::read(fixture("add.jaxexport")).program);
  return interface;
}

void read_every_array(const std::string& bytes) {
  for (const StoredArray& array : list_arrays_in(SharedBytes(bytes))) array.read();
}

/// With its checksum made right, so that changes get past it.
void read_bundle(const std::string& bytes) {
  constexpr std::size_t header_size = 16;
  const Message message = read_message(SharedBytes(bytes.substr(header_size)));
  MessageView parts = view_of(message);
  parts.pop_back();
  const std::string checksum = digest(parts);
  parts.push_back(checksum);
  const File file = File::in_memory();
  file.write(bytes.substr(0, header_size));
  write_message(file, parts);
  Model(file.map(), 0).info();
}

void read_topology(const std::string& bytes) {
  const Topology topology = bytes.starts_with('\b') ? Topology::from_proto(bytes)
                                                    : Topology(Target::from_text(bytes), 1, 2, 2);
  topology.device(0);
  [&]() noexcept {
    if (Topology::from_proto(topology.to_proto()) != topology) std::abort();
  }();
}

Seeds topologies() {
  Seeds seeds = {
      R"(gpu_device_info { threads_per_block_limit: 1024 threads_per_warp: 32 core_count: 2 block_dim_limit_x: 0x7fff
                      cuda_compute_capability: { major: 9 } } # a comment
                    platform_name: "CUDA" device_description_str: 'A \"GPU\"')"};
  for (const std::string& name : Target::names())
    seeds.push_back(Topology::parse(name + ":2x2x4").to_proto());
  return seeds;
}

Seeds npy_files() {
  Seeds seeds = {contents_of(fixture("pickled.npy")), contents_of(fixture("spellings.npz"))};
  for (const NamedArray& named : read_arrays(fixture("spellings.npz"))) {
    seeds.push_back(npy_header(named.array.type()).append(as_text(named.array.bytes())));
  }
  return seeds;
}

}  // namespace

std::span<const Parser> targets() {
  using Bytes = const std::string&;
  static const std::vector<Parser> all = {
      {"bytecode", rewrite_bytecode, modules},
      {"export", load_program, [] { return fixtures_ending_in(".jaxexport"); }},
      {"text", load_program, [] { return fixtures_ending_in(".mlir"); }},
      {"plan", [](Bytes bytes) { direct::load_plan(read_plan(bytes), interface_of_add(), 1); },
       [] { return Seeds{code_of("add"), code_of("spectrum")}; }},
      {"elf", [](Bytes bytes) { direct::CodeImage(std::array{std::string_view(bytes)}); },
       [] { return Seeds{std::string(read_plan(code_of("integrate")).objects.at(0))}; }},
      {"bundle", read_bundle, [] { return Seeds{compiled("add")}; }},
      {"topology", read_topology, topologies},
      {"npy", read_every_array, npy_files},
      {"safetensors", read_every_array, [] { return fixtures_ending_in(".safetensors"); }},
      {"literal", [](Bytes bytes) { format_values(parse_literal(bytes), 100); },
       [] {
         return Seeds{"f32[2,2]=1,2.5,-inf,nan",
                      "i8[3]=[1, -2, 3]",
                      "bool=true",
                      "c64[1]=1+2j",
                      "bf16[0]=",
                      "u64[2]=7"};
       }},
  };
  return all;
}

}  // namespace pjrun::fuzz
