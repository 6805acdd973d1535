# Stand-ins for NVIDIA's library, which tests/cli/test_local.py puts on the library path. One is an older driver's.
foreach driver, flags : {'new': [], 'old': ['-DOLD_DRIVER']}
  shared_module('nvml_' + driver, 'nvml_stand_in.c', c_args: flags, override_options: ['unity=off'])
endforeach

sources = files('amdgpu.cpp')
