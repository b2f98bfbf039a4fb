#include "kernels/ffi/host_api.h"

#include <cstdlib>
#include <future>
#include <memory>

#include "kernels/ffi/registry.h"
#include "support/memory.h"

namespace pjrun::kernels {
namespace {

using ffi::Allocation;
using ffi::Details;
using ffi::Failure;
using ffi::HandleArgs;
using ffi::Release;
using ffi::Task;

struct HostFailure {
  std::string message;
  std::uint32_t code;
};

/// The handler and the caller each own a share, since either may finish first.
struct HostFuture {
  std::promise<Failure*> promise;
  std::future<Failure*> outcome = promise.get_future();
  std::shared_ptr<HostFuture> for_handler;
  std::shared_ptr<HostFuture> for_caller;
};

struct Nothing {};

Failure* make_failure(const char* message, std::uint32_t code) {
  return reinterpret_cast<Failure*>(new HostFailure{message, code});
}

template <class Value>
using Args = HandleArgs<Value>;

/// Adapts a function of typed arguments that cannot fail.
template <class Value, void (*Serve)(Args<Value>&)>
Failure* served(void* arguments) {
  Serve(*static_cast<Args<Value>*>(arguments));
  return nullptr;
}

void describe_failure(Args<Details>& args) {
  const auto& failure = *static_cast<const HostFailure*>(args.handle);
  args.value = {failure.message.c_str(), failure.code};
}
void destroy_failure(Args<Nothing>& args) { delete static_cast<HostFailure*>(args.handle); }
void release(Args<Release>& args) { std::free(args.value.data); }
void run_task(Args<Task>& args) { args.value.run(args.value.data); }
void count_threads(Args<std::int64_t*>& args) { *args.value = 1; }
template <class Number>
void give_zero(Args<Number>& args) {
  args.value = 0;
}

Failure* allocate(void* arguments) {
  Allocation& wanted = static_cast<Args<Allocation>*>(arguments)->value;
  if (posix_memalign(&wanted.data, std::max(wanted.alignment, buffer_alignment), wanted.size) == 0)
    return nullptr;
  return make_failure("out of memory", ffi::resource_exhausted);
}

void create_future(Args<Nothing>& args) {
  const auto future = std::make_shared<HostFuture>();
  future->for_handler = future->for_caller = future;
  args.handle = future.get();
}
void finish(void* future, Failure* failure) {
  std::exchange(static_cast<HostFuture*>(future)->for_handler, nullptr)->promise.set_value(failure);
}
void succeed(Args<Nothing>& args) { finish(args.handle, nullptr); }
void give_up(Args<Failure*>& args) { finish(args.handle, args.value); }

ffi::Api make_api() {
  ffi::Api api = {.version = {.major = 0, .minor = 6}};
  auto& functions = api.functions;
  functions.fill([](void*) {
    return make_failure("pjrun has no state, user data or stream for handlers on the CPU",
                        ffi::unimplemented);
  });
  functions[ffi::error_create] = [](void* arguments) {
    const auto& wanted = *static_cast<const ffi::ErrorCreateArgs*>(arguments);
    return make_failure(wanted.message, wanted.code);
  };
  functions[ffi::error_details] = served<Details, describe_failure>;
  functions[ffi::error_destroy] = served<Nothing, destroy_failure>;
  functions[ffi::memory_allocate] = allocate;
  functions[ffi::memory_free] = served<Release, release>;
  functions[ffi::pool_schedule] = served<Task, run_task>;
  functions[ffi::pool_size] = served<std::int64_t*, count_threads>;
  functions[ffi::future_create] = served<Nothing, create_future>;
  functions[ffi::future_set_available] = served<Nothing, succeed>;
  functions[ffi::future_set_error] = served<Failure*, give_up>;
  functions[ffi::run_id] = served<std::int64_t, give_zero>;
  functions[ffi::device_ordinal] = served<std::int32_t, give_zero>;
  return api;
}

}  // namespace

const ffi::Api& host_api() {
  static const ffi::Api api = make_api();
  return api;
}

int threads_for(const CustomCall& call) {
  return call.frame().api == &host_api() ? *static_cast<const int*>(call.frame().context) : 1;
}

void run_on_host(Failure* (*handler)(CustomCall::Frame*), CustomCall::Frame frame) {
  // XLA's headers count the frame only up to its future, and insist on that very size.
  frame.struct_size = sizeof frame - sizeof frame.future;
  frame.api = &host_api();
  frame.future = nullptr;
  Failure* failure = handler(&frame);
  if (frame.future != nullptr)
    failure =
        std::exchange(static_cast<HostFuture*>(frame.future)->for_caller, nullptr)->outcome.get();
  if (failure != nullptr) throw_failure(host_api(), failure);
}

}  // namespace pjrun::kernels
