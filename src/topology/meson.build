sources = files(
  'bind_mesh.cpp',
  'fabric.cpp',
  'layout.cpp',
  'link_speed.cpp',
  'names.cpp',
  'saved_reader.cpp',
  'saved_writer.cpp',
  'sources.cpp',
  'topology.cpp',
  'view.cpp',
)
