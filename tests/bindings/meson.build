executable(
  'conformance', 'conformance.cpp',
  dependencies: [accelplan_dep, json_dep],
  override_options: ['optimization=0'],
  build_by_default: false,
)
