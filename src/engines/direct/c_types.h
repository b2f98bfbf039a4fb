#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "pjrun/signature.h"

// Arrays and pytrees, as C declares them.

namespace pjrun::direct {

/// Such as "float x[6] /* float32[2,3] */".
std::string c_declaration(const ArrayType& type, const std::string& name);

/// Declares nested structs. Subtrees that are alike get one type, so that a program can assign a
/// result's to an argument's.
class CStructs {
 public:
  /// Gives the type the name `name`, and gives each leaf's member, such as "state.qpos". That is
  /// empty for a leaf with no elements, which C cannot hold.
  std::vector<std::string> declare(const std::string& name, std::span<const Leaf> leaves);

  const std::string& text() const { return text_; }

 private:
  struct Member;

  std::string type_for(const std::string& name, std::span<Member> members, std::size_t depth);

  std::string text_;
  std::map<std::string, std::string> types_by_body_;
};

}  // namespace pjrun::direct
