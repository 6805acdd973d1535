# Maven compiles the sources and packs the library; see pom.xml.
add_languages('java', native: false)

java_wrapper = custom_target(
  input: [swig_interface, swig_functions],
  output: ['java_wrapper.cpp', 'Raw.java', 'RawJNI.java'],
  depend_files: 'typemaps.i',
  command: [
    swig_command, '-java', '-module', 'Raw', '-package', 'org.accelplan', '-outdir', '@OUTDIR@', '-o', '@OUTPUT0@',
    '@INPUT0@',
  ],
)

java_library = shared_module(
  'accelplan_jni', java_wrapper[0],
  include_directories: public_include,
  dependencies: dependency('jni', version: '>=17', include_type: 'system'),
  link_with: capi_part,
  link_args: package_link_args + cpp.get_supported_link_arguments('-Wl,--no-undefined'),
  gnu_symbol_visibility: 'inlineshidden',
  override_options: ['unity=off', 'werror=false'],  # SWIG wrote it
)

java_sources = custom_target(
  output: 'facade.stamp',
  depfile: 'facade.d',
  command: [python, files('../../codegen/java.py'), '@OUTPUT@', '@DEPFILE@'],
)
alias_target('java', java_library, java_sources)
