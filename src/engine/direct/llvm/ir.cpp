#include "engine/direct/llvm/ir.h"

#include <array>
#include <bit>

#include "base/fail.h"
#include "base/memory.h"
#include "engine/direct/llvm/binding.h"

namespace pjrun::llvm {

/// An instruction's operands lie just before it.
struct Use {
  Value* value;
  const Use* next;
  const void* previous;
  Value* user;
};

struct Type {
  static constexpr std::uint8_t array_kind = 16;

  const void* context;
  std::uint8_t kind;
  const void* members;
  // Only in an array.
  const Type* element;
  std::int64_t length;

  bool is_array() const { return kind == array_kind; }
};

struct Value {
  std::uint8_t kind;
  std::uint8_t flags;
  std::uint16_t details;
  std::uint32_t operand_count : 27;
  const Type* type;
  const Use* first_use;
};

namespace {

struct ListNode {
  ListNode* previous;
  ListNode* next;
};

/// Where a circular list's head lies in its owner, and its nodes in their members.
struct ListLayout {
  std::size_t head;
  std::size_t node;
};
constexpr ListLayout functions_in_module = {0x18, 0x38};
constexpr ListLayout blocks_in_function = {0x48, 0x18};
constexpr ListLayout instructions_in_block = {0x30, 0x18};

ListNode* node_at(void* object, std::size_t offset) {
  return reinterpret_cast<ListNode*>(static_cast<std::byte*>(object) + offset);
}

std::vector<Value*> members_of(void* owner, ListLayout layout) {
  std::vector<Value*> members;
  const ListNode* head = node_at(owner, layout.head);
  for (ListNode* node = head->next; node != head; node = node->next)
    members.push_back(reinterpret_cast<Value*>(reinterpret_cast<std::byte*>(node) - layout.node));
  return members;
}

constexpr std::uint8_t constant_int_kind = 5;
struct ConstantInt {
  Value base;
  std::int64_t value;
};

constexpr std::uint8_t kind_before_opcodes = 29;
struct Instruction {
  Value base;
  ListNode node;
  Value* block;
  std::array<const void*, 3> others;
};

struct GetElementPtr {
  Instruction base;
  const Type* source;
};

std::int64_t elements_in(const Type* type) {
  return type->is_array() ? type->length * elements_in(type->element) : 1;
}

struct MetadataList {
  void** first;
  std::size_t count;
};

/// An empty one.
struct Twine {
  std::array<std::uintptr_t, 4> children = {};
  std::array<std::uint8_t, 2> kinds = {1, 1};
};

struct InsertPosition {
  ListNode* instruction;
  std::uint64_t flags = 0;
};

InsertPosition position_before(Value* instruction) {
  return {node_at(instruction, instructions_in_block.node)};
}

/// Room for a stream, a context, an instruction, or a set of callbacks with none in it.
struct alignas(16) Opaque {
  std::array<std::byte, 256> bytes = {};
};

}  // namespace

std::string write_bitcode(const Module* module) {
  std::string bitcode;
  Opaque stream;
  call(Symbol::string_stream_construct, &stream, &bitcode);
  call(Symbol::write_bitcode, module, &stream, /*keep_use_order=*/false, /*summary=*/nullptr,
       /*make_hash=*/false, /*hash=*/nullptr);
  return bitcode;
}

Module* read_bitcode(std::string_view bitcode) {
  struct MemoryBufferRef {
    StringRef bytes;
    StringRef name;
  };
  auto* context = new Opaque;
  call(Symbol::context_construct, context);
  Opaque callbacks;
  const auto module = call<Owned<Module>>(
      Symbol::read_bitcode, MemoryBufferRef{StringRef(bitcode), StringRef()}, context, &callbacks);
  if (module.failed) fail(ErrorCode::internal, "LLVM cannot read its own bitcode");
  return module.value;
}

std::vector<Value*> functions_of(Module* module) { return members_of(module, functions_in_module); }

std::vector<Value*> blocks_of(Value* function) { return members_of(function, blocks_in_function); }

std::vector<Value*> instructions_of(Value* block) {
  return members_of(block, instructions_in_block);
}

std::vector<Value*> successors_of(Value* branch) {
  std::vector<Value*> blocks(call<unsigned>(Symbol::successor_count, branch));
  for (unsigned i = 0; i < blocks.size(); ++i)
    blocks[i] = call<Value*>(Symbol::successor, branch, i);
  return blocks;
}

std::string_view opcode_of(const Value* value) {
  if (value->kind <= kind_before_opcodes) return {};
  return call<const char*>(Symbol::opcode_name, value->kind - kind_before_opcodes);
}

Value* block_of(const Value* instruction) {
  return reinterpret_cast<const Instruction*>(instruction)->block;
}

std::vector<Value*> operands_of(const Value* instruction) {
  std::vector<Value*> operands;
  for (const Use& use :
       std::span(reinterpret_cast<const Use*>(instruction) - instruction->operand_count,
                 instruction->operand_count))
    operands.push_back(use.value);
  return operands;
}

const Type* type_of(const Value* value) { return value->type; }

std::optional<std::int64_t> integer_of(const Value* value) {
  if (value->kind != constant_int_kind) return std::nullopt;
  return reinterpret_cast<const ConstantInt*>(value)->value;
}

std::optional<std::int64_t> second_operand_of(const Value* instruction) {
  return integer_of(operands_of(instruction).at(1));
}

std::optional<std::int64_t> stride_of(const Value* index, const Value* address) {
  if (opcode_of(address) != "getelementptr") return std::nullopt;
  const std::vector<Value*> operands = operands_of(address);
  const Type* type = reinterpret_cast<const GetElementPtr*>(address)->source;
  std::int64_t stride = 0;
  // The pointer comes first.
  for (std::size_t i = 1; i < operands.size(); ++i) {
    if (i > 1 && !type->is_array()) return std::nullopt;
    if (i > 1) type = type->element;
    if (operands[i] == index) stride += elements_in(type);
  }
  return stride;
}

std::string_view name_of(const Value* value) {
  return call<StringRef>(Symbol::value_name, value).view();
}

std::vector<Value*> users_of(const Value* value) {
  std::vector<Value*> users;
  for (const Use* use = value->first_use; use != nullptr; use = use->next)
    users.push_back(use->user);
  return users;
}

void add_attribute(Value* function, std::string_view name) {
  call(Symbol::add_function_attribute, function,
       call<int>(Symbol::attribute_from_name, StringRef(name)));
}

void drop_metadata(Value* instruction, std::string_view kind) {
  call(Symbol::set_metadata, instruction, StringRef(kind), nullptr);
}

void set_loop_hint(Value* latch, std::string_view hint) {
  enum { uniqued, distinct };
  void* context = call<void*>(Symbol::value_context, latch);
  void* text = call<void*>(Symbol::metadata_string, context, StringRef(hint));
  std::array<void*, 2> members = {
      nullptr, call<void*>(Symbol::metadata_tuple, context, MetadataList{&text, 1}, uniqued,
                           /*create=*/true)};
  void* loop = call<void*>(Symbol::metadata_tuple, context,
                           MetadataList{members.data(), members.size()}, distinct, /*create=*/true);
  // A loop's list starts with itself.
  call(Symbol::replace_metadata_operand, loop, 0U, loop);
  call(Symbol::set_metadata, latch, StringRef("llvm.loop"), loop);
}

void replace_uses(Value* value, Value* replacement) {
  call(Symbol::replace_all_uses, value, replacement);
}

void set_operand(Value* instruction, unsigned index, Value* operand) {
  call(Symbol::set_operand, instruction, index, operand);
}

Value* integer_like(const Value* example, std::int64_t value) {
  return call<Value*>(Symbol::integer_constant, example->type, value, /*is_signed=*/false);
}

Value* poison(const Type* type) { return call<Value*>(Symbol::poison, type); }

Value* insert_copy(const Value* instruction, const Type* type, std::span<Value* const> operands,
                   Value* before) {
  auto* copy = call<Value*>(Symbol::clone_instruction, instruction);
  copy->type = type;
  for (unsigned i = 0; i < operands.size(); ++i) set_operand(copy, i, operands[i]);
  call(Symbol::insert_instruction, copy, position_before(before));
  return copy;
}

Value* insert_extraction(Value* vector, Value* lane, Value* before) {
  auto* extraction = call<Value*>(Symbol::user_allocate, sizeof(Opaque), /*operands=*/2U);
  const Twine name;
  call(Symbol::extract_construct, extraction, vector, lane, &name, position_before(before));
  return extraction;
}

void erase_instruction(Value* instruction) {
  call<InsertPosition>(Symbol::erase_instruction, instruction);
}

void erase_functions(std::span<Value* const> functions) {
  for (Value* function : functions) call(Symbol::delete_body, function, /*drop=*/true);
  for (Value* function : functions) call(Symbol::erase_function, function);
}

Value* insert_alloca(std::size_t bytes, Value* before) {
  void* byte = call<void*>(Symbol::byte_type, call<void*>(Symbol::value_context, before));
  auto* alloca = call<Value*>(Symbol::user_allocate, sizeof(Opaque), /*operands=*/1U);
  const Twine name;
  call(Symbol::alloca_construct, alloca, call<void*>(Symbol::array_type, byte, bytes),
       /*address_space=*/0U, /*count=*/nullptr, std::countr_zero(buffer_alignment), &name,
       position_before(before));
  return alloca;
}

}  // namespace pjrun::llvm
