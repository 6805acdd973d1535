sources = files('mesh.cpp')
