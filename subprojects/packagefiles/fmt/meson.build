project('fmt')

# Headers only: accelplan compiles what it needs of them itself.
fmt_dep = declare_dependency(include_directories: 'include')
