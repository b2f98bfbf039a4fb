#pragma once

// A plugin that passes calls on to the real CPU plugin, and misbehaves on request.
//
// It reads its habits as words from the file beside it whose name is its own plus ".habits":
//   short, long   its table ends early, or is longer and wants larger argument structs
//   holes         the optional slots are null
//   no-execute    so is a slot that every run needs
//   abort, hang   when a client is made
//   no-driver     making a client fails
//   full          every run is out of memory
//   cuda          it has two devices of that platform, and gives its client's options as its
//   version

extern "C" {

struct FakeControl {
  /// Counts calls from now. Call `number` fails, and if `sticky` all later ones. 0 fails none.
  void (*fail_call)(int number, bool sticky);
  int (*calls)();
  /// Clients, executables, buffers, events and errors that have not been destroyed.
  int (*live_handles)();
};

__attribute__((visibility("default"))) const FakeControl* fake_control();
}
