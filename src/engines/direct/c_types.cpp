#include "engines/direct/c_types.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <set>

#include "array/element_traits.h"
#include "stablehlo/tree_path.h"
#include "support/text.h"

namespace pjrun::direct {
namespace {

// The keywords of C and C++, and macros and types that compilers or the usual headers define.
constexpr std::string_view reserved_words =
    "EOF I INFINITY NAN NULL alignas alignof and and_eq asm auto bitand bitor bool break case "
    "catch "
    "char char8_t char16_t char32_t class co_await co_return co_yield compl complex concept const "
    "const_cast consteval constexpr constinit continue decltype default delete do double "
    "dynamic_cast else enum errno explicit export extern false float for friend goto if inline int "
    "linux long mutable namespace new noexcept not not_eq nullptr operator or or_eq private "
    "protected public register reinterpret_cast requires restrict return short signed sizeof "
    "static "
    "static_assert static_cast stderr stdin stdout struct switch template this thread_local throw "
    "true try typedef typeid typename typeof typeof_unqual union unix unsigned using virtual void "
    "volatile wchar_t while xor xor_eq int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t "
    "uint64_t";

/// A complex number is two reals, and a float that C lacks is its bits.
std::string c_type_of(ElementType element) {
  const ElementTraits& about = traits(element);
  if (about.is_inexact() && about.bits >= 32)
    return about.format.mantissa_bits > 23 ? "double" : "float";
  return std::format("{}int{}_t", about.kind == ElementKind::signed_integer ? "" : "u",
                     8 * byte_size(element));
}

std::string member_name(std::string_view key) {
  std::string name = c_identifier(key);
  if (name.empty() || std::isdigit(name[0]) != 0) return "_" + name;
  const bool is_compilers = name.size() > 1 && name[0] == '_' && std::isupper(name[1]) != 0;
  if (is_compilers) return name.substr(1);
  return is_listed(reserved_words, name) ? name + "_" : name;
}

}  // namespace

std::string c_declaration(const ArrayType& type, const std::string& name) {
  const std::size_t count =
      type.element_count() * (traits(type.element()).kind == ElementKind::complex ? 2 : 1);
  return std::format("{} {}[{}] /* {} */", c_type_of(type.element()), name,
                     count == 0 ? "" : std::to_string(count), to_string(type));
}

struct CStructs::Member {
  const Leaf* leaf;
  std::vector<std::string_view> keys;
  std::string* access;
};

std::string CStructs::type_for(const std::string& name, std::span<Member> members,
                               std::size_t depth) {
  const auto is_group = [&](const Member& member) { return member.keys.size() > depth + 1; };
  const auto in_one_group = [&](const Member& a, const Member& b) {
    return is_group(a) && is_group(b) && a.keys[depth] == b.keys[depth];
  };
  std::string body;
  std::set<std::string> taken;
  for (const std::span<Member> group : members | std::views::chunk_by(in_one_group)) {
    std::string own = member_name(group[0].keys[depth]);
    while (!taken.insert(own).second) own += std::format("_{}", taken.size());
    for (const Member& member : group) *member.access += (depth == 0 ? "" : ".") + own;
    body += std::format(
        "  {};\n",
        is_group(group[0])
            ? std::format("{} {}", type_for(std::format("{}_{}", name, own), group, depth + 1), own)
            : c_declaration(group[0].leaf->type, own));
  }
  if (body.empty()) body = "  char unused;\n";
  // The suffix keeps the name from a member's, which would hide it in C++.
  std::string type = depth == 0 ? name : name + "_t";
  while (std::ranges::contains(types_by_body_ | std::views::values, type)) type += "_t";
  const auto [known, is_new] = types_by_body_.try_emplace(body, type);
  if (is_new) text_ += std::format("typedef struct {{\n{}}} {};\n\n", body, type);
  if (!is_new && depth == 0) text_ += std::format("typedef {} {};\n\n", known->second, type);
  return known->second;
}

std::vector<std::string> CStructs::declare(const std::string& name, std::span<const Leaf> leaves) {
  std::vector<std::string> accesses(leaves.size());
  std::vector<Member> members;
  for (auto&& [leaf, access] : std::views::zip(leaves, accesses)) {
    if (leaf.type.element_count() == 0) continue;
    members.push_back({&leaf, path_keys(leaf.name), &access});
    if (members.back().keys.empty()) members.back().keys = {""};
  }
  type_for(name, members, 0);
  return accesses;
}

}  // namespace pjrun::direct
