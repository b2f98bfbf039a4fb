#include "pjrt/exchange.h"

#include "support/fail.h"
#include "support/text.h"

namespace pjrun::pjrt {
namespace {

/// No exception may pass into the plugin.
template <class Args, class Work>
PJRT_Error* guarded(Args& args, const Work& work) noexcept {
  std::string message;
  PJRT_Error_Code code = PJRT_Error_Code_UNAVAILABLE;
  try {
    work(*static_cast<const Exchange*>(args.user_arg), std::string(args.key, args.key_size));
    return nullptr;
  } catch (const Error& error) {
    message = error.what();
    code = static_cast<PJRT_Error_Code>(status_number(error.code()));
  } catch (const std::exception& error) {
    message = error.what();
  }
  return (*args.callback_error)(code, message.data(), message.size());
}

template <class Args>
PJRT_Error* serve_get(Args& args, int timeout_ms, ErrorCode if_absent) noexcept {
  return guarded(args, [&](const Exchange& exchange, const std::string& key) {
    const std::optional<std::string> value =
        exchange.get(key, std::chrono::milliseconds(timeout_ms));
    if (!value) fail(if_absent, "no rank has put '{}'", printable(key));
    args.value = std::make_unique<char[]>(value->size() + 1).release();  // NOLINT(*-c-arrays)
    args.value_size = value->copy(args.value, value->size());
    args.value_deleter_callback = [](char* copy) { delete[] copy; };
  });
}

}  // namespace

void Exchange::install(PJRT_Client_Create_Args& args) const {
  args.kv_get_user_arg = args.kv_try_get_user_arg = args.kv_put_user_arg =
      const_cast<Exchange*>(this);
  args.kv_get_callback = [](PJRT_KeyValueGetCallback_Args* call) {
    return serve_get(*call, call->timeout_in_ms, ErrorCode::deadline_exceeded);
  };
  args.kv_try_get_callback = [](PJRT_KeyValueTryGetCallback_Args* call) {
    return serve_get(*call, 0, ErrorCode::not_found);
  };
  args.kv_put_callback = [](PJRT_KeyValuePutCallback_Args* call) {
    return guarded(*call, [&](const Exchange& exchange, const std::string& key) {
      exchange.put(key, {call->value, call->value_size});
    });
  };
}

}  // namespace pjrun::pjrt
