project('libyaml', 'c', version: '0.2.5')

numbers = meson.project_version().split('.')
yaml_library = static_library(
  'yaml',
  'src/api.c', 'src/dumper.c', 'src/emitter.c', 'src/loader.c',
  'src/parser.c', 'src/reader.c', 'src/scanner.c', 'src/writer.c',
  c_args: [
    '-D_POSIX_C_SOURCE=200809L',  # strdup
    '-DYAML_VERSION_STRING="@0@"'.format(meson.project_version()),
    '-DYAML_VERSION_MAJOR=' + numbers[0],
    '-DYAML_VERSION_MINOR=' + numbers[1],
    '-DYAML_VERSION_PATCH=' + numbers[2],
  ],
  include_directories: 'include',
  gnu_symbol_visibility: 'hidden',
  override_options: ['unity=off'],
)
yaml_dep = declare_dependency(include_directories: 'include', link_with: yaml_library)
