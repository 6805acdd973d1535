capi_sources = files(
  'base.cpp',
  'catalog.cpp',
  'catalog_builder.cpp',
  'check.cpp',
  'kinds.cpp',
  'launch.cpp',
  'mesh.cpp',
  'mesh_records.cpp',
  'mesh_topology.cpp',
  'model.cpp',
  'cluster.cpp',
  'options.cpp',
  'packing.cpp',
  'place.cpp',
  'plan.cpp',
  'recommendation.cpp',
  'selection.cpp',
  'suggestion.cpp',
  'tensor.cpp',
  'topology.cpp',
  'topology_builder.cpp',
  'triton.cpp',
)

capi_part = static_library(
  'accelplan_capi', capi_sources,
  cpp_args: '-DACCELPLAN_RELEASE="@0@"'.format(meson.project_version()),
  include_directories: public_include,
  dependencies: core_dep,
  gnu_symbol_visibility: 'inlineshidden',
)

# WebAssembly has no shared library: bindings/js links this part itself.
if is_wasm
  subdir_done()
endif

version_script = custom_target(
  output: 'accelplan.map',
  depfile: 'accelplan.map.d',
  command: [python, '-B', files('../codegen/symbols.py'), '@OUTPUT@', '@DEPFILE@'],
)
# Only the C interface is visible in any case. One export that calls another must not reach a second copy of the library,
# which is how macOS binds them anyway.
library_link_args = [drop_unused_code]
if is_mac
  library_link_args += '-Wl,-install_name,@rpath/libaccelplan.' + abi_major + '.dylib'
else
  library_link_args += ['-Wl,--version-script=' + version_script.full_path(), '-Wl,-Bsymbolic-functions']
endif
libaccelplan = shared_library(
  'accelplan',
  link_whole: capi_part,
  link_args: library_link_args,
  link_depends: version_script,
  link_language: 'cpp',
  soversion: abi_major,
  version: abi_major + '.0.0',
  install: true,
)

# The static library needs no other archive: a partial link gathers the core, libyaml and pugixml into one object.
whole_object = executable(
  'accelplan_whole',
  name_suffix: 'o',
  link_whole: capi_part,
  link_args: ['-r', '-nostdlib'],
  link_language: 'cpp',
  override_options: ['b_pie=false'],
)
static_archive = custom_target(
  input: whole_object,
  output: 'libaccelplan.a',
  command: [find_program('ar'), 'rcsD', '@OUTPUT@', '@INPUT@'],
  install: true,
  install_dir: get_option('libdir'),
  install_tag: 'devel',
)

accelplan_dep = declare_dependency(link_with: libaccelplan, include_directories: public_include)
meson.override_dependency('accelplan', accelplan_dep)

import('pkgconfig').generate(
  name: 'accelplan',
  description: 'Plans how a model fits on accelerators',
  libraries: ['-L${libdir}', '-laccelplan'],
  libraries_private: is_mac ? ['-lc++'] : ['-lstdc++', '-lm', '-ldl', '-lpthread'],
)

cmake_dir = get_option('libdir') / 'cmake' / 'accelplan'
cmake_values = {
  'VERSION': meson.project_version(),
  'LIBRARY': is_mac ? f'libaccelplan.@abi_major@.dylib' : f'libaccelplan.so.@abi_major@',
  'INCLUDE_DIR': import('fs').relative_to(
    get_option('prefix') / get_option('includedir'), get_option('prefix') / cmake_dir,
  ),
}
foreach name : ['accelplanConfig.cmake', 'accelplanConfigVersion.cmake']
  configure_file(input: name + '.in', output: name, configuration: cmake_values, install_dir: cmake_dir)
endforeach
