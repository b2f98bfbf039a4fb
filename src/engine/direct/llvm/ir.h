#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Reading and editing LLVM's IR, in the plugin's own LLVM.

namespace pjrun::llvm {

struct Module;
/// A function, a block or an instruction.
struct Value;

std::string write_bitcode(const Module* module);
/// Into a context of its own.
Module* read_bitcode(std::string_view bitcode);

std::vector<Value*> functions_of(Module* module);
/// Empty for a declaration. The entry comes first.
std::vector<Value*> blocks_of(Value* function);
std::vector<Value*> instructions_of(Value* block);
std::vector<Value*> successors_of(Value* branch);
/// Of a binary instruction, if it is an integer constant.
std::optional<std::int64_t> second_operand_of(const Value* instruction);
std::string_view name_of(const Value* value);
std::vector<Value*> users_of(const Value* value);

void add_attribute(Value* function, std::string_view name);
void drop_metadata(Value* instruction, std::string_view kind);
/// `latch` is the branch back to a loop's start. This replaces its other hints.
void set_loop_hint(Value* latch, std::string_view hint);
void replace_uses(Value* value, Value* replacement);

void erase_instruction(Value* instruction);
/// Only they may call one another.
void erase_functions(std::span<Value* const> functions);

/// Memory on the stack, aligned as XLA's buffers are.
Value* insert_alloca(std::size_t bytes, Value* before);

}  // namespace pjrun::llvm
