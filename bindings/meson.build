swig = find_program('swig', version: '>=4.5.1')

swig_functions = custom_target(
  output: 'functions.i',
  depfile: 'functions.d',
  command: [python, files('../codegen/swig.py'), '@OUTPUT@', '@DEPFILE@'],
)
swig_command = [swig, '-c++', '-Werror', '-I' + meson.current_build_dir(), '-I' + meson.current_source_dir()]
swig_interface = files('accelplan.i')

# A package holds the core, and exports none of it. Not every linker has these.
package_link_args = cpp.get_supported_link_arguments(
  '-Wl,--exclude-libs,ALL', '-Wl,--gc-sections', '-s',
)

foreach language : ['python', 'java']
  if get_option(language)
    subdir(language)
  endif
endforeach
