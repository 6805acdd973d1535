fuzz_targets = files('checks.cpp', 'targets.cpp')

test('fuzz', executable(
  'test_fuzz', fuzz_targets, 'replay.cpp',
  include_directories: '..',
  link_with: test_main,
  dependencies: [boost_test_dep, accelplan_dep, json_dep],
  override_options: ['optimization=0'],
))

# For scripts/fuzz. Only the library is instrumented, so that the search follows its branches alone.
if cpp.get_id() == 'clang'
  executable(
    'fuzzer', fuzz_targets, 'fuzzer.cpp',
    cpp_args: '-fno-sanitize=fuzzer-no-link,undefined',
    link_args: '-fsanitize=fuzzer',
    dependencies: [accelplan_dep, json_dep],
    build_by_default: false,
  )
endif
