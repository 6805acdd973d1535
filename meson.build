project(
  'accelplan', 'c', 'cpp',
  version: '0.1.0',
  meson_version: '>=1.3',
  default_options: [
    'c_std=c11', 'cpp_std=c++20', 'warning_level=2', 'buildtype=release', 'optimization=2',
    # Parsing the standard headers costs more than compiling our code, so each folder is built in a few batches.
    'unity=on', 'unity_size=20',
  ],
)

abi_major = '1'
cpp = meson.get_compiler('cpp')
python = find_program('python3')

# Designated initializers leave members at their defaults on purpose.
add_project_arguments('-Wno-missing-field-initializers', '-ffunction-sections', '-fdata-sections', language: 'cpp')

# Code that no scheduler calls in a loop is optimized less, which saves a third of its build time.
lightly_optimized = get_option('optimization') in ['2', '3'] ? ['optimization=1'] : []

# At run time the library needs only libc, libm and the C++ runtime: headers or static archives for the rest.
json_dep = dependency('nlohmann_json', include_type: 'system')
fmt_dep = dependency('fmt', include_type: 'system').partial_dependency(includes: true)
yaml_dep = dependency('yaml-0.1', static: true, include_type: 'system')
xml_dep = dependency('pugixml', static: true, include_type: 'system')
system_deps = [dependency('threads'), dependency('dl')]

subdir('include')
subdir('data')
subdir('src')
subdir('capi')
if get_option('cli')
  subdir('cli')
endif
if get_option('python') or get_option('java')
  subdir('bindings')
endif
if get_option('tests')
  subdir('tests')
endif
