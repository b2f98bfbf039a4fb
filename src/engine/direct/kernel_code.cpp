#include "engine/direct/kernel_code.h"

#include <map>
#include <set>
#include <tuple>

#include "base/text.h"
#include "engine/direct/llvm/deferred_kernel.h"
#include "engine/direct/unrolling.h"

namespace pjrun::direct {
namespace {

constexpr std::size_t largest_local_bytes = 1024;
// This bounds what they add to the stack.
constexpr std::size_t most_local_bytes = std::size_t{32} << 10;

// Each is one vector multiply-add.
constexpr std::size_t most_inlined_product_steps = 3000;

/// Slices that merely overlap hold different values, at different times. Small ones sort first.
using SliceKey = std::tuple<std::size_t, Area, std::uint32_t, std::size_t>;
SliceKey key_of(const Slice& slice) {
  return {slice.size(), slice.area(), slice.index(), slice.offset()};
}

struct TableLoad {
  std::size_t entry;
  llvm::Value* pointer;
};

/// The kernel starts by loading entry N of its table, as `argN`. A slice can be in it twice.
std::map<SliceKey, std::vector<TableLoad>> table_loads(std::span<llvm::Value* const> instructions,
                                                       const std::vector<Slice>& buffers) {
  constexpr std::string_view prefix = "arg";
  std::map<SliceKey, std::vector<TableLoad>> loads;
  for (llvm::Value* instruction : instructions) {
    const std::string_view name = llvm::name_of(instruction);
    if (!name.starts_with(prefix)) continue;
    if (const auto entry = parse_number<std::size_t>(name.substr(prefix.size())))
      loads[key_of(buffers.at(*entry))].push_back({*entry, instruction});
  }
  return loads;
}

void make_locals(llvm::Value* kernel, std::vector<Slice>& buffers, std::span<const Slice> shared) {
  std::set<SliceKey> seen_outside;
  for (const Slice& slice : shared) seen_outside.insert(key_of(slice));
  const std::vector<llvm::Value*> start = llvm::instructions_of(llvm::blocks_of(kernel).at(0));
  std::size_t total = 0;
  for (const auto& [key, loads] : table_loads(start, buffers)) {
    const Slice slice = buffers[loads[0].entry];
    const bool is_local = slice.area() != Area::constants && slice.area() != Area::argument &&
                          !seen_outside.contains(key) && slice.size() <= largest_local_bytes &&
                          total + slice.size() <= most_local_bytes;
    if (is_local) total += slice.size();
    llvm::Value* pointer =
        is_local ? llvm::insert_alloca(slice.size(), start[0]) : loads[0].pointer;
    for (const TableLoad& load : loads) {
      if (load.pointer == pointer) continue;
      llvm::replace_uses(load.pointer, pointer);
      buffers[load.entry] = {Area::scratch, 0, 0, 0};
    }
  }
}

/// XLA's small products are functions of their own, which keep their operands in memory. Where
/// there are many, sharing the code is the faster, and compiles far sooner.
void inline_products(std::span<llvm::Value* const> functions) {
  std::vector<llvm::Value*> products;
  std::size_t steps = 0;
  for (llvm::Value* function : functions) {
    // Such as gemm_F32_6x6x8_..., with its rows, terms and columns.
    const std::vector<std::string_view> words = split(llvm::name_of(function), "_x");
    if (words.size() < 5 || words[0] != "gemm") continue;
    products.push_back(function);
    steps += llvm::users_of(function).size() * parse_number<std::size_t>(words[2]).value() *
             parse_number<std::size_t>(words[3]).value();
  }
  for (llvm::Value* function : products)
    llvm::add_attribute(function,
                        steps <= most_inlined_product_steps ? "alwaysinline" : "noinline");
}

}  // namespace

KernelCode compile_kernel(std::vector<Slice> buffers, std::span<const Slice> shared) {
  llvm::Module* module = llvm::read_bitcode(llvm::deferred_kernel().bitcode);
  const std::vector<llvm::Value*> functions = llvm::functions_of(module);
  make_locals(functions.at(0), buffers, shared);
  inline_products(functions);
  choose_unrolling(functions);
  return {llvm::compile_deferred(module), std::move(buffers)};
}

}  // namespace pjrun::direct
