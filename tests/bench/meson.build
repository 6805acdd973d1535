# Each is <name>.cpp, built as bench_<name>.
benchmark_names = [
  'bindings',
  'checkpoints',
  'foundations',
  'growth',
  'imports',
  'llama_cpp',
  'lookups',
  'placement',
  'plan',
  'traffic', 'training',
  'web',
]

benchmarks = [accelplan_cli]
foreach name : benchmark_names
  benchmarks += executable(
    'bench_' + name, name + '.cpp',
    dependencies: [accelplan_dep, system_deps] + (name == 'imports' ? [yaml_dep] : []),
    build_by_default: false,
  )
endforeach
benchmarks += executable('bench_empty', 'empty.cpp', link_args: '-Wl,--no-as-needed', build_by_default: false)
alias_target('benchmarks', benchmarks)
