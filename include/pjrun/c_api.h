/* pjrun for C, and for languages that call C. Link with libpjrun_c.
 *
 * A function that can fail returns null on success, and otherwise an error that the caller frees.
 * A failure leaves nothing else to free. Handles may be freed in any order, and freeing null does
 * nothing. A pjrun_call is for one thread at a time, and the rest is thread-safe. Element types
 * have NumPy's names, such as "float32", and arrays are row-major. */
#ifndef PJRUN_C_API_H
#define PJRUN_C_API_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming) */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct pjrun_error pjrun_error;
typedef struct pjrun_runtime pjrun_runtime;
typedef struct pjrun_function pjrun_function;
typedef struct pjrun_call pjrun_call;

/* As in pjrun/error.h. */
typedef enum {
  PJRUN_OK,
  PJRUN_INVALID_ARGUMENT,
  PJRUN_NOT_FOUND,
  PJRUN_FAILED_PRECONDITION,
  PJRUN_UNIMPLEMENTED,
  PJRUN_RESOURCE_EXHAUSTED,
  PJRUN_PERMISSION_DENIED,
  PJRUN_DEADLINE_EXCEEDED,
  PJRUN_UNAVAILABLE,
  PJRUN_INTERNAL,
  PJRUN_CANCELLED
} pjrun_code;

typedef enum { PJRUN_ENGINE_AUTO, PJRUN_ENGINE_DIRECT, PJRUN_ENGINE_PJRT } pjrun_engine;
/* As in pjrun/options.h. */
enum { PJRUN_LOAD_REAL_TIME = 1, PJRUN_LOAD_CANCELLABLE = 2, PJRUN_LOAD_CHECK_NAN = 4 };
typedef enum { PJRUN_INPUT, PJRUN_OUTPUT } pjrun_side;
typedef enum { PJRUN_LOG_INFO, PJRUN_LOG_WARNING } pjrun_log_level;

/* Zero it, and set `size` to its size. A null member keeps its default. */
typedef struct {
  size_t size;
  const char* device;
  const char* plugin;
  const char* cache_directory;
  void (*log)(void* context, pjrun_log_level level, const char* message);
  void* log_context;
} pjrun_options;

/* An argument or a result. Its pointers last as long as the function. */
typedef struct {
  const char* name;
  const char* dtype;
  size_t rank;
  const int64_t* shape; /* A symbolic dimension is 0. */
  size_t bytes;
} pjrun_leaf;

const char* pjrun_version(void);

pjrun_code pjrun_error_code(const pjrun_error* error);
const char* pjrun_error_message(const pjrun_error* error);
void pjrun_error_free(pjrun_error* error);

/* `options` may be null. */
pjrun_error* pjrun_runtime_create(const pjrun_options* options, pjrun_runtime** runtime);
void pjrun_runtime_free(pjrun_runtime* runtime);

pjrun_error* pjrun_load(const pjrun_runtime* runtime, const char* path, pjrun_engine engine,
                        pjrun_function** function);
/* `flags` is any of PJRUN_LOAD_*, joined by |. */
pjrun_error* pjrun_load_with_flags(const pjrun_runtime* runtime, const char* path,
                                   pjrun_engine engine, unsigned flags, pjrun_function** function);
pjrun_error* pjrun_load_from_memory(const pjrun_runtime* runtime, const void* model, size_t size,
                                    pjrun_engine engine, pjrun_function** function);
/* With the weights in an .npz or .safetensors file bound for good, and built into the code. */
pjrun_error* pjrun_load_folded(const pjrun_runtime* runtime, const char* path,
                               const char* weights_path, pjrun_engine engine,
                               pjrun_function** function);
void pjrun_function_free(pjrun_function* function);

pjrun_engine pjrun_function_engine(const pjrun_function* function);
size_t pjrun_function_count(const pjrun_function* function, pjrun_side side);
pjrun_error* pjrun_function_leaf(const pjrun_function* function, pjrun_side side, size_t index,
                                 pjrun_leaf* leaf);
/* By its pytree path, such as "params.w". */
pjrun_error* pjrun_function_find(const pjrun_function* function, pjrun_side side, const char* path,
                                 size_t* index);

/* Makes inputs weights, which are copied once and shared by every call. */
pjrun_error* pjrun_function_bind(pjrun_function* function, size_t input, const char* dtype,
                                 const void* data, size_t bytes);
/* From an .npz or .safetensors file, by name. */
pjrun_error* pjrun_function_bind_file(pjrun_function* function, const char* path);
/* The same with no copy of a .safetensors file's aligned arrays. Nothing may write to the file. */
pjrun_error* pjrun_function_bind_mapped(pjrun_function* function, const char* path);

/* Fixes symbolic shapes. The new function shares the weights. */
pjrun_error* pjrun_function_specialize(const pjrun_function* function, const char* const* variables,
                                       const int64_t* values, size_t count, pjrun_function** fixed);

pjrun_error* pjrun_call_create(const pjrun_function* function, pjrun_call** call);
void pjrun_call_free(pjrun_call* call);

/* The memory of an input or output, valid for the call's life. `dtype` and `bytes` are what the
 * caller takes it for, and must be right. An input starts as zeros, and now counts as set. */
pjrun_error* pjrun_call_input(pjrun_call* call, size_t index, const char* dtype, size_t bytes,
                              void** data);
pjrun_error* pjrun_call_output(const pjrun_call* call, size_t index, const char* dtype,
                               size_t bytes, const void** data);

/* Sets inputs from an .npz or .safetensors file, by name. */
pjrun_error* pjrun_call_set_inputs(pjrun_call* call, const char* path);

/* After each run, the output becomes the input. */
pjrun_error* pjrun_call_feed_back(pjrun_call* call, size_t output, size_t input);
/* The same for two matching subtrees, such as "result" and "state". */
pjrun_error* pjrun_call_feed_back_paths(pjrun_call* call, const char* output, const char* input);

/* On an accelerator, runs no longer bring the output to the host. Its memory, and that of an input
 * that it is fed back to, are current only from when they are asked for until the next run. */
pjrun_error* pjrun_call_leave_on_device(pjrun_call* call, size_t output);
/* From now on, a change to the input is sure to be seen only if pjrun_call_input was called for it
 * since the last run. */
pjrun_error* pjrun_call_mark_unchanged(pjrun_call* call, size_t input);

/* On the direct engine, this makes no allocation, lock or system call. */
pjrun_error* pjrun_call_run(pjrun_call* call);
/* A run in two halves. Between them, use neither the call nor its memory. */
pjrun_error* pjrun_call_submit(pjrun_call* call);
pjrun_error* pjrun_call_wait(pjrun_call* call);
/* From any thread: makes the run that is under way fail soon, or else the next one. */
pjrun_error* pjrun_call_cancel(pjrun_call* call);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */
#endif
