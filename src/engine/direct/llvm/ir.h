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
struct Type;
/// A function, a block, an instruction or a constant.
struct Value;

std::string write_bitcode(const Module* module);
/// Into a context of its own.
Module* read_bitcode(std::string_view bitcode);

std::vector<Value*> functions_of(Module* module);
/// Empty for a declaration. The entry comes first.
std::vector<Value*> blocks_of(Value* function);
std::vector<Value*> instructions_of(Value* block);
std::vector<Value*> successors_of(Value* branch);
/// Such as "fadd". Empty unless it is an instruction.
std::string_view opcode_of(const Value* value);
Value* block_of(const Value* instruction);
/// Not of a phi or a switch.
std::vector<Value*> operands_of(const Value* instruction);
const Type* type_of(const Value* value);
std::optional<std::int64_t> integer_of(const Value* value);
/// Of a binary instruction, if it is an integer constant.
std::optional<std::int64_t> second_operand_of(const Value* instruction);
/// If `address` is one into nested arrays, how many of their elements a step of `index` moves it.
std::optional<std::int64_t> stride_of(const Value* index, const Value* address);
std::string_view name_of(const Value* value);
std::vector<Value*> users_of(const Value* value);

void add_attribute(Value* function, std::string_view name);
void drop_metadata(Value* instruction, std::string_view kind);
/// `latch` is the branch back to a loop's start. This replaces its other hints.
void set_loop_hint(Value* latch, std::string_view hint);
void replace_uses(Value* value, Value* replacement);

void set_operand(Value* instruction, unsigned index, Value* operand);

Value* integer_like(const Value* example, std::int64_t value);
Value* poison(const Type* type);
/// With another type and other operands.
Value* insert_copy(const Value* instruction, const Type* type, std::span<Value* const> operands,
                   Value* before);
Value* insert_extraction(Value* vector, Value* lane, Value* before);

void erase_instruction(Value* instruction);
/// Only they may call one another.
void erase_functions(std::span<Value* const> functions);

/// Memory on the stack, aligned as XLA's buffers are.
Value* insert_alloca(std::size_t bytes, Value* before);

}  // namespace pjrun::llvm
