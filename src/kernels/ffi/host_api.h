#pragma once

#include "kernels/ffi/ffi_abi.h"

namespace pjrun::kernels {

/// What a handler on the CPU calls back into, whichever engine runs it. Its thread pool is the
/// calling thread.
const ffi::Api& host_api();

/// How many of the pool's threads a built-in handler may use. The direct engine's frames point to
/// that number with their `context`.
int threads_for(const CustomCall& call);

/// Runs an XLA_FFI_Handler on the CPU, waits for it, and throws if it failed.
void run_on_host(ffi::Failure* (*handler)(CustomCall::Frame*), CustomCall::Frame frame);

}  // namespace pjrun::kernels
