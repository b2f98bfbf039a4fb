#include "array/npy.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <format>

#include "array/element_traits.h"
#include "array/strided_copy.h"
#include "support/byte_reader.h"
#include "support/code_table.h"
#include "support/text.h"

namespace pjrun {
namespace {

using enum ElementType;

constexpr std::size_t max_header_bytes = std::size_t{1} << 20;

// ml_dtypes' types are saved as void, apart from float8_e5m2.
constexpr auto dtypes = std::to_array<std::pair<ElementType, std::string_view>>({
    {boolean, "b1"},
    {int8, "i1"},
    {int16, "i2"},
    {int32, "i4"},
    {int64, "i8"},
    {uint8, "u1"},
    {uint16, "u2"},
    {uint32, "u4"},
    {uint64, "u8"},
    {float8_e5m2, "f1"},
    {float16, "f2"},
    {float32, "f4"},
    {float64, "f8"},
    {complex64, "c8"},
    {complex128, "c16"},
    {bfloat16, "V2"},
});
constexpr std::string_view untyped_dtype = "V1";

/// The text after `key` and its colon, in the header's Python dictionary.
std::string_view value_after(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) reject("the .npy header has no '{}'", key);
  return trim(header.substr(colon + 1));
}

std::string_view parse_descr(std::string_view header) {
  const std::string_view value = value_after(header, "descr");
  if (value.starts_with('[')) {
    reject("it is a structured array; save each field as an array of its own");
  }
  const std::size_t end = value.empty() ? std::string_view::npos : value.find(value[0], 1);
  if (end == std::string_view::npos) reject("the .npy header's 'descr' is not a string");
  return value.substr(1, end - 1);
}

ElementType element_for(std::string_view dtype) {
  if (dtype == untyped_dtype) return uint8;
  if (const auto element = first_for(dtypes, dtype)) return *element;
  if (dtype.starts_with('O')) {
    reject(
        "it holds pickled Python objects, which pjrun never loads. NumPy pickles dicts and ragged "
        "lists; save each numeric array on its own");
  }
  reject("its dtype '{}' is not a numeric type that JAX has", printable(dtype));
}

Shape parse_shape_tuple(std::string_view header) {
  const std::string_view value = value_after(header, "shape");
  const std::size_t end = value.find(')');
  if (!value.starts_with('(') || end == std::string_view::npos) {
    reject("the .npy header's 'shape' is not a tuple");
  }
  Shape shape;
  // Python 2 wrote dimensions as "3L".
  for (const std::string_view piece : split(value.substr(1, end - 1), ", L")) {
    const auto dimension = parse_number<std::int64_t>(piece);
    if (!dimension) reject("the .npy header has '{}' as a dimension", printable(piece));
    shape.push_back(*dimension);
  }
  return shape;
}

bool parse_fortran_order(std::string_view header) {
  const std::string_view value = value_after(header, "fortran_order");
  if (!value.starts_with("True") && !value.starts_with("False")) {
    reject("the .npy header's 'fortran_order' is neither True nor False");
  }
  return value.starts_with("True");
}

void swap_byte_order(Array& array) {
  const ElementTraits& element = traits(array.type().element());
  const std::size_t part = byte_size(element.type) / (element.kind == ElementKind::complex ? 2 : 1);
  const std::span<std::byte> bytes = array.bytes();
  for (std::byte* at = bytes.data(); at != bytes.data() + bytes.size(); at += part) {
    std::reverse(at, at + part);
  }
}

Array from_column_major(const Array& stored) {
  Array array = Array::uninitialized(stored.type());
  const std::size_t rank = stored.shape().size();
  const StridedCopy transpose(stored.shape(), byte_size(stored.type().element()),
                              column_major_layout(rank), row_major_layout(rank));
  transpose(array.bytes().data(), stored.bytes().data());
  return array;
}

/// Reads up to the array's data, and takes what it read off `size`.
std::string read_header(const ReadExactly& read, std::size_t& size) {
  const auto take = [&](std::size_t count) {
    if (count > size) reject("it is truncated: it ends inside its .npy header");
    std::string bytes(count, '\0');
    read(std::as_writable_bytes(std::span(bytes)));
    size -= count;
    return bytes;
  };
  const std::string start = take(npy_magic.size() + 2);
  if (!start.starts_with(npy_magic)) reject("it is not an .npy array");
  const int version = static_cast<unsigned char>(start[npy_magic.size()]);
  if (version < 1 || version > 3) reject("it is .npy version {}; pjrun reads 1 to 3", version);
  const std::size_t length = version == 1 ? load_unaligned<std::uint16_t>(take(2).data())
                                          : load_unaligned<std::uint32_t>(take(4).data());
  if (length > max_header_bytes) {
    reject("its .npy header is over the limit of {}", format_bytes(max_header_bytes));
  }
  return take(length);
}

struct Layout {
  ArrayHeader header;
  bool is_big_endian;
  bool is_column_major;
};

Layout read_layout(const ReadExactly& read, std::size_t size) {
  const std::string header = read_header(read, size);
  std::string_view dtype = parse_descr(header);
  const bool big_endian = dtype.starts_with('>');
  if (dtype.find_first_of("<>|=") == 0) dtype.remove_prefix(1);
  const ArrayType type(element_for(dtype), parse_shape_tuple(header));
  if (size != type.byte_size()) {
    reject("it is {}: a {} array takes {} bytes, and it holds {}",
           size < type.byte_size() ? "truncated" : "damaged, or several arrays in a row",
           to_string(type), type.byte_size(), size);
  }
  return {{type, dtype == untyped_dtype}, big_endian, parse_fortran_order(header)};
}

Array read_npy(const ReadExactly& read, std::size_t size) {
  const Layout layout = read_layout(read, size);
  Array array = Array::uninitialized(layout.header.type);
  read(array.bytes());
  if (layout.is_big_endian) swap_byte_order(array);
  if (layout.is_column_major) array = from_column_major(array);
  if (array.type().element() == boolean) {
    // NumPy takes any non-zero byte as true; compiled code relies on 0 and 1.
    for (std::byte& value : array.bytes()) value = std::byte{value != std::byte{0}};
  }
  return array;
}

}  // namespace

StoredArray stored_npy(const std::function<ReadExactly()>& open, std::size_t size) {
  return {.header = [open, size] { return read_layout(open(), size).header; },
          .values = [open, size] { return read_npy(open(), size); }};
}

StoredArray stored_npy(const SharedBytes& bytes) {
  const auto open = [bytes] {
    return [reader = ByteReader(bytes.view())](std::span<std::byte> to) mutable {
      copy_bytes(to.data(), reader.take(to.size()).data(), to.size());
    };
  };
  return stored_npy(open, bytes.view().size());
}

std::string npy_header(const ArrayType& type) {
  // np.load cannot read "f1", so float8_e5m2 is written as void like its kin.
  const std::string_view dtype = type.element() == float8_e5m2
                                     ? untyped_dtype
                                     : second_for(dtypes, type.element()).value_or(untyped_dtype);
  const bool has_byte_order = byte_size(type.element()) > 1 && !dtype.starts_with('V');
  std::string dictionary = std::format(
      "{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}", has_byte_order ? '<' : '|',
      dtype, join(type.shape(), ", "), type.shape().size() == 1 ? "," : "");
  constexpr std::size_t prefix = npy_magic.size() + 4;
  dictionary.resize(round_up(prefix + dictionary.size() + 1) - prefix, ' ');
  dictionary.back() = '\n';
  const auto length = static_cast<std::uint16_t>(dictionary.size());
  return std::format("{}\x01{}{}{}", npy_magic, '\0', bytes_of(length), dictionary);
}

}  // namespace pjrun
