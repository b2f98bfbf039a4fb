#include "engines/pjrt_host/pjrt_engine.h"

#include <algorithm>
#include <chrono>

#include "support/fail.h"
#include "support/float_mode.h"

namespace pjrun::engine {
namespace {

using pjrt::Buffer;

/// Waits for runs. Sleeping costs about 10 us and polling takes a core from the plugin's
/// threads, so it polls only while runs stay short.
class Waiter {
 public:
  void wait(const pjrt::Event& done) {
    if (done.is_ready()) return done.await();
    const auto start = Clock::now();
    while (last_was_short_ && !done.is_ready() && Clock::now() - start < short_run) {
    }
    done.await();
    last_was_short_ = Clock::now() - start < short_run;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::microseconds short_run{60};

  bool last_was_short_ = true;
};

class PjrtExecutable final : public HostExecutable {
 public:
  PjrtExecutable(pjrt::Executable code, int device, Interface interface)
      : HostExecutable(std::move(interface)), code_(std::move(code)), device_(device) {
    code_.require_output_count(this->interface().results.size());
  }

  ExecutableInfo describe() const override { return code_.describe(); }

  std::unique_ptr<Instance> instantiate(CallMemory memory) const override;

  const pjrt::Executable& code() const noexcept { return code_; }

  Buffer upload(const ArrayType& type, const std::byte* data) const {
    return Buffer::upload(code_.client(), device_, type, data);
  }
  std::optional<Buffer> alias(const ArrayType& type, std::byte* data) const {
    return Buffer::alias(code_.client(), device_, type, data);
  }

 private:
  pjrt::Executable code_;
  int device_;
};

std::vector<std::size_t> results_with_parameters(const PjrtExecutable& executable) {
  std::vector<std::size_t> indices;
  const std::vector<ArrayType>& results = executable.interface().results;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (has_output_parameter(results[i])) indices.push_back(i);
  }
  return indices;
}

class PjrtInstance final : public Instance {
 public:
  PjrtInstance(const PjrtExecutable& executable, CallMemory memory)
      : executable_(executable),
        types_(executable.interface()),
        memory_(std::move(memory)),
        weights_(types_.arguments.size()),
        donated_results_(results_with_parameters(executable)),
        launch_(executable.code(), types_.arguments.size() + donated_results_.size()) {
    for (std::size_t i = 0; i < types_.arguments.size(); ++i) {
      arguments_.emplace_back(executable.code().client());
      if (memory_.arguments[i] == nullptr) continue;
      if (auto buffer = executable.alias(types_.arguments[i], memory_.arguments[i])) {
        set_argument(i, std::move(*buffer));
      } else {
        uploaded_arguments_.push_back(i);
      }
    }
  }

  void use_weight(std::size_t argument, const Value& weight) noexcept override {
    weights_[argument] = &weight;
    weights_changed_ = true;
  }

  void run() override {
    // A failed run may have used up the donated buffers, so it is followed by a fresh start.
    const bool fresh = !std::exchange(last_run_succeeded_, false);
    if (fresh) make_output_parameters();
    if (weights_changed_) take_up_weights();
    for (const std::size_t i : uploaded_arguments_) {
      set_argument(i, executable_.upload(types_.arguments[i], memory_.arguments[i]));
    }
    // Each result's buffer is donated to the next run, which writes to the same memory again.
    const std::span<Buffer> outputs = launch_.outputs();
    for (std::size_t k = 0; k < donated_results_.size(); ++k) {
      launch_.set_argument(types_.arguments.size() + k, outputs[donated_results_[k]]);
    }
    {
      const XlaFloatMode mode;
      waiter_.wait(launch_.start());
    }
    if (fresh) find_downloaded_results();
    for (const std::size_t i : downloaded_results_)
      outputs[i].download(types_.results[i], memory_.results[i]);
    last_run_succeeded_ = true;
  }

 private:
  void set_argument(std::size_t index, Buffer buffer) {
    arguments_[index] = std::move(buffer);
    launch_.set_argument(index, arguments_[index]);
  }

  void take_up_weights() {
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      if (weights_[i] == nullptr) continue;
      std::erase(uploaded_arguments_, i);
      set_argument(
          i, alias_or_upload(types_.arguments[i], const_cast<std::byte*>(weights_[i]->host.get())));
      weights_[i] = nullptr;
    }
    weights_changed_ = false;
  }

  Buffer alias_or_upload(const ArrayType& type, std::byte* data) const {
    std::optional<Buffer> buffer = executable_.alias(type, data);
    return buffer ? std::move(*buffer) : executable_.upload(type, data);
  }

  void make_output_parameters() {
    for (const std::size_t i : donated_results_)
      launch_.outputs()[i] = alias_or_upload(types_.results[i], memory_.results[i]);
  }

  /// A plugin is free to put a result elsewhere than in the buffer donated for it.
  void find_downloaded_results() {
    downloaded_results_.clear();
    for (std::size_t i = 0; i < types_.results.size(); ++i) {
      const bool in_place = std::ranges::binary_search(donated_results_, i) &&
                            launch_.outputs()[i].address() == memory_.results[i];
      if (!in_place) downloaded_results_.push_back(i);
    }
  }

  const PjrtExecutable& executable_;
  const Interface& types_;
  CallMemory memory_;
  std::vector<const Value*> weights_;  ///< Those not yet taken up.
  std::vector<std::size_t> donated_results_;
  std::vector<std::size_t> downloaded_results_;
  std::vector<std::size_t> uploaded_arguments_;
  std::vector<Buffer> arguments_;
  pjrt::Launch launch_;
  Waiter waiter_;
  bool weights_changed_ = false;
  bool last_run_succeeded_ = false;
};

std::unique_ptr<Instance> PjrtExecutable::instantiate(CallMemory memory) const {
  return std::make_unique<PjrtInstance>(*this, std::move(memory));
}

}  // namespace

std::unique_ptr<Executable> make_pjrt_executable(pjrt::Executable code, int device,
                                                 Interface interface) {
  return std::make_unique<PjrtExecutable>(std::move(code), device, std::move(interface));
}

}  // namespace pjrun::engine
