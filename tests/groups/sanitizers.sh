# shellcheck shell=bash
# Threads that share a cluster, under ThreadSanitizer.
cluster_threads() {
  build build/thread -Dtests=true -Db_sanitize=thread -Doptimization=0 -Db_lundef=false -- tests/place/cluster_threads ||
    return
  TSAN_OPTIONS=halt_on_error=1 build/thread/tests/place/cluster_threads
}
step "cluster under ThreadSanitizer" cluster_threads
