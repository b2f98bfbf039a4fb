#include "pjrun/c_api.h"

#include "pjrun/pjrun.h"
#include "runtime/function_state.h"
#include "runtime/runtime_state.h"

// NOLINTBEGIN(readability-identifier-naming)
struct pjrun_error {
  pjrun::Error error;
};
struct pjrun_runtime {
  pjrun::Runtime runtime;
};
struct pjrun_function {
  pjrun::Function function;
};
struct pjrun_call {
  pjrun::Call call;
};
// NOLINTEND(readability-identifier-naming)

namespace {

using pjrun::Error;
using pjrun::ErrorCode;

static_assert(PJRUN_CANCELLED == static_cast<int>(ErrorCode::cancelled) + 1);
static_assert(PJRUN_ENGINE_PJRT == static_cast<int>(pjrun::Engine::pjrt));

/// For when there is no memory to make another.
pjrun_error out_of_memory = {{ErrorCode::resource_exhausted, "out of memory"}};

template <class Work>
pjrun_error* guarded(const Work& work) noexcept {
  try {
    try {
      work();
      return nullptr;
    } catch (const Error& error) {
      return new pjrun_error{error};
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      return new pjrun_error{{ErrorCode::internal, error.what()}};
    }
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  }
}

void require(bool holds, const std::string& message) {
  if (!holds) throw Error(ErrorCode::invalid_argument, message);
}

template <class T>
T* given(T* pointer, const char* name) {
  if (pointer == nullptr) require(false, std::string(name) + " is null");
  return pointer;
}

/// The handle is null after a failure.
template <class Handle, class Make>
pjrun_error* create(Handle** handle, const Make& make) {
  return guarded([&] {
    *given(handle, "the place for the new handle") = nullptr;
    *handle = new Handle{make()};  // NOLINT(bugprone-unhandled-exception-at-new): guarded
  });
}

const pjrun::Leaves& leaves_of(const pjrun::Function& function, pjrun_side side) {
  return side == PJRUN_INPUT ? function.inputs() : function.outputs();
}

/// Gives the leaf's element type, if it is what the caller takes it for.
pjrun::ElementType check(const pjrun::Leaves& leaves, std::size_t index, const char* dtype,
                         std::size_t bytes) {
  const pjrun::Leaf& leaf = leaves[leaves.index_of(index)];
  if (to_string(leaf.type.element()) != given(dtype, "dtype") ||
      (leaf.dimensions.empty() && leaf.type.byte_size() != bytes)) {
    require(false, leaves.describe(index) + " is " + describe_type(leaf) + ", and was taken for " +
                       std::to_string(bytes) + " bytes of " + dtype);
  }
  return leaf.type.element();
}

pjrun::LoadOptions load_options(pjrun_engine engine) {
  require(static_cast<unsigned>(engine) <= PJRUN_ENGINE_PJRT, "there is no such engine");
  return {.engine = static_cast<pjrun::Engine>(engine)};
}

pjrun::RuntimeOptions runtime_options(const pjrun_options& wanted) {
  require(wanted.size == sizeof wanted, "the options' size must be sizeof(pjrun_options)");
  pjrun::RuntimeOptions options;
  if (wanted.device != nullptr) options.device = wanted.device;
  if (wanted.plugin != nullptr) options.plugins = {wanted.plugin};
  if (wanted.cache_directory != nullptr) options.cache.directory = wanted.cache_directory;
  if (wanted.log != nullptr) {
    const auto at = [wanted](pjrun_log_level level) {
      return [wanted, level](std::string_view text) {
        wanted.log(wanted.log_context, level, std::string(text).c_str());
      };
    };
    options.on_info = at(PJRUN_LOG_INFO);
    options.on_warning = at(PJRUN_LOG_WARNING);
  }
  return options;
}

}  // namespace

const char* pjrun_version() { return pjrun::version(); }

pjrun_code pjrun_error_code(const pjrun_error* error) {
  return error == nullptr ? PJRUN_OK
                          : static_cast<pjrun_code>(static_cast<int>(error->error.code()) + 1);
}

const char* pjrun_error_message(const pjrun_error* error) {
  return error == nullptr ? "" : error->error.what();
}

void pjrun_error_free(pjrun_error* error) {
  if (error != &out_of_memory) delete error;
}

void pjrun_runtime_free(pjrun_runtime* runtime) { delete runtime; }
void pjrun_function_free(pjrun_function* function) { delete function; }
void pjrun_call_free(pjrun_call* call) { delete call; }

pjrun_error* pjrun_runtime_create(const pjrun_options* options, pjrun_runtime** runtime) {
  return create(runtime, [&] {
    return options == nullptr ? pjrun::Runtime() : pjrun::Runtime(runtime_options(*options));
  });
}

pjrun_error* pjrun_load(const pjrun_runtime* runtime, const char* path, pjrun_engine engine,
                        pjrun_function** function) {
  return pjrun_load_with_flags(runtime, path, engine, 0, function);
}

pjrun_error* pjrun_load_with_flags(const pjrun_runtime* runtime, const char* path,
                                   pjrun_engine engine, unsigned flags, pjrun_function** function) {
  return create(function, [&] {
    require(flags < 2 * PJRUN_LOAD_CHECK_NAN, "there is no such flag");
    pjrun::LoadOptions options = load_options(engine);
    options.real_time = (flags & PJRUN_LOAD_REAL_TIME) != 0;
    options.cancellable = (flags & PJRUN_LOAD_CANCELLABLE) != 0;
    options.check_nan = (flags & PJRUN_LOAD_CHECK_NAN) != 0;
    return given(runtime, "the runtime")->runtime.load(given(path, "the path"), options);
  });
}

pjrun_error* pjrun_load_from_memory(const pjrun_runtime* runtime, const void* model, size_t size,
                                    pjrun_engine engine, pjrun_function** function) {
  return create(function, [&] {
    return given(runtime, "the runtime")
        ->runtime.load_from_memory({static_cast<const char*>(given(model, "the model")), size},
                                   load_options(engine));
  });
}

pjrun_error* pjrun_load_folded(const pjrun_runtime* runtime, const char* path,
                               const char* weights_path, pjrun_engine engine,
                               pjrun_function** function) {
  return create(function, [&] {
    return given(runtime, "the runtime")
        ->runtime.state()
        .load_folded(given(path, "the path"),
                     pjrun::list_arrays(given(weights_path, "the weights' path")),
                     load_options(engine));
  });
}

pjrun_engine pjrun_function_engine(const pjrun_function* function) {
  return function == nullptr ? PJRUN_ENGINE_AUTO
                             : static_cast<pjrun_engine>(function->function.engine());
}

size_t pjrun_function_count(const pjrun_function* function, pjrun_side side) {
  return function == nullptr ? 0 : leaves_of(function->function, side).size();
}

pjrun_error* pjrun_function_leaf(const pjrun_function* function, pjrun_side side, size_t index,
                                 pjrun_leaf* leaf) {
  return guarded([&] {
    const pjrun::Leaves& leaves = leaves_of(given(function, "the function")->function, side);
    const pjrun::Leaf& found = leaves[leaves.index_of(index)];
    // The names of element types are literals, and so end in a zero.
    *given(leaf, "the leaf") = {found.name.c_str(), to_string(found.type.element()).data(),
                                found.type.shape().size(), found.type.shape().data(),
                                found.type.byte_size()};
  });
}

pjrun_error* pjrun_function_find(const pjrun_function* function, pjrun_side side, const char* path,
                                 size_t* index) {
  return guarded([&] {
    *given(index, "the index") = leaves_of(given(function, "the function")->function, side)
                                     .index_of(given(path, "the path"));
  });
}

pjrun_error* pjrun_function_bind(pjrun_function* function, size_t input, const char* dtype,
                                 const void* data, size_t bytes) {
  return guarded([&] {
    const pjrun::Leaves& inputs = given(function, "the function")->function.inputs();
    const pjrun::ElementType element = check(inputs, input, dtype, bytes);
    require(inputs[input].dimensions.empty(),
            inputs.describe(input) + " has a symbolic shape; specialize the function first");
    require(data != nullptr || bytes == 0, "the data is null");
    function->function.bind(input, pjrun::ArrayView(element, inputs[input].type.shape(),
                                                    {static_cast<const std::byte*>(data), bytes}));
  });
}

pjrun_error* pjrun_function_bind_file(pjrun_function* function, const char* path) {
  return guarded([&] {
    given(function, "the function")
        ->function.state()
        .bind_by_name(pjrun::list_arrays(given(path, "the path")));
  });
}

pjrun_error* pjrun_function_bind_mapped(pjrun_function* function, const char* path) {
  return guarded([&] {
    given(function, "the function")
        ->function.state()
        .bind_by_name(pjrun::list_arrays(given(path, "the path"), /*maps=*/true));
  });
}

pjrun_error* pjrun_function_specialize(const pjrun_function* function, const char* const* variables,
                                       const int64_t* values, size_t count,
                                       pjrun_function** fixed) {
  return create(fixed, [&] {
    pjrun::Dimensions dimensions;
    for (size_t i = 0; i < count; ++i)
      dimensions[given(given(variables, "the list of variables")[i], "a variable")] =
          given(values, "the list of values")[i];
    return given(function, "the function")->function.specialize(dimensions);
  });
}

pjrun_error* pjrun_call_create(const pjrun_function* function, pjrun_call** call) {
  return create(call, [&] { return given(function, "the function")->function.prepare(); });
}

pjrun_error* pjrun_call_input(pjrun_call* call, size_t index, const char* dtype, size_t bytes,
                              void** data) {
  return guarded([&] {
    check(given(call, "the call")->call.signature().inputs, index, dtype, bytes);
    void*& place = *given(data, "the place for the pointer");
    place = call->call.input_bytes(index).data();
  });
}

pjrun_error* pjrun_call_output(const pjrun_call* call, size_t index, const char* dtype,
                               size_t bytes, const void** data) {
  return guarded([&] {
    check(given(call, "the call")->call.signature().outputs, index, dtype, bytes);
    *given(data, "the place for the pointer") = call->call.output_bytes(index).data();
  });
}

pjrun_error* pjrun_call_feed_back(pjrun_call* call, size_t output, size_t input) {
  return guarded([&] { given(call, "the call")->call.feed_back({output, input}); });
}

pjrun_error* pjrun_call_feed_back_paths(pjrun_call* call, const char* output, const char* input) {
  return guarded([&] {
    given(call, "the call")
        ->call.feed_back({given(output, "the output's path"), given(input, "the input's path")});
  });
}

pjrun_error* pjrun_call_set_inputs(pjrun_call* call, const char* path) {
  return guarded([&] {
    given(call, "the call")->call.set_inputs(pjrun::read_arrays(given(path, "the path")));
  });
}

pjrun_error* pjrun_call_cancel(pjrun_call* call) {
  return guarded([&] { given(call, "the call")->call.cancel(); });
}

pjrun_error* pjrun_call_leave_on_device(pjrun_call* call, size_t output) {
  return guarded([&] { given(call, "the call")->call.leave_on_device(output); });
}

pjrun_error* pjrun_call_mark_unchanged(pjrun_call* call, size_t input) {
  return guarded([&] { given(call, "the call")->call.mark_unchanged(input); });
}

pjrun_error* pjrun_call_run(pjrun_call* call) {
  return guarded([&] { given(call, "the call")->call.run(); });
}

pjrun_error* pjrun_call_submit(pjrun_call* call) {
  return guarded([&] { given(call, "the call")->call.submit(); });
}

pjrun_error* pjrun_call_wait(pjrun_call* call) {
  return guarded([&] { given(call, "the call")->call.wait(); });
}
