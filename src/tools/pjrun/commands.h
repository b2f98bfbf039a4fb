#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "pjrun/options.h"

// Each command is a function of the parsed command line. A failure is a pjrun::Error.

namespace pjrun::cli {

struct CommandLine {
  bool json = false;
  RuntimeOptions runtime;
  LoadOptions load;

  std::string model;
  std::vector<std::string> inputs;
  std::vector<std::string> weights;
  bool fold = false;
  bool cast = false;
  std::vector<std::string> handlers;

  std::vector<std::string> feedback;
  std::size_t steps = 1;
  bool resident = false;

  std::optional<std::string> output;
  bool named = false;
  std::optional<std::string> expect;
  std::optional<double> tolerance;

  double seconds = 1;
  std::optional<std::size_t> calls;

  std::optional<std::string> profile;
  std::vector<std::string> targets;
  std::string emit = "bundle";
  std::string topology;
  bool no_compile = false;
  std::string cache_action = "list";
  std::optional<std::string> machine_xml;
  std::optional<std::string> svg;
  std::string backend;
  std::optional<std::string> wheel;
};

void run(const CommandLine& line);
void bench(const CommandLine& line);
void profile(const CommandLine& line);
void tune(const CommandLine& line);
void inspect(const CommandLine& line);
void compile(const CommandLine& line);
void convert(const CommandLine& line);
void topology(const CommandLine& line);
void cache(const CommandLine& line);
void devices(const CommandLine& line);
void doctor(const CommandLine& line);
void install(const CommandLine& line);
void machine(const CommandLine& line);

}  // namespace pjrun::cli
