#include "plan/plan.h"

#include <ranges>

#include "array/xla_types.h"
#include "plan_generated.h"
#include "support/code_table.h"
#include "support/fail.h"
#include "support/memory.h"

namespace pjrun {
namespace {

using flatbuffers::FlatBufferBuilder;
template <class T>
using StoredList = flatbuffers::Vector<flatbuffers::Offset<T>>;

// FlatBuffers stops at 2 GiB.
constexpr std::size_t most_constant_bytes = (std::size_t{2} << 30) - (std::size_t{64} << 20);

void require_sound_plan(bool sound) {
  if (!sound) reject("the direct engine's plan is damaged");
}

std::uint32_t code_of(ElementType element) {
  return second_for(xla_primitive_types, element).value();
}

ElementType element_of(std::uint32_t code) {
  const std::optional<ElementType> element = first_for(xla_primitive_types, code);
  require_sound_plan(element.has_value());
  return *element;
}

/// Writes each item with `write_one`, and then the list of them.
template <class Items, class Write>
auto write_list(FlatBufferBuilder& builder, const Items& items, const Write& write_one) {
  return builder.CreateVector(items | std::views::transform(write_one) |
                              std::ranges::to<std::vector>());
}

auto write_bytes(FlatBufferBuilder& builder, std::string_view bytes) {
  return builder.CreateVector(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
}

auto write_types(FlatBufferBuilder& builder, const std::vector<ArrayType>& types) {
  return write_list(builder, types, [&](const ArrayType& type) {
    return stored::CreateType(builder, code_of(type.element()), builder.CreateVector(type.shape()));
  });
}

flatbuffers::Offset<StoredList<stored::Attribute>> write_attributes(
    FlatBufferBuilder& builder, const std::vector<CallAttribute>& attributes) {
  return write_list(builder, attributes, [&](const CallAttribute& attribute) {
    const auto name = builder.CreateString(attribute.name);
    const auto bytes = builder.CreateString(attribute.bytes);
    return stored::CreateAttribute(builder, name, static_cast<std::uint32_t>(attribute.kind),
                                   code_of(attribute.element), bytes,
                                   write_attributes(builder, attribute.members));
  });
}

std::string_view read_bytes(const flatbuffers::Vector<std::uint8_t>& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::vector<ArrayType> read_types(const StoredList<stored::Type>& list) {
  std::vector<ArrayType> types;
  for (const stored::Type* type : list) {
    // The verifier checks only a list's length for alignment.
    Shape shape;
    for (std::size_t i = 0; i < type->shape()->size(); ++i)
      shape.push_back(
          load_unaligned<std::int64_t>(type->shape()->Data() + i * sizeof(std::int64_t)));
    types.emplace_back(element_of(type->element()), std::move(shape));
  }
  return types;
}

std::vector<CallAttribute> read_attributes(const StoredList<stored::Attribute>& list) {
  std::vector<CallAttribute> attributes;
  for (const stored::Attribute* attribute : list) {
    attributes.push_back({attribute->name()->str(),
                          static_cast<CallAttribute::Kind>(attribute->kind()),
                          element_of(attribute->element()), attribute->bytes()->str(),
                          read_attributes(*attribute->members())});
  }
  return attributes;
}

}  // namespace

SharedBytes write_plan(const Plan& plan) {
  if (plan.constants.size() > most_constant_bytes)
    fail(ErrorCode::unimplemented, "its constants take nearly 2 GiB or more");
  FlatBufferBuilder builder;
  const auto objects = write_list(builder, plan.objects, [&](std::string_view object) {
    return stored::CreateObject(builder, write_bytes(builder, object));
  });
  const auto call_sites = write_list(builder, plan.call_sites, [&](const CallSite& site) {
    const auto target = builder.CreateString(site.target);
    const auto arguments = write_types(builder, site.arguments);
    const auto results = write_types(builder, site.results);
    const auto origin = builder.CreateString(site.origin);
    return stored::CreateCallSite(builder, target, arguments, results,
                                  write_attributes(builder, site.attributes), origin);
  });
  const auto steps = write_list(builder, plan.steps, [&](const StepShare& part) {
    const auto op = builder.CreateSharedString(part.origin.op);
    const auto file = builder.CreateSharedString(part.origin.file);
    return stored::CreateStepShare(builder, part.step, op, file, part.origin.line,
                                   builder.CreateSharedString(part.origin.function), part.share);
  });
  const auto unbounded_loop = builder.CreateString(plan.unbounded_loop);
  const auto op_for_threads = builder.CreateString(plan.op_for_threads);
  const auto entry_name = builder.CreateString(plan.entry_name);
  builder.Finish(stored::CreatePlan(
      builder, objects, entry_name, write_bytes(builder, plan.constants), plan.workspace_bytes,
      plan.stack_bytes, call_sites, plan.thread_workspaces.bytes_each,
      std::min<std::size_t>(plan.thread_workspaces.most_used, UINT16_MAX), plan.code_bytes,
      plan.is_cancellable, unbounded_loop, op_for_threads, steps));
  return SharedBytes(
      std::string(reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()));
}

Plan read_plan(std::string_view bytes) {
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  require_sound_plan(stored::VerifyPlanBuffer(verifier));
  const stored::Plan& root = *stored::GetPlan(bytes.data());
  Plan plan = {.entry_name = root.entry_name()->string_view(),
               .constants = read_bytes(*root.constants()),
               .workspace_bytes = root.workspace_bytes(),
               .thread_workspaces = {root.thread_workspace_bytes(), root.most_thread_workspaces()},
               .stack_bytes = root.stack_bytes(),
               .code_bytes = root.code_bytes(),
               .is_cancellable = root.is_cancellable(),
               .unbounded_loop = root.unbounded_loop()->str(),
               .op_for_threads = root.op_for_threads()->str()};
  for (const stored::StepShare* part : *root.steps()) {
    plan.steps.push_back(
        {part->step(),
         {part->op()->str(), part->file()->str(), part->line(), part->function()->str()},
         part->share()});
  }
  for (const stored::Object* object : *root.objects())
    plan.objects.push_back(read_bytes(*object->bytes()));
  for (const stored::CallSite* site : *root.call_sites()) {
    plan.call_sites.push_back({site->target()->str(), read_types(*site->arguments()),
                               read_types(*site->results()), read_attributes(*site->attributes()),
                               site->origin()->str()});
  }
  return plan;
}

}  // namespace pjrun
