#include "engines/with_constants.h"

#include "support/text.h"

namespace pjrun::engine {
namespace {

class WithConstants final : public Executable {
 public:
  WithConstants(std::unique_ptr<const Executable> code, const Program& program)
      : code_(std::move(code)) {
    for (const LiftedConstant& constant : program.lifted_constants()) {
      constants_.push_back(moved_to(
          to_value(constant), code_->placement(program.used_inputs().size() + constants_.size())));
    }
  }

  ExecutableInfo describe() const override {
    ExecutableInfo info = code_->describe();
    for (const SharedValue& constant : constants_)
      info.constant_bytes = info.constant_bytes.value_or(0) + constant->type.byte_size();
    return info;
  }

  Placement placement(std::size_t argument) const override { return code_->placement(argument); }

  std::unique_ptr<Instance> instantiate(CallMemory memory) const override {
    std::size_t argument = memory.arguments.size();
    memory.arguments.resize(argument + constants_.size());
    std::unique_ptr<Instance> instance = code_->instantiate(std::move(memory));
    for (const SharedValue& constant : constants_) instance->use_weight(argument++, *constant);
    return instance;
  }

  std::vector<SharedValue> launch(std::span<const SharedValue> arguments) const override {
    std::vector<SharedValue> all(arguments.begin(), arguments.end());
    all.insert(all.end(), constants_.begin(), constants_.end());
    return code_->launch(all);
  }

 private:
  std::unique_ptr<const Executable> code_;
  std::vector<SharedValue> constants_;
};

}  // namespace

SharedValue to_value(const LiftedConstant& constant) {
  if (!constant.stands_alone) return Value::on_host({constant.type, constant.view()});
  return std::make_shared<const Value>(
      Value{constant.type,
            {std::make_shared<SharedBytes>(constant.bytes), constant.view().bytes().data()}});
}

LiftedConstant to_constant(const SharedValue& value) {
  const SharedValue on_host = moved_to(value, {});
  return {on_host->type,
          {on_host, as_text({on_host->host.get(), on_host->type.byte_size()})},
          /*stands_alone=*/true};
}

std::unique_ptr<const Executable> with_constants(std::unique_ptr<const Executable> code,
                                                 const Program& program) {
  if (program.lifted_constants().empty()) return code;
  return std::make_unique<WithConstants>(std::move(code), program);
}

}  // namespace pjrun::engine
