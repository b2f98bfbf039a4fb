#include "support/proto.h"

#include <protozero/pbf_reader.hpp>

#include "support/fail.h"

namespace pjrun {
namespace {

[[noreturn]] void damaged(const protozero::exception& error) {
  reject("a protocol buffer is damaged: {}", error.what());
}

}  // namespace

Proto::Proto(std::string_view bytes) {
  try {
    for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next();) {
      Field& field = fields_.emplace_back(Field{reader.tag()});
      switch (reader.wire_type()) {
        case protozero::pbf_wire_type::varint: field.value = reader.get_uint64(); break;
        case protozero::pbf_wire_type::fixed32: field.value = reader.get_fixed32(); break;
        case protozero::pbf_wire_type::fixed64: field.value = reader.get_fixed64(); break;
        default:
          const protozero::data_view view = reader.get_view();
          field.bytes = {view.data(), view.size()};
      }
    }
  } catch (const protozero::exception& error) {
    damaged(error);
  }
}

const Proto::Field* Proto::last(std::uint32_t number) const {
  for (auto field = fields_.rbegin(); field != fields_.rend(); ++field) {
    if (field->number == number) return &*field;
  }
  return nullptr;
}

std::int64_t Proto::integer(std::uint32_t number) const {
  const Field* field = last(number);
  return field == nullptr ? 0 : static_cast<std::int64_t>(field->value);
}

std::string_view Proto::bytes(std::uint32_t number) const {
  const Field* field = last(number);
  return field == nullptr ? std::string_view() : field->bytes;
}

std::vector<std::int64_t> Proto::integers(std::uint32_t number) const {
  std::vector<std::int64_t> values;
  try {
    for (const Field& field : fields_) {
      if (field.number != number) continue;
      if (field.bytes.data() == nullptr) values.push_back(static_cast<std::int64_t>(field.value));
      const char* end = field.bytes.data() + field.bytes.size();
      for (const char* at = field.bytes.data(); at != end;) {
        values.push_back(static_cast<std::int64_t>(protozero::decode_varint(&at, end)));
      }
    }
  } catch (const protozero::exception& error) {
    damaged(error);
  }
  return values;
}

std::vector<Proto> Proto::messages(std::uint32_t number) const {
  std::vector<Proto> values;
  for (const Field& field : fields_) {
    if (field.number == number) values.emplace_back(field.bytes);
  }
  return values;
}

}  // namespace pjrun
