#include <algorithm>
#include <ranges>

#include "engines/runner.h"

namespace pjrun::engine {
namespace {

class PjrtRunner final : public Runner {
 public:
  PjrtRunner(const LaidOutCode& code, const BlockMemory& memory)
      : code_(*code.code),
        layout_(code.layout),
        memory_(memory),
        parameters_(layout_.parameters.size()) {
    std::vector<int> takers(layout_.outputs.size());
    for (const CallLayout::Parameter& parameter : layout_.parameters) {
      if (parameter.source == Source::result) ++takers[parameter.output];
    }
    for (const CallLayout::Parameter& parameter : layout_.parameters)
      donated_.push_back(parameter.source == Source::result && takers[parameter.output] == 1);
  }

  void submit(const std::vector<bool>& uploads) override {
    for (const auto& [i, parameter] : std::views::enumerate(layout_.parameters)) {
      if (uploads[i]) {
        parameters_[i] =
            Value::upload(parameter.type, memory_.parameters[i], code_.placement(i), &transfers_);
      } else if (parameter.source == Source::weight) {
        parameters_[i] = memory_.weights[i];
      } else if (parameter.source == Source::result) {
        parameters_[i] = moved_to(last_run_.outputs[parameter.output], code_.placement(i));
      }
    }
    // Letting go of the last outputs first leaves their memory to the new ones.
    last_run_ = {};
    last_run_ = code_.start(parameters_, donated_);
    for (const auto& [i, output] : std::views::enumerate(layout_.outputs)) {
      if (output.is_read) last_run_.outputs[i]->download(memory_.outputs[i], &transfers_);
    }
  }

  void wait() override {
    std::ranges::for_each(last_run_.done, &pjrt::Event::await);
    transfers_.finish();
    for (const auto& [i, parameter] : std::views::enumerate(layout_.parameters)) {
      if (parameter.source != Source::host_when_changed) parameters_[i] = nullptr;
    }
  }

  void download(std::size_t output) override {
    last_run_.outputs[output]->download(memory_.outputs[output]);
  }

 private:
  const DeviceCode& code_;
  const CallLayout& layout_;
  const BlockMemory& memory_;
  std::vector<bool> donated_;
  std::vector<SharedValue> parameters_;
  DeviceCode::Started last_run_;
  pjrt::Transfers transfers_;
};

}  // namespace

std::unique_ptr<Runner> make_pjrt_runner(const LaidOutCode& code, const BlockMemory& memory) {
  return std::make_unique<PjrtRunner>(code, memory);
}

}  // namespace pjrun::engine
