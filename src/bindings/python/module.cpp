// pjrun._core, which python/pjrun/_core.pyi describes.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings/python/prepared_call.h"
#include "kernels/ffi/registry.h"
#include "runtime/function_state.h"
#include "support/fail.h"
#include "support/host.h"
#include "support/text.h"

namespace pjrun::python {
namespace {

namespace fs = std::filesystem;

/// A path or an index.
using Which = std::variant<std::int64_t, std::string_view>;

Selector selector_for(const Which& which) {
  return std::visit([](auto value) { return Selector(value); }, which);
}

/// A file's names may be any bytes.
nb::str to_python(std::string_view text) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

nb::list to_python(const Leaves& leaves) {
  nb::list all;
  for (const Leaf& leaf : leaves)
    all.append(nb::make_tuple(to_python(leaf.name), to_string(leaf.type.element()),
                              nb::tuple(nb::cast(leaf.type.shape())), leaf.dimensions));
  return all;
}

nb::tuple to_python(const Pytree& tree) {
  constexpr std::array kinds = {"leaf", "none", "tuple", "list", "dict", "custom"};
  nb::list keys;
  nb::list children;
  for (const std::string& key : tree.keys) keys.append(to_python(key));
  for (const Pytree& child : tree.children) children.append(to_python(child));
  return nb::make_tuple(kinds.at(std::to_underlying(tree.kind)), keys, children);
}

/// From a file's path, or a dictionary of arrays.
std::vector<StoredArray> arrays_in(nb::handle given) {
  if (!nb::isinstance<nb::dict>(given)) return list_arrays(nb::cast<fs::path>(given));
  std::vector<NamedArray> arrays;
  for (const auto [name, array] : nb::borrow<nb::dict>(given)) {
    const ArrayView view = view_of(array);
    arrays.push_back({nb::cast<std::string>(name),
                      Array({view.element(), Shape(std::from_range, view.shape().value())}, view)});
  }
  return as_stored(std::move(arrays));
}

std::vector<NamedArray> read_arrays_in(nb::handle given) {
  return {std::from_range, arrays_in(given) | std::views::transform(&StoredArray::read)};
}

Engine engine_named(std::string_view name) {
  for (const Engine engine : {Engine::automatic, Engine::direct, Engine::pjrt}) {
    if (to_string(engine) == name) return engine;
  }
  reject("the engines are auto, direct and pjrt, and there is no '{}'", printable(name));
}

Callable load(const std::variant<nb::bytes, fs::path>& source, LoadOptions options,
              std::optional<int> threads, nb::handle folded) {
  const auto* bytes = std::get_if<nb::bytes>(&source);
  const std::string name = bytes != nullptr ? "the model" : std::get<fs::path>(source).native();
  const SharedBytes file(bytes != nullptr ? std::string(bytes->c_str(), bytes->size()) : "");
  std::optional<std::vector<StoredArray>> weights;
  if (!folded.is_none()) weights = arrays_in(folded);
  return Callable(while_doing("cannot load " + name, [&] {
    const nb::gil_scoped_release released;
    const Runtime runtime =
        threads ? Runtime({.cpu = {.thread_count = threads}}) : Runtime::global();
    Recipe recipe = runtime.state().recipe_for(
        bytes != nullptr ? Model(file, options.vjp_order) : Model::read(name, options.vjp_order),
        options);
    if (weights)
      recipe.fold(weights_by_input(recipe.program.info().signature.inputs, std::move(*weights),
                                   runtime.state().options.on_warning));
    return recipe.load();
  }));
}

void define_error(const nb::module_& module) {
  static constexpr std::array codes = {
      "invalid_argument",   "not_found",         "failed_precondition", "unimplemented",
      "resource_exhausted", "permission_denied", "deadline_exceeded",   "unavailable",
      "internal",           "cancelled"};
  static_assert(codes.size() == std::to_underlying(ErrorCode::cancelled) + 1);
  // It lives as long as the process.
  PyObject* const type = PyErr_NewException("pjrun.Error", PyExc_RuntimeError, nullptr);
  module.attr("Error") = nb::handle(type);
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* payload) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Error& error) {
          const nb::handle kind(static_cast<PyObject*>(payload));
          const nb::object exception = kind(to_python(error.what()));
          exception.attr("code") = codes.at(std::to_underlying(error.code()));
          PyErr_SetObject(kind.ptr(), exception.ptr());
        }
      },
      type);
}

void define_function(nb::module_& module) {
  nb::class_<Callable>(module, "Function")
      .def("try_call", &Callable::try_call, nb::arg(), nb::arg().none(), nb::arg())
      .def("call", &Callable::call)
      .def("free_inputs", &Callable::free_inputs)
      .def("inputs", [](Callable& self) { return to_python(self.function().inputs()); })
      .def("outputs", [](Callable& self) { return to_python(self.function().outputs()); })
      .def("trees",
           [](Callable& self) -> nb::object {
             const auto& trees = self.function().state().trees;
             if (!trees) return nb::none();
             return nb::make_tuple(to_python(trees->inputs), to_python(trees->outputs));
           })
      .def("engine", [](Callable& self) { return to_string(self.function().engine()); })
      .def("hazards",
           [](Callable& self) {
             const RealTimeHazards all = self.function().executable().hazards;
             return nb::make_tuple(to_python(all.allocates), to_python(all.locks),
                                   to_python(all.runs_unbounded));
           })
      .def("bind",
           [](Callable& self, nb::handle weights) {
             self.function().state().bind_by_name(arrays_in(weights));
           })
      .def("specialize", [](Callable& self, const Dimensions& values) {
        return Callable([&] {
          const nb::gil_scoped_release released;
          return self.function().specialize(values);
        }());
      });

  module.def(
      "load",
      [](const std::variant<nb::bytes, fs::path>& source, nb::handle folded, std::string device,
         std::string_view engine, std::optional<int> threads, int vjp_order, bool real_time,
         bool cancellable, bool check_nan, bool profile_lines) {
        return load(source,
                    {.engine = engine_named(engine),
                     .device = std::move(device),
                     .vjp_order = vjp_order,
                     .real_time = real_time,
                     .cancellable = cancellable,
                     .check_nan = check_nan,
                     .profile_lines = profile_lines},
                    threads, folded);
      },
      nb::arg("source"), nb::arg("folded") = nb::none(), nb::arg("device") = "",
      nb::arg("engine") = "auto", nb::arg("threads") = nb::none(), nb::arg("vjp_order") = 0,
      nb::arg("real_time") = false, nb::arg("cancellable") = false, nb::arg("check_nan") = false,
      nb::arg("profile_lines") = false);
}

void define_call(const nb::module_& module) {
  nb::class_<PreparedCall>(module, "Call")
      .def(nb::init<Callable&>())
      .def("run", &PreparedCall::run, "Runs the function once, with the GIL released.")
      .def("cancel", &PreparedCall::cancel,
           "From any thread, makes the run that is under way fail soon, or else the next one.")
      .def(
          "input",
          [](nb::pointer_and_handle<PreparedCall> self, const Which& which) {
            return self.p->input(self.h, selector_for(which));
          },
          "A view of an input's memory, to be written in place.")
      .def(
          "output",
          [](nb::pointer_and_handle<PreparedCall> self, const Which& which) {
            return self.p->output(self.h, selector_for(which));
          },
          "A view of an output's memory, which each run overwrites.")
      .def(
          "feed_back",
          [](PreparedCall& self, const Which& output, const Which& input) {
            self.idle().feed_back({selector_for(output), selector_for(input)});
          },
          nb::arg("output"), nb::arg("input"),
          "After each run, the output becomes the input. They are leaves or matching subtrees.")
      .def("_set_inputs", [](PreparedCall& self,
                             nb::handle arrays) { self.idle().set_inputs(read_arrays_in(arrays)); })
      .def(
          "_profile",
          [](PreparedCall& self, double seconds, const std::optional<fs::path>& trace) {
            const LineProfile profile = self.profile(seconds);
            if (trace) profile.save_trace(*trace);
            nb::list lines;
            for (const LineShare& line : profile.lines)
              lines.append(nb::make_tuple(to_python(line.file), line.line, to_python(line.function),
                                          line.share));
            return nb::make_tuple(profile.call_time.count(), lines);
          },
          nb::arg(), nb::arg().none());
}

void define_files(nb::module_& module) {
  module.def("missing_handlers", [](const nb::bytes& model, const std::string& platform) {
    const Program program{SharedBytes(std::string(model.c_str(), model.size()))};
    std::vector<std::string> missing =
        kernels::missing_handlers(program.info().custom_calls, platform);
    // It is gone once the shapes are known.
    std::erase(missing, "shape_assertion");
    return missing;
  });
  module.def("write_file", [](const fs::path& path, const nb::bytes& contents) {
    while_doing("cannot write " + path.native(), [&] {
      replace_file(path,
                   [&](const File& file) { file.write({contents.c_str(), contents.size()}); });
    });
  });
  module.def("write_arrays", [](const fs::path& path, const nb::dict& arrays) {
    write_arrays(path, read_arrays_in(arrays));
  });
}

}  // namespace
}  // namespace pjrun::python

NB_MODULE(_core, module) {  // NOLINT: the macro's own style
  using namespace pjrun::python;
  import_numpy();
  // This is in lib/pythonX/site-packages/pjrun, and the worker is in lib/pjrun.
  std::vector<std::filesystem::path>& directories = pjrun::support_directories();
  directories = {(directories[0] / "../../../../pjrun").lexically_normal()};
  module.attr("version") = pjrun::version();
  define_error(module);
  define_function(module);
  define_call(module);
  define_files(module);
}
