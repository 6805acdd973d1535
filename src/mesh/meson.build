sources = files(
  'groups.cpp',
  'mesh.cpp',
  'rank_orders.cpp',
  'records.cpp',
  'saved.cpp',
)
