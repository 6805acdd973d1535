sources = files(
  'document.cpp',
  'document_builder.cpp',
  'embedded.cpp',
  'error.cpp',
  'figures.cpp',
  'file.cpp',
  'folder.cpp',
  'json.cpp',
  'lasting.cpp',
  'render.cpp',
  'replace_file.cpp',
  'suggest.cpp',
  'text.cpp',
  'units.cpp',
  'yaml.cpp',
)

# Apart from the batches: one includes fmt's headers in another mode, and ninja would notice a change of the other only
# in its next run, since a batch names it by another path.
core_parts += static_library(
  'accelplan_unbatched', 'format.cpp', embedded_source,
  include_directories: core_include,
  dependencies: fmt_dep,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: ['unity=off'] + lightly_optimized,
)
