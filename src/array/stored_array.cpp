#include "array/stored_array.h"

#include <memory>

#include "support/fail.h"

namespace pjrun {

StoredArray StoredArray::of(NamedArray named) {
  const ArrayHeader header = {named.array.type(), named.untyped};
  return {std::move(named.name), [header] { return ArrayHeader(header); },
          [array = std::make_shared<Array>(std::move(named.array))] { return std::move(*array); }};
}

StoredArray StoredArray::described_as(const std::string& doing) && {
  const auto described = [&](auto work) {
    return [doing, work = std::move(work)] { return while_doing(doing, work); };
  };
  return {std::move(name), described(std::move(header)), described(std::move(values))};
}

std::vector<StoredArray> as_stored(std::vector<NamedArray> arrays) {
  std::vector<StoredArray> stored;
  for (NamedArray& named : arrays) stored.push_back(StoredArray::of(std::move(named)));
  return stored;
}

}  // namespace pjrun
