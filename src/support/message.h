#pragma once

#include <string_view>
#include <vector>

#include "support/file.h"

namespace pjrun {

// A message is a list of byte strings: what goes to and from the worker, and into the cache.

using MessageView = std::vector<std::string_view>;
using Message = std::vector<SharedBytes>;

MessageView view_of(const Message& message);

/// Each part starts on a 16-byte boundary, so that it can be used in place.
void write_message(const File& file, const MessageView& parts);

/// Throws unless `bytes` is exactly one whole message.
Message read_message(const SharedBytes& bytes);

}  // namespace pjrun
