sources = files('selection.cpp')
