#include "engine/direct/llvm/ir.h"

#include <array>
#include <bit>

#include "base/fail.h"
#include "base/memory.h"
#include "engine/direct/llvm/binding.h"

namespace pjrun::llvm {

/// An instruction's operands lie just before it.
struct Use {
  const Value* value;
  const Use* next;
  const void* previous;
  Value* user;
};

struct Value {
  std::uint8_t kind;
  const void* type;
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

std::optional<std::int64_t> second_operand_of(const Value* instruction) {
  const Value* operand = reinterpret_cast<const Use*>(instruction)[-1].value;
  if (operand->kind != constant_int_kind) return std::nullopt;
  return reinterpret_cast<const ConstantInt*>(operand)->value;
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
       InsertPosition{node_at(before, instructions_in_block.node)});
  return alloca;
}

}  // namespace pjrun::llvm
