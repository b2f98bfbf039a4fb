#include <algorithm>
#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <ranges>

#include "base/fail.h"
#include "base/memory.h"
#include "engine/runner.h"
#include "kernels/cuda_kernels.h"
#include "machine/cuda_driver.h"
#include "machine/cuda_graph.h"
#include "pjrun/custom_call.h"

// A graph keeps the addresses of the run that it was recorded from, among them scratch that XLA has
// since freed. That is safe because graphs' code has a client of its own, whose allocator keeps its
// memory and gives out nothing but scratch, and because a device runs one graph at a time.

namespace pjrun::engine {
namespace {

/// What `copy_and_signal` moves at once. The host's blocks have room for a whole last one.
constexpr std::size_t piece_bytes = 16;
constexpr std::chrono::microseconds longest_spin(200);

/// Where all of a device's graphs run.
struct ReplayStream {
  /// Held to put work on it, and to keep it idle.
  std::mutex mutex;
  void* raw = nullptr;

  static ReplayStream& of(int cuda_ordinal) {
    static std::mutex all;
    static auto& streams = *new std::map<int, ReplayStream>;
    const std::scoped_lock lock(all);
    ReplayStream& stream = streams[cuda_ordinal];
    if (stream.raw == nullptr) stream.raw = CudaDriver::get().make_stream(cuda_ordinal);
    return stream;
  }
};

/// XLA calls a handler on the thread that starts the run.
thread_local const CustomCallHandler* at_end_of_call = nullptr;

class GraphRunner final : public Runner {
 public:
  GraphRunner(const LaidOutCode& code, const BlockMemory& memory, const DeviceCode& loaded)
      : code_(*code.code),
        layout_(code.layout),
        client_(loaded.client()),
        cuda_ordinal_(client_->devices()[code_.ordinal()].hardware_id.value_or(code_.ordinal())),
        stream_(ReplayStream::of(cuda_ordinal_)),
        flag_page_(allocate_zeroed(largest_page_size, largest_page_size)),
        pinned_flag_(client_, {flag_page_.get(), largest_page_size}) {
    place_blocks(memory);
    record();
  }
  GraphRunner(const GraphRunner&) = delete;
  GraphRunner& operator=(const GraphRunner&) = delete;
  ~GraphRunner() override {
    if (is_running_ && !client_->is_inherited())
      driver_.try_call("cuStreamSynchronize", stream_.raw);
  }

  void submit(const std::vector<bool>& uploads) override {
    const CudaDriver::Scope scope = enter();
    const std::scoped_lock turn(stream_.mutex);
    is_running_ = true;
    flag().store(0, std::memory_order_relaxed);
    for (const auto& [i, parameter] : std::views::enumerate(layout_.parameters)) {
      const PlacedBlock& block = parameters_[i];
      if (uploads[i] && parameter.source != Source::host)
        driver_.copy(block.on_device, block.on_host, block.size, stream_.raw);
    }
    graph_.launch(stream_.raw);
  }

  void wait() override {
    // The flag comes sooner than the driver's word, but only the driver tells of a failure.
    const auto end_of_spin = std::chrono::steady_clock::now() + longest_spin;
    while (flag().load(std::memory_order_acquire) == 0) {
      if (std::chrono::steady_clock::now() < end_of_spin) continue;
      synchronize();
      break;
    }
    is_running_ = false;
  }

  void download(std::size_t output) override {
    const CudaDriver::Scope scope = enter();
    const PlacedBlock& block = outputs_[output];
    driver_.copy(block.on_host, block.on_device, block.size, stream_.raw);
    synchronize();
  }

 private:
  struct PlacedBlock {
    SharedValue owner;
    void* on_device;
    std::byte* on_host;
    std::size_t size;

    bool is_small() const { return size <= max_packed_bytes; }
    std::size_t pieces() const { return round_up(size, piece_bytes) / piece_bytes; }
  };

  CudaDriver::Scope enter() const {
    client_->api();  // It throws in a forked process.
    return {driver_, cuda_ordinal_};
  }
  void synchronize() const {
    const CudaDriver::Scope scope = enter();
    driver_.call("cuStreamSynchronize", stream_.raw);
  }
  std::atomic_ref<std::uint32_t> flag() const {
    return std::atomic_ref(*reinterpret_cast<std::uint32_t*>(flag_page_.get()));
  }
  /// The address by which kernels reach pinned memory.
  void* mapped(std::byte* on_host) const {
    void* address = nullptr;
    driver_.call("cuMemHostGetDevicePointer_v2", &address, static_cast<void*>(on_host), 0U);
    return address;
  }

  /// With no `owner`, it is a new copy of what the host has.
  PlacedBlock place(const Block& block, std::byte* on_host, SharedValue owner = {}) const {
    const std::size_t size = block.type.byte_size();
    if (!owner) {
      const Shape bytes = {static_cast<std::int64_t>(round_up(size, piece_bytes))};
      owner = Value::upload({ElementType::uint8, bytes}, on_host,
                            Placement::whole(client_, code_.ordinal(), bytes));
    }
    owner->shards[0]->ready_event().await();
    return {owner, const_cast<void*>(owner->shards[0]->address()), on_host, size};
  }

  void place_blocks(const BlockMemory& memory) {
    for (const auto& [i, parameter] : std::views::enumerate(layout_.parameters))
      parameters_.push_back(place(parameter, memory.parameters[i], memory.weights[i]));
    for (const auto& [i, output] : std::views::enumerate(layout_.outputs)) {
      const auto fed = layout_.parameter_fed_by(i);
      outputs_.push_back(place(output, memory.outputs[i], fed ? parameters_[*fed].owner : nullptr));
      if (!fed) parameters_.push_back(outputs_.back());
    }
  }

  /// The parameters as the code's own client sees them. A run uses some of them up.
  std::vector<SharedValue> views() const {
    std::vector<SharedValue> all;
    for (const auto& [i, block] : std::views::enumerate(parameters_)) {
      Value view = {.type = code_.parameter_types()[i], .placement = code_.placement(i)};
      view.shards.push_back(std::make_shared<const pjrt::Buffer>(pjrt::Buffer::view(
          code_.client(), code_.ordinal(), view.type, {block.owner, block.on_device}, nullptr)));
      view.shards[0]->ready_event().await();
      all.push_back(std::make_shared<const Value>(std::move(view)));
    }
    return all;
  }

  /// Runs the code, which calls `at_end` when the rest of its work is on the stream.
  void run_code(const std::vector<SharedValue>& parameters, const CustomCallHandler& at_end) const {
    at_end_of_call = &at_end;
    const std::shared_ptr<void> reset(nullptr, [](void*) { at_end_of_call = nullptr; });
    // Only those that are aliased with an output are taken.
    code_.start(parameters, std::vector(parameters.size(), true)).done.at(0).await();
  }

  // A kernel moves a small block sooner than a copy engine does.

  void enqueue_uploads(void* stream) const {
    for (const auto& [parameter, block] : std::views::zip(layout_.parameters, parameters_)) {
      if (parameter.source != Source::host) continue;
      block.is_small() ? kernels::copy_and_signal(stream, block.on_device, mapped(block.on_host),
                                                  block.pieces(), nullptr)
                       : driver_.copy(block.on_device, block.on_host, block.size, stream);
    }
  }

  void enqueue_downloads(void* stream) const {
    std::vector<const PlacedBlock*> small;
    for (const auto& [output, block] : std::views::zip(layout_.outputs, outputs_)) {
      if (!output.is_read) continue;
      block.is_small() ? small.push_back(&block)
                       : driver_.copy(block.on_host, block.on_device, block.size, stream);
    }
    void* flag = mapped(flag_page_.get());
    for (const PlacedBlock* block : small) {
      kernels::copy_and_signal(stream, mapped(block->on_host), block->on_device, block->pieces(),
                               block == small.back() ? flag : nullptr);
    }
    if (small.empty()) kernels::copy_and_signal(stream, nullptr, nullptr, 0, flag);
  }

  /// XLA leaves some outputs elsewhere until after the end, as when two are swapped. Each goes
  /// through a spare block, since it may be lying in another's place.
  void enqueue_late_copies(const CustomCall& end) const {
    for (const auto& [i, block] : std::views::enumerate(outputs_)) {
      const void* found = end.argument_buffer(i).bytes.data();
      if (found != block.on_device)
        driver_.copy(spares_.at(i).on_device, found, block.size, end.stream());
    }
    for (const auto& [i, block] : std::views::enumerate(outputs_)) {
      if (end.argument_buffer(i).bytes.data() != block.on_device)
        driver_.copy(block.on_device, spares_.at(i).on_device, block.size, end.stream());
    }
  }

  /// This loads kernels and makes libraries' handles, which a capture could not. It gives the
  /// stream that XLA launches on.
  void* rehearse() {
    void* stream = nullptr;
    std::vector<std::size_t> late;
    run_code(views(), [&](const CustomCall& end) {
      stream = end.stream();
      for (const auto& [i, block] : std::views::enumerate(outputs_)) {
        if (end.argument_buffer(i).bytes.data() != block.on_device) late.push_back(i);
      }
      enqueue_downloads(stream);
    });
    for (const std::size_t i : late) spares_[i] = place(layout_.outputs[i], outputs_[i].on_host);
    return stream;
  }

  void record() {
    const CudaDriver::Scope scope = enter();
    const std::scoped_lock turn(stream_.mutex);
    synchronize();
    void* xlas_stream = rehearse();
    const std::vector<SharedValue> parameters = views();
    const std::scoped_lock no_device_wide_waits(pjrt::device_wide_waits());
    CudaGraph::Capture capture(xlas_stream);
    enqueue_uploads(xlas_stream);
    run_code(parameters, [&](const CustomCall& end) {
      enqueue_late_copies(end);
      enqueue_downloads(xlas_stream);
      graph_ = capture.finish();
    });
  }

  const CudaDriver& driver_ = CudaDriver::get();
  const DeviceCode& code_;
  const CallLayout& layout_;
  pjrt::SharedClient client_;
  int cuda_ordinal_;
  ReplayStream& stream_;
  AlignedBytes flag_page_;
  pjrt::PinnedMemory pinned_flag_;
  std::vector<PlacedBlock> parameters_;
  std::vector<PlacedBlock> outputs_;
  std::map<std::size_t, PlacedBlock> spares_;
  CudaGraph graph_;
  bool is_running_ = false;
};

}  // namespace

void register_end_of_call() {
  static std::once_flag once;
  std::call_once(once, [] {
    const auto handler = [](const CustomCall& call) {
      if (at_end_of_call == nullptr)
        fail(ErrorCode::unimplemented, "the plugin launches on a thread of its own");
      (*at_end_of_call)(call);
    };
    register_custom_call(std::string(end_of_call_target), handler, "cuda");
  });
}

std::unique_ptr<Runner> make_graph_runner(const LaidOutCode& code, const BlockMemory& memory,
                                          const DeviceCode& loaded) {
  return std::make_unique<GraphRunner>(code, memory, loaded);
}

}  // namespace pjrun::engine
