#include "pjrt/compile_options.h"

#include <protozero/pbf_writer.hpp>

#include "pjrt/users_flags.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun::pjrt {
namespace {

using protozero::pbf_writer;

enum CompileOptionsField { build_options = 3, flag_overrides = 7 };
enum BuildField {
  device_ordinal = 1,
  replicas = 4,
  partitions = 5,
  use_spmd = 6,
  device_assignment = 9,
  propagate_to_outputs = 12,
  propagate_to_parameters = 18,
  use_shardy = 19
};
enum AssignmentField { replica_count = 1, computation_count = 2, computation_devices = 3 };
enum OverrideField { string_value = 1, bool_value = 2, integer_value = 3, real_value = 4 };

void write_build_options(pbf_writer build, const std::vector<int>& device_ids) {
  build.add_int64(device_ordinal, -1);
  // Counts of zero, the default, abort the plugin.
  build.add_int64(replicas, 1);
  const auto count = static_cast<int>(device_ids.size());
  build.add_int64(partitions, count);
  if (count > 1) {
    for (const BuildField flag :
         {use_spmd, propagate_to_outputs, propagate_to_parameters, use_shardy})
      build.add_bool(flag, true);
  }
  pbf_writer assignment(build, device_assignment);
  assignment.add_int32(replica_count, 1);
  assignment.add_int32(computation_count, count);
  for (const int id : device_ids) pbf_writer(assignment, computation_devices).add_int64(1, id);
}

void write_override(pbf_writer entry, const std::string& name, const Attribute& flag) {
  entry.add_string(1, name);
  pbf_writer value(entry, 2);
  if (const auto* text = std::get_if<std::string>(&flag)) {
    value.add_string(string_value, *text);
  } else if (const auto* on = std::get_if<bool>(&flag)) {
    value.add_bool(bool_value, *on);
  } else if (const auto* integer = std::get_if<std::int64_t>(&flag)) {
    value.add_int64(integer_value, *integer);
  } else if (const auto* real = std::get_if<double>(&flag)) {
    value.add_double(real_value, *real);
  } else {
    reject("the flag {} is a list, and XLA's flags are single values", printable(name));
  }
}

}  // namespace

std::string encode_compile_options(const std::vector<int>& device_ids, const Attributes& flags) {
  std::string bytes;
  pbf_writer options(bytes);
  write_build_options(pbf_writer(options, build_options), device_ids);
  const std::string users = users_flags();
  for (const auto& [name, flag] : flags) {
    if (name == disabled_passes_flag || !value_of_flag(users, name))
      write_override(pbf_writer(options, flag_overrides), name, flag);
  }
  return bytes;
}

}  // namespace pjrun::pjrt
