sources = files(
  'mesh_and_selection.cpp',
  'model.cpp',
)
