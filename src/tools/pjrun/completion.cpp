#include "tools/pjrun/completion.h"

#include <format>

#include "support/text.h"

namespace pjrun::cli {
namespace {

constexpr std::string_view bash_frame = R"(_pjrun() {{
  local now=${{COMP_WORDS[COMP_CWORD]}} words=
  case $COMP_CWORD:${{COMP_WORDS[1]}}:${{COMP_WORDS[COMP_CWORD-1]}}:$now in
{}  esac
  COMPREPLY=($(compgen -W "$words" -- "$now"))
}}
complete -o default -F _pjrun pjrun
)";

/// CLI11 describes an option with fixed values as TEXT:{a,b}.
std::string choices_of(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const std::size_t start = type.find('{');
  return start == std::string::npos
             ? ""
             : std::format("{}", join(split(std::string_view(type).substr(start), "{},"), " "));
}

std::string for_bash(const std::vector<const CLI::App*>& commands) {
  std::string names = "--help --version";
  std::string cases;
  for (const CLI::App* command : commands) {
    const std::string& name = command->get_name();
    names += " " + name;
    std::string flags;
    for (const CLI::Option* option : command->get_options()) {
      if (option->nonpositional()) flags += option->get_name() + " ";
      if (const std::string choices = choices_of(*option); !choices.empty()) {
        cases += std::format("    *:{}:{}:*) words='{}' ;;\n", name,
                             option->nonpositional() ? option->get_name() : name, choices);
      }
    }
    cases += std::format("    *:{}:*:-*) words='{}' ;;\n", name, flags);
  }
  return std::format(bash_frame, std::format("    1:*) words='{}' ;;\n{}", names, cases));
}

std::string for_fish(const std::vector<const CLI::App*>& commands) {
  std::string script;
  for (const CLI::App* command : commands) {
    script += std::format("complete -c pjrun -f -n __fish_use_subcommand -a {} -d \"{}\"\n",
                          command->get_name(), command->get_description());
    for (const CLI::Option* option : command->get_options()) {
      const std::string choices = choices_of(*option);
      if (!option->nonpositional() && choices.empty()) continue;
      script += std::format("complete -c pjrun -n '__fish_seen_subcommand_from {}'{}{}\n",
                            command->get_name(),
                            option->nonpositional() ? " -l " + option->get_lnames().at(0) : "",
                            choices.empty() ? "" : " -xa '" + choices + "'");
    }
  }
  return script;
}

}  // namespace

std::string completion_script(const CLI::App& app, std::string_view shell) {
  const std::vector<const CLI::App*> commands = app.get_subcommands({});
  if (shell == "fish") return for_fish(commands);
  return (shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "") +
         for_bash(commands);
}

}  // namespace pjrun::cli
