#include "engines/direct/direct_engine.h"

#include <algorithm>

#include "engines/direct/code_image.h"
#include "engines/direct/hazards.h"
#include "engines/direct/run_context.h"
#include "kernels/matmul.h"
#include "support/fail.h"
#include "support/float_mode.h"

namespace pjrun::direct {
namespace {

// For the caller's own frames, and those of sorts and the C library's functions.
constexpr std::size_t host_stack_bytes = 8192;
// Several times the most that any of OpenBLAS's routines was measured to take on one thread.
constexpr std::size_t lapack_stack_bytes = std::size_t{256} << 10;

std::size_t scratch_bytes_of(const Plan& plan, int threads) {
  return plan.workspace_bytes +
         plan.thread_workspaces.count_for(threads) * plan.thread_workspaces.bytes_each;
}

class DirectExecutable final : public engine::HostExecutable {
 public:
  DirectExecutable(const Plan& plan, const engine::Interface& interface, int threads)
      : HostExecutable(interface),
        image_(plan.objects),
        entry_(reinterpret_cast<EntryFunction>(const_cast<void*>(image_.find(plan.entry_name)))),
        call_sites_(plan.call_sites),
        constants_(allocate_aligned(plan.constants.size())),
        workspace_bytes_(plan.workspace_bytes),
        thread_workspaces_(plan.thread_workspaces),
        threads_(threads),
        is_cancellable_(plan.is_cancellable),
        steps_(plan.steps) {
    if (entry_ == nullptr) reject("the direct engine's plan has no entry function");
    copy_bytes(constants_.get(), plan.constants.data(), plan.constants.size());
    if (!steps_.empty() && plan.constants.empty()) reject("the direct engine's plan is damaged");
    // This finds a missing handler or library at the load.
    static_cast<void>(HostCalls(call_sites_, threads));

    const auto is_lapack = [](const CallSite& site) { return site.target.starts_with("lapack_"); };
    const bool has_matmul = image_.find(matmul_symbol) != nullptr;
    info_ = {.code_bytes = image_.code_size(),
             .constant_bytes = plan.constants.size(),
             .scratch_bytes = scratch_bytes_of(plan, threads),
             .total_bytes = bytes_needed(plan, interface, threads),
             .stack_bytes = plan.stack_bytes + host_stack_bytes +
                            (has_matmul ? kernels::matmul_stack_bytes : 0) +
                            (std::ranges::any_of(call_sites_, is_lapack) ? lapack_stack_bytes : 0),
             .hazards = hazards_of(plan, threads)};
  }

  ExecutableInfo describe() const override { return info_; }

  std::unique_ptr<engine::Instance> instantiate(engine::CallMemory memory) const override {
    return std::make_unique<Instance>(*this, memory);
  }

 private:
  class Instance final : public engine::Instance {
   public:
    Instance(const DirectExecutable& code, const engine::CallMemory& memory)
        : code_(code),
          arrays_(memory.arguments.begin(), memory.arguments.end()),
          workspace_(allocate_zeroed(code.workspace_bytes_)),
          context_{false, code.threads_, HostCalls(code.call_sites_, code.threads_)} {
      arrays_.append_range(memory.results);
      context_.thread_workspaces.resize(code.thread_workspaces_.count_for(code.threads_));
      for (AlignedBytes& own : context_.thread_workspaces)
        own = allocate_zeroed(code.thread_workspaces_.bytes_each);
    }

    void use_weight(std::size_t argument, const engine::Value& weight) noexcept override {
      // The code never writes to an argument.
      arrays_[argument] = const_cast<std::byte*>(weight.host.get());
    }

    void run() override {
      const XlaFloatMode mode;
      const auto enter = [this] {
        code_.entry_(arrays_.data(), workspace_.get(), code_.constants_.get(), &context_);
      };
      code_.call_sites_.empty() ? enter() : context_.host_calls.run(enter);
      if (context_.is_cancelled.load(std::memory_order_relaxed)) [[unlikely]] {
        context_.is_cancelled = false;
        fail(ErrorCode::cancelled, "the run was cancelled");
      }
    }

    bool cancel() noexcept override {
      if (code_.is_cancellable_) context_.is_cancelled = true;
      return code_.is_cancellable_;
    }

    engine::StepMarks step_marks() const override {
      if (code_.steps_.empty()) return {};
      return {reinterpret_cast<const std::uint32_t*>(code_.constants_.get()), code_.steps_};
    }

   private:
    const DirectExecutable& code_;
    std::vector<void*> arrays_;
    AlignedBytes workspace_;
    RunContext context_;
  };

  CodeImage image_;
  EntryFunction entry_;
  std::vector<CallSite> call_sites_;
  AlignedBytes constants_;
  std::size_t workspace_bytes_;
  ThreadWorkspaces thread_workspaces_;
  int threads_;
  bool is_cancellable_;
  std::vector<StepShare> steps_;
  ExecutableInfo info_;
};

}  // namespace

std::unique_ptr<engine::Executable> load_plan(const Plan& plan, const engine::Interface& interface,
                                              int threads) {
  return std::make_unique<DirectExecutable>(plan, interface, threads);
}

std::size_t bytes_needed(const Plan& plan, const engine::Interface& interface, int threads) {
  std::size_t total = plan.constants.size() + scratch_bytes_of(plan, threads);
  for (const std::string_view object : plan.objects) total += object.size();
  for (const auto* types : {&interface.arguments, &interface.results}) {
    for (const ArrayType& type : *types) total += type.byte_size();
  }
  return total;
}

}  // namespace pjrun::direct
