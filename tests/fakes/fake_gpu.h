#pragma once

#include <pjrt_c_api.h>

#include <string>

// What the fake plugin adds when it poses as a GPU's.

namespace fake_gpu {

/// Trades topologies through the client's key-value callbacks, as XLA does. Appends what every rank
/// sent to `log`. An error is the callbacks' own.
PJRT_Error* exchange_topologies(const PJRT_Client_Create_Args& args, PJRT_CallbackError make_error,
                                std::string& log);

/// A chain with streams, and with custom calls that have a stream and an allocator.
PJRT_Extension_Base* extensions(const PJRT_Api& real);

}  // namespace fake_gpu
