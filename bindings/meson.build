swig = find_program('swig', version: '>=4.5.1')

swig_functions = custom_target(
  output: 'functions.i',
  depfile: 'functions.d',
  command: [python, files('../codegen/swig.py'), '@OUTPUT@', '@DEPFILE@'],
)
swig_command = [swig, '-c++', '-Werror', '-I' + meson.current_build_dir(), '-I' + meson.current_source_dir()]
swig_interface = files('accelplan.i')

foreach language : ['python', 'java']
  if get_option(language)
    subdir(language)
  endif
endforeach
