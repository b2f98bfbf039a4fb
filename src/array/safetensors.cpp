#include "array/safetensors.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <nlohmann/json.hpp>
#include <ranges>
#include <set>
#include <tuple>

#include "support/byte_reader.h"
#include "support/code_table.h"
#include "support/text.h"

namespace pjrun {
namespace {

using enum ElementType;
using nlohmann::json;

constexpr std::size_t max_json_bytes = 100'000'000;  // The format's own limit.
constexpr int max_header_depth = 8;
// A process has a limited number of mappings.
constexpr std::size_t least_mapped_bytes = std::size_t{256} << 10;
constexpr std::string_view metadata_key = "__metadata__";

constexpr auto dtype_names = std::to_array<std::pair<ElementType, std::string_view>>({
    {boolean, "BOOL"},
    {int8, "I8"},
    {int16, "I16"},
    {int32, "I32"},
    {int64, "I64"},
    {uint8, "U8"},
    {uint16, "U16"},
    {uint32, "U32"},
    {uint64, "U64"},
    {float4_e2m1fn, "F4"},
    {float8_e4m3fn, "F8_E4M3"},
    {float8_e4m3fnuz, "F8_E4M3FNUZ"},
    {float8_e5m2, "F8_E5M2"},
    {float8_e5m2fnuz, "F8_E5M2FNUZ"},
    {float8_e8m0fnu, "F8_E8M0"},
    {bfloat16, "BF16"},
    {float16, "F16"},
    {float32, "F32"},
    {float64, "F64"},
    {complex64, "C64"},
});

struct Entry {
  std::string name;
  std::string dtype;
  Shape shape;
  std::size_t offset;
  std::size_t size;
};

/// The file holds two float4 values in a byte, the first in its low half.
std::size_t size_in_file(const ArrayType& type) {
  if (type.element() != float4_e2m1fn) return type.byte_size();
  if (type.element_count() % 2 != 0)
    reject("safetensors needs an even number of float4 values, and there are {}",
           type.element_count());
  return type.element_count() / 2;
}

Array unpack_float4(const ArrayType& type, std::string_view packed) {
  Array array = Array::uninitialized(type);
  for (auto&& [i, value] : std::views::enumerate(array.bytes()))
    value = static_cast<std::byte>(packed[i / 2]) >> (i % 2 * 4) & std::byte{0xf};
  return array;
}

std::string pack_float4(const Array& array) {
  std::string packed(size_in_file(array.type()), '\0');
  for (const auto& [i, value] : std::views::enumerate(array.bytes()))
    packed[i / 2] |= std::to_integer<char>((value & std::byte{0xf}) << (i % 2 * 4));
  return packed;
}

/// A first pass for what the tree would hide or choke on: repeated names, and deep nesting.
class HeaderCheck : public json::json_sax_t {
 public:
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(json::number_integer_t /*value*/) override { return true; }
  bool number_unsigned(json::number_unsigned_t /*value*/) override { return true; }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
  bool string(std::string& /*value*/) override { return true; }
  bool binary(json::binary_t& /*value*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return nest(1); }
  bool end_object() override { return nest(-1); }
  bool start_array(std::size_t /*size*/) override { return nest(1); }
  bool end_array() override { return nest(-1); }
  bool key(std::string& name) override {
    if (depth_ == 1 && !names_.insert(name).second) reject("it has '{}' twice", printable(name));
    return true;
  }
  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const json::exception& /*error*/) override {
    reject("its safetensors header is not valid JSON, at byte {}", position);
  }

 private:
  bool nest(int change) {
    depth_ += change;
    if (depth_ > max_header_depth) reject("its safetensors header is nested too deeply");
    return true;
  }

  int depth_ = 0;
  std::set<std::string> names_;
};

Shape whole_numbers(const json& entry, const char* key) {
  const auto list = entry.find(key);
  const auto is_whole = [](const json& value) { return value.is_number_unsigned(); };
  if (list == entry.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(), is_whole)) {
    reject("its '{}' is not a list of whole numbers", key);
  }
  return list->get<Shape>();
}

Entry parse_entry(const std::string& name, const json& entry, std::size_t data_size) {
  const auto dtype = entry.find("dtype");
  if (dtype == entry.end() || !dtype->is_string()) reject("it has no 'dtype'");
  const Shape offsets = whole_numbers(entry, "data_offsets");
  if (offsets.size() != 2 || offsets[0] < 0 || offsets[1] < offsets[0])
    reject("its offsets are not a start and an end");
  if (static_cast<std::size_t>(offsets[1]) > data_size) {
    reject("the file is truncated: it has {} bytes of data, and this ends at {}", data_size,
           offsets[1]);
  }
  return {name, dtype->get<std::string>(), whole_numbers(entry, "shape"),
          static_cast<std::size_t>(offsets[0]), static_cast<std::size_t>(offsets[1] - offsets[0])};
}

ArrayType type_of(const Entry& entry) {
  const auto element = first_for(dtype_names, entry.dtype);
  if (!element) reject("pjrun does not read its dtype, {}", printable(entry.dtype));
  ArrayType type(*element, entry.shape);
  if (entry.size != size_in_file(type))
    reject("its offsets do not span the {} bytes of {}", size_in_file(type), to_string(type));
  return type;
}

/// Its data is at `start` in the file.
Array read_tensor(const Entry& entry, const SharedBytes& file, std::size_t start,
                  const std::shared_ptr<const File>& to_map) {
  const ArrayType type = type_of(entry);
  const std::string_view data = file.view().substr(start, entry.size);
  if (type.element() == float4_e2m1fn) return unpack_float4(type, data);
  if (to_map && start % buffer_alignment == 0 && data.size() >= least_mapped_bytes)
    return {type, map_aligned(to_map->descriptor(), start, data.size())};
  Array array = Array::uninitialized(type);
  copy_bytes(array.bytes().data(), data.data(), data.size());
  return array;
}

std::string describe_tensor(std::string_view name) {
  return std::format("tensor '{}'", printable(name));
}

}  // namespace

bool looks_like_safetensors(std::string_view bytes) {
  return bytes.size() > 8 && bytes[8] == '{' &&
         load_unaligned<std::uint64_t>(bytes.data()) <= max_json_bytes;
}

std::vector<StoredArray> list_safetensors(const SharedBytes& bytes,
                                          const std::shared_ptr<const File>& to_map) {
  ByteReader reader(bytes.view());
  const std::string_view text = reader.take(reader.read<std::uint64_t>());
  HeaderCheck check;
  json::sax_parse(text, &check);
  const json header = json::parse(text);

  std::vector<Entry> entries;
  for (const auto& item : header.items()) {
    if (item.key() == metadata_key) continue;
    entries.push_back(while_doing(describe_tensor(item.key()), [&] {
      return parse_entry(item.key(), item.value(), reader.remaining());
    }));
  }
  std::ranges::stable_sort(entries, {},
                           [](const Entry& entry) { return std::tuple(entry.offset, entry.size); });

  std::vector<StoredArray> arrays;
  const std::size_t data_size = reader.remaining();
  for (const Entry& entry : entries) {
    if (entry.offset != data_size - reader.remaining()) {
      reject("tensor '{}' overlaps the one before it, or leaves a gap", printable(entry.name));
    }
    const std::size_t start = bytes.view().size() - reader.remaining();
    reader.take(entry.size);
    StoredArray array = {entry.name, [entry] { return ArrayHeader{type_of(entry)}; },
                         std::bind_front(read_tensor, entry, bytes, start, to_map)};
    arrays.push_back(std::move(array).described_as(describe_tensor(entry.name)));
  }
  if (!reader.done()) reject("it has {} bytes after its last tensor", reader.remaining());
  return arrays;
}

void write_safetensors(const File& file, std::span<const NamedArray> arrays) {
  std::vector<const NamedArray*> order;
  std::size_t end = 0;
  bool is_aligned = true;
  for (const NamedArray& named : arrays) {
    order.push_back(&named);
    is_aligned &= end % byte_size(named.array.type().element()) == 0;
    end += size_in_file(named.array.type());
  }
  // Readers that map the file need each tensor aligned to its type, and the format allows no gaps.
  if (!is_aligned) {
    std::ranges::stable_sort(order, std::greater(), [](const NamedArray* named) {
      return byte_size(named->array.type().element());
    });
  }

  json header = json::object();
  std::size_t offset = 0;
  for (const NamedArray* named : order) {
    const ArrayType& type = named->array.type();
    const auto dtype = second_for(dtype_names, type.element());
    if (!dtype) reject("safetensors has no {}; write an .npz file", to_string(type.element()));
    if (named->name == metadata_key) reject("safetensors reserves the name {}", metadata_key);
    header[named->name] = {{"dtype", *dtype},
                           {"shape", type.shape()},
                           {"data_offsets", {offset, offset + size_in_file(type)}}};
    offset += size_in_file(type);
  }
  std::string text = header.dump();
  text.resize(round_up(sizeof(std::uint64_t) + text.size()) - sizeof(std::uint64_t), ' ');
  file.write(bytes_of(std::uint64_t{text.size()}));
  file.write(text);
  for (const NamedArray* named : order) {
    const Array& array = named->array;
    array.type().element() == float4_e2m1fn ? file.write(pack_float4(array))
                                            : file.write(as_text(array.bytes()));
  }
}

}  // namespace pjrun
