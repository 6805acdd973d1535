sources = files(
  'allocations.cpp',
  'clusters.cpp',
  'days.cpp',
  'one_machine.cpp',
  'threads.cpp',
)

# For the sanitizers group, which builds only what a cluster needs.
cluster_parts = []
foreach part : core_parts
  if part.name().split('_')[1] in ['unbatched', 'base', 'profile', 'catalog', 'mesh', 'topology', 'place']
    cluster_parts += part
  endif
endforeach
executable(
  'cluster_threads', 'days.cpp', 'threads.cpp',
  include_directories: core_include,
  link_with: [test_main, cluster_parts],
  dependencies: [boost_test_dep, fmt_dep, system_deps],
  build_by_default: false,
)
