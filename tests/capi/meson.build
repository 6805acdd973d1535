sources = files(
  'checkpoint.cpp',
  'mesh_and_selection.cpp',
  'model.cpp',
  'place.cpp',
  'plan.cpp',
)
