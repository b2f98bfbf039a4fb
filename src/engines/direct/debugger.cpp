#include "engines/direct/debugger.h"

#include <mutex>

namespace pjrun::direct {
namespace {

enum class Action : std::uint32_t { none, add, remove };

struct Descriptor {
  std::uint32_t version = 1;
  Action action = Action::none;
  DebuggerEntry::Link* changed = nullptr;
  DebuggerEntry::Link* first = nullptr;
};

// A debugger looks for these two names. They are local, so another compiler in the host keeps its
// own.
[[gnu::used]] Descriptor descriptor asm("__jit_debug_descriptor");
[[gnu::used, gnu::noinline]] void stop_for_debugger() asm("__jit_debug_register_code");
void stop_for_debugger() { asm volatile("" : : "r"(&descriptor) : "memory"); }

std::mutex descriptor_mutex;

void announce(Action action, DebuggerEntry::Link& link) {
  descriptor.action = action;
  descriptor.changed = &link;
  stop_for_debugger();
}

}  // namespace

DebuggerEntry::DebuggerEntry(std::string object)
    : object_(std::move(object)), link_{nullptr, nullptr, object_.data(), object_.size()} {
  const std::scoped_lock lock(descriptor_mutex);
  link_.next = descriptor.first;
  if (link_.next != nullptr) link_.next->previous = &link_;
  descriptor.first = &link_;
  announce(Action::add, link_);
}

DebuggerEntry::~DebuggerEntry() {
  const std::scoped_lock lock(descriptor_mutex);
  (link_.previous != nullptr ? link_.previous->next : descriptor.first) = link_.next;
  if (link_.next != nullptr) link_.next->previous = link_.previous;
  announce(Action::remove, link_);
}

}  // namespace pjrun::direct
