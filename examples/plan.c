// Plans a model on some hardware.
//
//   cc plan.c $(pkg-config --cflags --libs accelplan) -o plan
//   ./plan llama-3.1-70b p5.48xlarge 32k [--json]
#include <accelplan/accelplan.h>
#include <stdio.h>
#include <string.h>

static void print_summary(const accelplan_plan *plan) {
  int64_t weights = 0;
  accelplan_plan_memory_bytes(plan, ACCELPLAN_MEMORY_KIND_WEIGHTS, -1, &weights, NULL);
  printf("%s: tp %lld, pp %lld, %.2f GiB of weights a device\n", accelplan_plan_fits(plan) ? "fits" : "does not fit",
         (long long)accelplan_plan_tp(plan), (long long)accelplan_plan_pp(plan), (double)weights / (1 << 30));
}

int main(int argc, char **argv) {
  if (argc < 4) {
    fprintf(stderr, "usage: %s PRESET HARDWARE CONTEXT [--json]\n", argv[0]);
    return 2;
  }
  accelplan_error *error = NULL;
  accelplan_model *model = NULL;
  accelplan_topology *topology = NULL;
  accelplan_options *options = NULL;
  accelplan_plan *plan = NULL;
  char *json = NULL;

  // Success is 0, so the first failure ends the chain.
  const int failed = accelplan_model_from_name(argv[1], &model, &error) ||
                     accelplan_topology_from_name(NULL, argv[2], &topology, &error) ||
                     accelplan_options_create(&options, &error) ||
                     accelplan_options_set(options, "context", argv[3], &error) ||
                     accelplan_plan_create(model, topology, options, &plan, &error) ||
                     (argc > 4 && strcmp(argv[4], "--json") == 0 && accelplan_plan_to_json(plan, &json, &error));
  if (failed) {
    fprintf(stderr, "%s\n", accelplan_error_message(error));
  } else if (json != NULL) {
    puts(json);
  } else {
    print_summary(plan);
  }
  const int status = failed ? 2 : !accelplan_plan_fits(plan);

  accelplan_string_free(json);
  accelplan_plan_free(plan);
  accelplan_options_free(options);
  accelplan_topology_free(topology);
  accelplan_model_free(model);
  accelplan_error_free(error);
  return status;
}
