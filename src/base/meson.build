sources = files(
  'document.cpp',
  'document_builder.cpp',
  'embedded.cpp',
  'error.cpp',
  'file.cpp',
  'folder.cpp',
  'json.cpp',
  'lasting.cpp',
  'replace_file.cpp',
  'suggest.cpp',
  'text.cpp',
  'units.cpp',
  'yaml.cpp',
) + [embedded_source]

# Apart from the batches, since it includes fmt's headers in another mode.
core_parts += static_library(
  'accelplan_format', 'format.cpp',
  include_directories: core_include,
  dependencies: fmt_dep,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: lightly_optimized,
)
