# Stand-ins for NVIDIA's library, which tests/cli/test_local.py puts on the library path. One is an older driver's.
# As in the real one, their types have other names than ours, which UBSan would report.
unchecked_calls = meson.get_compiler('c').get_supported_arguments('-fno-sanitize=function')
foreach driver, flags : {'new': [], 'old': ['-DOLD_DRIVER']}
  shared_module('nvml_' + driver, 'nvml_stand_in.c', c_args: flags + unchecked_calls, override_options: ['unity=off'])
endforeach

sources = files('amdgpu.cpp', 'mac.cpp')
