# The library again, with the debug information that abidw reads. Only capi/ needs it.
shared_library(
  'accelplan', capi_sources,
  cpp_args: '-DACCELPLAN_RELEASE="@0@"'.format(meson.project_version()),
  include_directories: public_include,
  dependencies: core_dep,
  link_args: library_link_args,
  link_depends: version_script,
  soversion: abi_major,
  override_options: ['debug=true', 'optimization=0'],
  build_by_default: false,
)
