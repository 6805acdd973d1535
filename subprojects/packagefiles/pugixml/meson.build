project('pugixml', 'cpp')

pugixml_dep = declare_dependency(
  include_directories: 'src',
  link_with: static_library('pugixml', 'src/pugixml.cpp', gnu_symbol_visibility: 'hidden'),
)
