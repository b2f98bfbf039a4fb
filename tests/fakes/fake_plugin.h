#pragma once

#include <cstddef>

// A plugin that passes calls on to the real CPU plugin, and misbehaves on request.
//
// It reads its habits as words from the file beside it whose name is its own plus ".habits":
//   short, long   its table ends early, or is longer and wants larger argument structs
//   holes         the optional slots are null
//   no-execute    so is a slot that every run needs
//   abort, hang   when a client is made
//   no-driver     making a client fails
//   full          every run is out of memory
//   cuda          it has two devices of that platform, with a GPU's rules for streams and
//   transfers,
//                 and gives its client's options as its version
//   rocm          it has two devices of that platform

extern "C" {

/// What has passed between the host and a fake GPU.
struct FakeTraffic {
  std::size_t uploads;
  std::size_t launches;
  std::size_t downloads;
  /// Arguments that a launch used up.
  std::size_t donations;
  std::size_t bytes_up;
  std::size_t bytes_down;
};

struct FakeControl {
  /// Counts calls from now. Call `number` fails, and if `sticky` all later ones. 0 fails none.
  void (*fail_call)(int number, bool sticky);
  int (*calls)();
  /// Clients, executables, buffers, events and errors that have not been destroyed.
  int (*live_handles)();
  /// Since it was last taken.
  FakeTraffic (*take_traffic)();
};

__attribute__((visibility("default"))) const FakeControl* fake_control();
}
