// What it costs to start any program that links the C++ library.
int main() {}
