#pragma once

#include <pjrt_c_api.h>

#include <cstdint>
#include <string>

#include "fake_plugin.h"

// What the fake plugin adds when it poses as a GPU's.

namespace fake_gpu {

/// Trades topologies through the client's key-value callbacks, as XLA does. Appends what every rank
/// sent to `log`. An error is the callbacks' own.
PJRT_Error* exchange_topologies(const PJRT_Client_Create_Args& args, PJRT_CallbackError make_error,
                                std::string& log);

/// A chain with streams, and with custom calls that have a stream and an allocator.
PJRT_Extension_Base* extensions(const PJRT_Api& real);

/// As XLA does, it takes only one of its own streams. That must have been made to wait for another.
bool takes_stream(std::intptr_t stream);

// A transfer ends only when its event is awaited. Dropping the event first aborts, and so does
// changing what is being uploaded.

PJRT_Error* upload(PJRT_Client_BufferFromHostBuffer_Args* args);
PJRT_Error* download(PJRT_Buffer_ToHostBuffer_Args* args);
PJRT_Error* launch(PJRT_LoadedExecutable_Execute_Args* args);
PJRT_Error* await(PJRT_Event_Await_Args* args);
PJRT_Error* destroy_event(PJRT_Event_Destroy_Args* args);
FakeTraffic take_traffic();

}  // namespace fake_gpu
