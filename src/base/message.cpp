#include "base/message.h"

#include <array>
#include <cstdint>

#include "base/byte_reader.h"

namespace pjrun {
namespace {

struct PartHeader {
  std::uint64_t size;
  std::uint64_t parts_left;
};

std::size_t padding_after(std::size_t size) { return round_up(size, sizeof(PartHeader)) - size; }

}  // namespace

MessageView view_of(const Message& message) {
  MessageView parts;
  for (const SharedBytes& part : message) parts.push_back(part.view());
  return parts;
}

void write_message(const File& file, const MessageView& parts) {
  constexpr std::array<char, sizeof(PartHeader)> zeros = {};
  std::uint64_t parts_left = parts.size();
  for (const std::string_view part : parts) {
    file.write(bytes_of(PartHeader{part.size(), --parts_left}));
    file.write(part);
    file.write({zeros.data(), padding_after(part.size())});
  }
}

Message read_message(const SharedBytes& bytes) {
  ByteReader reader(bytes.view());
  Message parts;
  for (bool more = true; more;) {
    const auto header = reader.read<PartHeader>();
    parts.push_back(bytes.share(reader.take(header.size)));
    reader.take(padding_after(header.size));
    more = header.parts_left != 0;
  }
  if (!reader.done()) reject("the message has bytes after its last part");
  return parts;
}

}  // namespace pjrun
