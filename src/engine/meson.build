sources = files(
  'defaults.cpp',
  'mesh_rules.cpp',
  'profile.cpp',
  'workload.cpp',
)
