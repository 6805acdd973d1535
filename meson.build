project(
  'accelplan', 'c', 'cpp',
  version: '0.2.0',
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
is_wasm = host_machine.system() == 'emscripten'

# Designated initializers leave members at their defaults on purpose.
add_project_arguments('-Wno-missing-field-initializers', '-ffunction-sections', '-fdata-sections', language: 'cpp')

is_mac = host_machine.system() == 'darwin'
if is_mac
  add_project_arguments('-Dsecure_getenv=getenv', language: 'cpp')  # macOS has only this one.
endif
drop_unused_code = is_mac ? '-Wl,-dead_strip' : '-Wl,--gc-sections'

# clang blames us for a deprecated function that libstdc++ 12's own stable_sort calls.
if cpp.get_id() == 'clang' and cpp.get_define('_GLIBCXX_RELEASE', prefix: '#include <version>') == '12'
  add_project_arguments('-Wno-deprecated-declarations', language: 'cpp')
endif

# Code that no scheduler calls in a loop is optimized less, which saves a third of its build time.
lightly_optimized = get_option('optimization') in ['2', '3'] ? ['optimization=1'] : []

# At run time the library needs only libc, libm and the C++ runtime: headers or static archives for the rest.
# What the system lacks comes from subprojects/. Each is listed with Debian's package for it.
packages = {
  'nlohmann_json': 'nlohmann-json3-dev',
  'fmt': 'libfmt-dev',
  'yaml-0.1': 'libyaml-dev',
  'pugixml': 'libpugixml-dev',
}
if get_option('cli')
  packages += {'CLI11': 'libcli11-dev', 'libcurl': 'libcurl4-openssl-dev'}
endif
found = {}
missing = []
foreach name, package : packages
  each = dependency(
    name,
    static: name in ['yaml-0.1', 'pugixml'], include_type: 'system', required: false, allow_fallback: true,
  )
  found += {name: each}
  missing += each.found() ? [] : package
endforeach
if missing.length() > 0
  error(
    'Some dependencies are not installed, and could not be downloaded. On Debian or Ubuntu, run:\n\n' +
    '  sudo apt-get install pkg-config ' + ' '.join(missing) + '\n',
  )
endif
json_dep = found['nlohmann_json']
fmt_dep = found['fmt'].partial_dependency(compile_args: true, includes: true)
yaml_dep = found['yaml-0.1']
xml_dep = found['pugixml']
system_deps = is_wasm ? [] : [dependency('threads'), dependency('dl')]

subdir('include')
subdir('data')
subdir('src')
subdir('capi')
if get_option('cli')
  subdir('web')
  subdir('cli')
endif
if get_option('python') or get_option('java')
  subdir('bindings')
endif
if is_wasm
  subdir('bindings/js')
endif
if get_option('tests')
  subdir('tests')
endif
