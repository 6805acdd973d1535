sources = files(
  'describe.cpp',
  'device_spec.cpp',
  'runtime.cpp',
  'selection.cpp',
  'trainer.cpp',
  'visibility_read.cpp',
  'visibility_write.cpp',
)
