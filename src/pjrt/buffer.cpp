#include "pjrt/buffer.h"

#include <atomic>
#include <thread>

#include "array/element_traits.h"
#include "array/strided_copy.h"
#include "support/code_table.h"

namespace pjrun::pjrt {
namespace {

using enum ElementType;

constexpr auto buffer_types = std::to_array<std::pair<ElementType, PJRT_Buffer_Type>>({
    {boolean, PJRT_Buffer_Type_PRED},
    {int2, PJRT_Buffer_Type_S2},
    {int4, PJRT_Buffer_Type_S4},
    {int8, PJRT_Buffer_Type_S8},
    {int16, PJRT_Buffer_Type_S16},
    {int32, PJRT_Buffer_Type_S32},
    {int64, PJRT_Buffer_Type_S64},
    {uint2, PJRT_Buffer_Type_U2},
    {uint4, PJRT_Buffer_Type_U4},
    {uint8, PJRT_Buffer_Type_U8},
    {uint16, PJRT_Buffer_Type_U16},
    {uint32, PJRT_Buffer_Type_U32},
    {uint64, PJRT_Buffer_Type_U64},
    {float4_e2m1fn, PJRT_Buffer_Type_F4E2M1FN},
    {float8_e3m4, PJRT_Buffer_Type_F8E3M4},
    {float8_e4m3, PJRT_Buffer_Type_F8E4M3},
    {float8_e4m3b11fnuz, PJRT_Buffer_Type_F8E4M3B11FNUZ},
    {float8_e4m3fn, PJRT_Buffer_Type_F8E4M3FN},
    {float8_e4m3fnuz, PJRT_Buffer_Type_F8E4M3FNUZ},
    {float8_e5m2, PJRT_Buffer_Type_F8E5M2},
    {float8_e5m2fnuz, PJRT_Buffer_Type_F8E5M2FNUZ},
    {float8_e8m0fnu, PJRT_Buffer_Type_F8E8M0FNU},
    {bfloat16, PJRT_Buffer_Type_BF16},
    {float16, PJRT_Buffer_Type_F16},
    {float32, PJRT_Buffer_Type_F32},
    {float64, PJRT_Buffer_Type_F64},
    {complex64, PJRT_Buffer_Type_C64},
    {complex128, PJRT_Buffer_Type_C128},
});

struct Transfer {
  Buffer buffer;
  Event done_with_host_data;
};

Transfer from_host(const SharedClient& client, int device, const ArrayType& type,
                   const std::byte* data, PJRT_HostBufferSemantics semantics,
                   std::string_view memory_kind = {}) {
  PJRT_Memory* memory = memory_kind.empty() ? nullptr : client->raw_memory(device, memory_kind);
  const auto reply = client->api().call(PJRUN_SLOT(Client_BufferFromHostBuffer),
                                        {.client = client->raw(),
                                         .data = data,
                                         .type = second_for(buffer_types, type.element()).value(),
                                         .dims = type.shape().data(),
                                         .num_dims = type.shape().size(),
                                         .host_buffer_semantics = semantics,
                                         .device = client->raw_device(device),
                                         .memory = memory});
  return {Buffer(client, reply.buffer), Event(client, reply.done_with_host_buffer)};
}

/// A caller's memory, held until both pjrun and the plugin are done with it.
struct Loan {
  std::shared_ptr<const void> data;
  std::atomic<bool> one_is_done = false;

  /// True for the second to call it.
  bool give_up() noexcept { return one_is_done.exchange(true); }
};

void end_plugins_loan(void* /*address*/, void* held) noexcept {
  auto* loan = static_cast<Loan*>(held);
  // This is then one of the plugin's threads. The memory's owner may hold the last of the client,
  // whose end waits for those threads.
  if (loan->give_up()) std::thread([loan] { delete loan; }).detach();
}

}  // namespace

Transfers::~Transfers() {
  for (const Event& done : pending_) done.await_quietly();
}

void Transfers::finish() {
  while (!pending_.empty()) {
    const Event done = std::move(pending_.back());
    pending_.pop_back();
    done.await();
  }
}

Buffer Buffer::upload(const SharedClient& client, int device, const ArrayType& type,
                      const std::byte* data, Transfers* transfers, std::string_view memory_kind) {
  Transfer transfer =
      from_host(client, device, type, data,
                transfers != nullptr ? PJRT_HostBufferSemantics_kImmutableUntilTransferCompletes
                                     : PJRT_HostBufferSemantics_kImmutableOnlyDuringCall,
                memory_kind);
  if (transfers != nullptr) transfers->add(std::move(transfer.done_with_host_data));
  return std::move(transfer.buffer);
}

Buffer Buffer::view(const SharedClient& client, int device, const ArrayType& type,
                    std::shared_ptr<const void> data, void* stream) {
  void* address = const_cast<void*>(data.get());
  auto* loan = new Loan{std::move(data)};
  // The buffer drops its client after the plugin's buffer, and so gives up its side of the loan.
  Buffer buffer(SharedClient(client.get(), [client, loan](const Client* /*same*/) {
    if (loan->give_up()) delete loan;
  }));
  try {
    buffer.reset(client->api()
                     .call(PJRUN_SLOT(Client_CreateViewOfDeviceBuffer),
                           {.client = client->raw(),
                            .device_buffer_ptr = address,
                            .dims = type.shape().data(),
                            .num_dims = type.shape().size(),
                            .element_type = second_for(buffer_types, type.element()).value(),
                            .device = client->raw_device(device),
                            .on_delete_callback = end_plugins_loan,
                            .on_delete_callback_arg = loan,
                            .stream = reinterpret_cast<std::intptr_t>(stream)})
                     .buffer);
  } catch (...) {
    // A plugin that fails has called back already, or never will.
    loan->give_up();
    throw;
  }
  return buffer;
}

Event Buffer::ready_event() const {
  return Event(client(), api().call(PJRUN_SLOT(Buffer_ReadyEvent), {.buffer = raw()}).event);
}

PinnedMemory::PinnedMemory(const SharedClient& client, std::span<std::byte> memory) {
  if (memory.empty() || !client->api().try_call(PJRUN_SLOT(Client_DmaMap), {.client = client->raw(),
                                                                            .data = memory.data(),
                                                                            .size = memory.size()}))
    return;
  mapping_.reset(memory.data(), [client](void* data) {
    client->api().try_call(PJRUN_SLOT(Client_DmaUnmap), {.client = client->raw(), .data = data});
  });
}

std::optional<Buffer> Buffer::alias(const SharedClient& client, int device, const ArrayType& type,
                                    std::byte* data) {
  if (client->platform() != "cpu" || type.element_count() == 0 ||
      traits(type.element()).is_packed()) {
    return std::nullopt;
  }
  Transfer transfer =
      from_host(client, device, type, data, PJRT_HostBufferSemantics_kMutableZeroCopy);
  if (transfer.buffer.address() == data) return std::move(transfer.buffer);
  // The plugin copied instead, and may still be reading. With the buffer gone, waiting is safe.
  transfer.buffer.reset();
  transfer.done_with_host_data.await();
  return std::nullopt;
}

void Buffer::download(const ArrayType& type, std::byte* to, Transfers* transfers) const {
  if (type.element_count() == 0) return;
  const std::vector<std::int64_t> order = row_major_layout(type.shape().size());
  Padded<PJRT_Buffer_MemoryLayout> layout(
      {.tiled = {.struct_size = PJRT_Buffer_MemoryLayout_Tiled_STRUCT_SIZE,
                 .minor_to_major = order.data(),
                 .minor_to_major_size = order.size()},
       .type = PJRT_Buffer_MemoryLayout_Type_Tiled},
      PJRT_Buffer_MemoryLayout_STRUCT_SIZE);
  const auto reply = api().call(
      PJRUN_SLOT(Buffer_ToHostBuffer),
      {.src = raw(), .host_layout = &layout.value, .dst = to, .dst_size = type.byte_size()});
  Event done(client(), reply.event);
  transfers == nullptr ? done.await() : transfers->add(std::move(done));
}

const void* Buffer::address() const {
  const auto reply =
      api().try_call(PJRUN_SLOT(Buffer_OpaqueDeviceMemoryDataPointer), {.buffer = raw()});
  return reply ? reply->device_memory_ptr : nullptr;
}

}  // namespace pjrun::pjrt
