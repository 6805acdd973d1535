export_list = custom_target(
  input: 'list_exports.py',
  output: 'exports.inc',
  depfile: 'exports.d',
  command: [python, '-B', '@INPUT@', '@OUTPUT@', '@DEPFILE@'],
  env: {'PYTHONPATH': meson.project_source_root() / 'codegen'},
)

# It is not linked with the library, which it loads and unloads.
executable(
  'host', 'heap.cpp', 'host.cpp', 'library.cpp', 'script.cpp', export_list,
  include_directories: public_include,
  dependencies: system_deps,
  export_dynamic: true,
  override_options: ['optimization=0'],
)
