#include "support/message.h"

#include <array>
#include <cstdint>
#include <optional>

#include "support/byte_reader.h"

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
  for (std::optional<std::uint64_t> left; left != 0;) {
    const auto header = reader.read<PartHeader>();
    if (left && header.parts_left != *left - 1) reject("the message's parts are miscounted");
    left = header.parts_left;
    parts.push_back(bytes.share(reader.take(header.size)));
    const std::string_view padding = reader.take(padding_after(header.size));
    if (padding.find_first_not_of('\0') != std::string_view::npos)
      reject("the message's padding is damaged");
  }
  if (!reader.done()) reject("the message has bytes after its last part");
  return parts;
}

}  // namespace pjrun
