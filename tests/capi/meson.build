sources = files(
  'catalog_and_tensor.cpp',
  'checkpoint.cpp',
  'cluster.cpp',
  'launch.cpp',
  'mesh_and_selection.cpp',
  'model.cpp',
  'place.cpp',
  'plan.cpp',
)
