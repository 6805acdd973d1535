public_include = include_directories('.')
install_subdir('accelplan', install_dir: get_option('includedir'))
