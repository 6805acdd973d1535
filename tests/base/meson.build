sources = files('document.cpp', 'file.cpp', 'text.cpp')
