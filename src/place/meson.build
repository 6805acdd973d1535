sources = files(
  'availability.cpp',
  'best_set.cpp',
  'bounded_search.cpp',
  'groups.cpp',
  'link_tables.cpp',
  'machine_choice.cpp',
  'mesh_placement.cpp',
  'network_tree.cpp',
  'ring_search.cpp',
  'vacancy.cpp',
)
