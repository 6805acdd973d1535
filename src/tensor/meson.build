sources = files(
  'data_type.cpp',
  'shape.cpp',
)
