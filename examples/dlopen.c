/* Plans a model with no header and no link-time dependency: cc dlopen.c -ldl && ./a.out llama-3.1-70b p5.48xlarge */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void *library;

static void *find(const char *name) {
  void *function = dlsym(library, name);
  if (function == NULL) {
    fprintf(stderr, "%s\n", dlerror());
    exit(2);
  }
  return function;
}

#define FUNCTION(result, name, ...) ((result(*)(__VA_ARGS__))find("accelplan_" name))

int main(int argc, char **argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: %s MODEL HARDWARE\n", argv[0]);
    return 2;
  }
  library = dlopen("libaccelplan.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == NULL) {
    fprintf(stderr, "%s\n", dlerror());
    return 2;
  }
  const int32_t version = FUNCTION(int32_t, "abi_version", void)();
  if (version != 1) {
    fprintf(stderr, "the library has ABI version %d, not 1\n", version);
    return 2;
  }

  void *model = NULL, *topology = NULL, *plan = NULL, *error = NULL;
  const int failed =
      FUNCTION(int32_t, "model_from_name", const char *, void **, void **)(argv[1], &model, &error) ||
      FUNCTION(int32_t, "topology_from_name", void *, const char *, void **, void **)(NULL, argv[2], &topology,
                                                                                      &error) ||
      FUNCTION(int32_t, "plan_create", void *, void *, void *, void **, void **)(model, topology, NULL, &plan, &error);
  if (failed) {
    fprintf(stderr, "%s\n", FUNCTION(const char *, "error_message", void *)(error));
  } else {
    printf("%s, tp %lld\n", FUNCTION(int32_t, "plan_fits", void *)(plan) ? "fits" : "does not fit",
           (long long)FUNCTION(int64_t, "plan_tp", void *)(plan));
  }
  FUNCTION(void, "error_free", void *)(error);
  FUNCTION(void, "plan_free", void *)(plan);
  FUNCTION(void, "topology_free", void *)(topology);
  FUNCTION(void, "model_free", void *)(model);
  return failed ? 2 : 0;
}
