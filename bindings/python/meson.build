interpreter = import('python').find_installation(pure: false)

python_wrapper = custom_target(
  input: [swig_interface, swig_functions],
  output: ['python_wrapper.cpp', 'raw.py'],
  depend_files: 'typemaps.i',
  command: [swig_command, '-python', '-threads', '-outdir', '@OUTDIR@', '-o', '@OUTPUT0@', '@INPUT0@'],
)

interpreter.extension_module(
  '_raw', python_wrapper[0],
  include_directories: public_include,
  link_with: capi_part,
  link_args: package_link_args,
  cpp_args: ['-Wno-unused-parameter', '-Wno-unused-label'],
  override_options: ['unity=off', 'werror=false'],  # SWIG wrote it
  limited_api: '3.10',
  subdir: 'accelplan',
  install_tag: 'python-runtime',
  install: true,
)

custom_target(
  output: ['_api.py', '_enums.py', '_option_types.py', 'records.py'],
  depfile: 'python.d',
  command: [python, files('../../codegen/python.py'), '@OUTPUT0@', '@DEPFILE@'],
  install: true,
  install_dir: interpreter.get_install_dir() / 'accelplan',
  install_tag: 'python-runtime',
)
install_subdir(
  'accelplan',
  exclude_directories: '__pycache__',
  install_dir: interpreter.get_install_dir(),
  install_tag: 'python-runtime',
)
interpreter.install_sources(notices, subdir: 'accelplan')

# A wheel cannot say where a script will find a library, so its command holds the core itself.
if get_option('cli')
  executable(
    'accelplan',
    objects: accelplan_cli.extract_all_objects(recursive: false),
    link_with: [cli_parsers, capi_part],
    link_args: package_link_args,
    link_language: 'cpp',
    install: true,
    install_tag: 'python-runtime',
  )
endif
