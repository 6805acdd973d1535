project('curl')

# Headers only: the command loads the system's libcurl when it needs it.
curl_dep = declare_dependency(include_directories: 'include')
