#include "runtime/model.h"

#include "support/fail.h"

namespace pjrun {
namespace {

constexpr std::size_t max_file_bytes = std::size_t{16} << 30;

}  // namespace

Model::Model(const SharedBytes& file, int vjp_order)
    : bundle(Bundle::is_one(file.view()) ? std::make_shared<const Bundle>(Bundle::read(file))
                                         : nullptr),
      source(bundle ? bundle->source : file),
      program(source, vjp_order) {}

Model Model::read(const std::filesystem::path& path, int vjp_order) {
  const File file = File::open(path);
  // Only a bundle may be larger than a program, and its start tells.
  const bool is_large = static_cast<std::size_t>(file.status().st_size) > max_model_bytes;
  return {
      file.read(is_large && Bundle::is_one(file.map().view()) ? max_file_bytes : max_model_bytes),
      vjp_order};
}

ProgramInfo Model::info() const {
  ProgramInfo all = program.info();
  for (std::size_t i = 0; bundle && i < bundle->entries.size(); ++i)
    all.bundled_code.push_back(bundle->entries[i].about);
  return all;
}

ProgramInfo inspect(const std::filesystem::path& model) {
  return while_doing("cannot load " + model.native(), [&] { return Model::read(model).info(); });
}

}  // namespace pjrun
