#include "bindings/python/callable.h"

#include "runtime/function_state.h"

namespace pjrun::python {
namespace {

// A larger argument is read where it is. Copying a smaller one costs little, and aligns it.
constexpr std::size_t most_copied_bytes = std::size_t{64} << 10;

template <class Make>
nb::tuple tuple_of(std::size_t count, const Make& make) {
  auto items = nb::steal<nb::tuple>(PyTuple_New(static_cast<Py_ssize_t>(count)));
  if (!items.is_valid()) throw nb::python_error();
  for (std::size_t i = 0; i < count; ++i)
    PyTuple_SetItem(items.ptr(), static_cast<Py_ssize_t>(i), make(i).release().ptr());
  return items;
}

}  // namespace

Callable::Callable(Function function) : function_(std::move(function)) {
  for (const Leaf& leaf : function_.inputs()) input_types_.emplace_back(leaf.type);
  for (const Leaf& leaf : function_.outputs()) output_types_.emplace_back(leaf.type);
}

std::vector<std::size_t> Callable::free_inputs() const {
  return free_inputs_of(WeightStore::Reader(*function_.state().weights).newest());
}

nb::object Callable::try_call(const nb::tuple& arguments, nb::handle number_types, bool narrows) {
  if (function_.state().specializer) return nb::none();
  if (spare_calls_.empty()) spare_calls_.push_back(function_.prepare());
  const std::vector<std::size_t>& inputs = spare_calls_.back().state().free_inputs();
  if (inputs.size() != arguments.size()) return nb::none();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const nb::handle number_type =
        number_types.is_none() ? number_types : nb::borrow<nb::tuple>(number_types)[i];
    if (number_type.is_none() ? !input_types_[inputs[i]].matches(arguments[i], narrows)
                              : !nb::handle(arguments[i]).type().is(number_type))
      return nb::none();
  }

  Call call = std::move(spare_calls_.back());
  spare_calls_.pop_back();
  Call::State& state = call.state();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const NumpyType& type = input_types_[inputs[i]];
    const std::span<std::byte> memory = state.writable_input(inputs[i], /*keeps_values=*/false);
    if (memory.size() > most_copied_bytes && function_.engine() == Engine::direct) {
      const std::byte* theirs = type.memory_of(arguments[i]);
      state.read_in_place(inputs[i], theirs);
      if (theirs != nullptr) continue;
    }
    type.store(arguments[i], memory);
  }
  {
    const nb::gil_scoped_release released;
    state.run();
  }
  nb::tuple results = tuple_of(output_types_.size(), [&](std::size_t i) {
    return output_types_[i].copy_of(state.output(i));
  });
  spare_calls_.push_back(std::move(call));
  return results;
}

nb::tuple Callable::call(const nb::tuple& arguments) const {
  std::vector<ArrayView> views;
  for (const nb::handle argument : arguments) views.push_back(view_of(argument));
  std::vector<Array> results;
  {
    const nb::gil_scoped_release released;
    results = function_.call(views);
  }
  return tuple_of(results.size(), [&](std::size_t i) { return to_numpy(std::move(results[i])); });
}

}  // namespace pjrun::python
