/* The C API, from C. Usage, in the fixtures' folder: pjrun_c_api_test CACHE */

#include <pjrun/c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(int holds, int line) {
  if (holds) return;
  fprintf(stderr, "the check on line %d failed\n", line);
  exit(1);
}

static int gives(pjrun_error* error, pjrun_code code, const char* words) {
  const int as_expected =
      pjrun_error_code(error) == code && strstr(pjrun_error_message(error), words) != NULL;
  if (!as_expected)
    fprintf(stderr, "%d: %s\n", pjrun_error_code(error), pjrun_error_message(error));
  pjrun_error_free(error);
  return as_expected;
}

#define CHECK(condition) check(condition, __LINE__)
#define OK(call) CHECK(gives(call, PJRUN_OK, ""))

static void count_choices(void* count, pjrun_log_level level, const char* message) {
  *(int*)count += level == PJRUN_LOG_INFO && strstr(message, "engine, because") != NULL;
}

static void feeds_back_with_a_weight(const pjrun_runtime* runtime) {
  pjrun_function* add = NULL;
  OK(pjrun_load(runtime, "add.jaxexport", PJRUN_ENGINE_AUTO, &add));
  size_t b = 0;
  pjrun_leaf leaf;
  OK(pjrun_function_find(add, PJRUN_INPUT, "b", &b));
  OK(pjrun_function_leaf(add, PJRUN_INPUT, b, &leaf));
  CHECK(b == 1 && strcmp(leaf.dtype, "float32") == 0 && leaf.rank == 1 && leaf.shape[0] == 4);
  CHECK(pjrun_function_count(add, PJRUN_OUTPUT) == 1 &&
        pjrun_function_engine(add) != PJRUN_ENGINE_AUTO);
  const float step[4] = {1, 2, 3, 4};
  OK(pjrun_function_bind(add, b, "float32", step, sizeof step));

  pjrun_call* call = NULL;
  OK(pjrun_call_create(add, &call));
  pjrun_function_free(add);
  CHECK(gives(pjrun_call_run(call), PJRUN_FAILED_PRECONDITION, "never set"));
  void* input = NULL;
  const void* output = NULL;
  CHECK(gives(pjrun_call_input(call, 0, "int32", sizeof step, &input), PJRUN_INVALID_ARGUMENT,
              "float32[4]"));
  CHECK(
      gives(pjrun_call_input(call, 0, "float32", 32, &input), PJRUN_INVALID_ARGUMENT, "32 bytes"));
  CHECK(gives(pjrun_call_output(call, 1, "float32", 16, &output), PJRUN_NOT_FOUND, "no result 1"));
  OK(pjrun_call_input(call, 0, "float32", sizeof step, &input));
  OK(pjrun_call_output(call, 0, "float32", sizeof step, &output));
  OK(pjrun_call_feed_back(call, 0, 0));
  ((float*)input)[3] = 100;
  for (int run = 0; run < 5; ++run) OK(pjrun_call_run(call));
  CHECK(((const float*)output)[3] == 120);
  OK(pjrun_call_leave_on_device(call, 0));
  OK(pjrun_call_mark_unchanged(call, 0));
  OK(pjrun_call_submit(call));
  CHECK(gives(pjrun_call_run(call), PJRUN_FAILED_PRECONDITION, "wait"));
  OK(pjrun_call_wait(call));
  OK(pjrun_call_output(call, 0, "float32", sizeof step, &output));
  CHECK(((const float*)output)[3] == 124);
  pjrun_call_free(call);
}

static void cancels_the_next_run(const pjrun_runtime* runtime) {
  pjrun_function* integrate = NULL;
  CHECK(gives(
      pjrun_load_with_flags(runtime, "integrate.jaxexport", PJRUN_ENGINE_AUTO, 64, &integrate),
      PJRUN_INVALID_ARGUMENT, "no such flag"));
  OK(pjrun_load_with_flags(runtime, "integrate.jaxexport", PJRUN_ENGINE_AUTO,
                           PJRUN_LOAD_CANCELLABLE, &integrate));
  pjrun_call* call = NULL;
  OK(pjrun_call_create(integrate, &call));
  OK(pjrun_call_set_inputs(call, "integrate.inputs.npz"));
  CHECK(gives(pjrun_call_feed_back_paths(call, "result", "absent"), PJRUN_NOT_FOUND, "absent"));
  OK(pjrun_call_feed_back_paths(call, "result", "state"));
  OK(pjrun_call_cancel(call));
  CHECK(gives(pjrun_call_run(call), PJRUN_CANCELLED, "cancel"));
  OK(pjrun_call_run(call));
  pjrun_call_free(call);
  pjrun_function_free(integrate);
}

static void fixes_symbolic_shapes(const pjrun_runtime* runtime) {
  pjrun_function* symbolic = NULL;
  pjrun_function* fixed = NULL;
  const char* const variables[] = {"batch", "width"};
  const int64_t values[] = {3, 2};
  OK(pjrun_load(runtime, "symbolic.jaxexport", PJRUN_ENGINE_AUTO, &symbolic));
  OK(pjrun_function_specialize(symbolic, variables, values, 2, &fixed));
  pjrun_leaf leaf;
  OK(pjrun_function_leaf(fixed, PJRUN_INPUT, 0, &leaf));
  CHECK(leaf.bytes == 24);
  pjrun_function_free(symbolic);
  pjrun_function_free(fixed);
}

static void folds_and_maps_weights(const pjrun_runtime* runtime) {
  const char* const weights = "dense.weights.safetensors";
  pjrun_function* mapped = NULL;
  pjrun_function* folded = NULL;
  OK(pjrun_load(runtime, "dense.jaxexport", PJRUN_ENGINE_AUTO, &mapped));
  OK(pjrun_function_bind_mapped(mapped, weights));
  OK(pjrun_load_folded(runtime, "dense.jaxexport", weights, PJRUN_ENGINE_AUTO, &folded));
  CHECK(gives(pjrun_function_bind_mapped(folded, weights), PJRUN_FAILED_PRECONDITION, "folded"));
  pjrun_function_free(mapped);
  pjrun_function_free(folded);
}

static void refuses_bad_input(const pjrun_runtime* runtime) {
  pjrun_function* function = NULL;
  CHECK(gives(pjrun_load(runtime, "absent", PJRUN_ENGINE_AUTO, &function), PJRUN_NOT_FOUND,
              "absent"));
  CHECK(gives(pjrun_load_from_memory(runtime, "junk", 4, PJRUN_ENGINE_AUTO, &function),
              PJRUN_INVALID_ARGUMENT, "jax.export"));
  CHECK(gives(pjrun_load(NULL, "add.jaxexport", PJRUN_ENGINE_AUTO, &function),
              PJRUN_INVALID_ARGUMENT, "null"));
  CHECK(gives(pjrun_call_run(NULL), PJRUN_INVALID_ARGUMENT, "null"));
  CHECK(function == NULL);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  int choices = 0;
  const pjrun_options options = {.size = sizeof options,
                                 .cache_directory = argv[1],
                                 .log = count_choices,
                                 .log_context = &choices};
  pjrun_runtime* runtime = NULL;
  OK(pjrun_runtime_create(&options, &runtime));
  feeds_back_with_a_weight(runtime);
  cancels_the_next_run(runtime);
  fixes_symbolic_shapes(runtime);
  folds_and_maps_weights(runtime);
  refuses_bad_input(runtime);
  pjrun_runtime_free(runtime);
  CHECK(choices == 5);
  return 0;
}
