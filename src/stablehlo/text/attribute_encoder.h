#pragma once

#include <map>
#include <string>
#include <string_view>

#include "stablehlo/text/attributes.h"

namespace pjrun::text {

/// Adds attributes that were read from text to a module.
class AttributeEncoder {
 public:
  /// `text` is the whole file, whose end may hold constants.
  AttributeEncoder(Module& module, TypeReader& types, std::string_view text)
      : module_(module), types_(types), text_(text) {}

  /// In VHLO's form.
  AttributeId encode(const Attribute& value);
  /// The same for one of an op's own. The custom form leaves their types out, so the name tells.
  AttributeId encode_property(const Attribute& value);

  /// The dictionary for `Op::attributes`, for a VHLO op or for another dialect's.
  AttributeId encode_extras(const std::vector<Attribute>& entries);
  AttributeId encode_foreign(const std::vector<Attribute>& entries);

  /// Collectives name a mesh in place of listing their groups. `layout` is Shardy's text.
  void define_mesh(std::string_view name, std::string_view layout);

 private:
  AttributeId encode_number(const Attribute& value, std::string_view default_type);
  AttributeId encode_dense(const Attribute& value);
  AttributeId encode_list_as_tensor(const Attribute& list, ElementType element);
  AttributeId encode_enumerator(std::string_view tag, const Attribute& value);
  AttributeId encode_struct(const Attribute& value);
  AttributeId encode_mesh_axis(std::string_view name, std::int64_t size);
  AttributeId encode_mesh(AttributeId axes, std::optional<AttributeId> device_ids);
  template <class Encode>
  bytecode::Dictionary sorted_entries(const std::vector<Attribute>& entries, const Encode& encode);
  std::string resource_bytes(std::string_view name);

  Module& module_;
  TypeReader& types_;
  std::string_view text_;
  std::map<std::string_view, AttributeId> meshes_;
  /// Each is a string of hexadecimal digits.
  std::map<std::string, std::string_view, std::less<>> resources_;
};

}  // namespace pjrun::text
