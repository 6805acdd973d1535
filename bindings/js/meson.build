# The library as WebAssembly, and the code that loads it. scripts/javascript.sh makes the package of them.
exports = custom_target(
  output: 'exports.txt',
  depfile: 'exports.d',
  command: [python, '-B', files('../../codegen/typescript.py'), 'exports', '@OUTPUT@', '@DEPFILE@'],
)

link_args = [
  '--no-entry', '-sEXPORTED_FUNCTIONS=@' + exports.full_path(), '-sEXPORTED_RUNTIME_METHODS=HEAPU8,FS,ENV',
  '-sMODULARIZE', '-sEXPORT_ES6', '-sALLOW_MEMORY_GROWTH', '-sSTACK_SIZE=1MB', '-sDYNAMIC_EXECUTION=0',
  '-sINCOMING_MODULE_JS_API=instantiateWasm,preRun', '-Wno-version-check',
]
# Both loaders take the first one's module, so the second is spared the optimizer. From -O3 on, names would differ.
loaders = {
  'accelplan': ['-O2', '-sENVIRONMENT=web,worker', '-lworkerfs.js'],
  'accelplan-node': ['-O1', '-sENVIRONMENT=node', '-sNODERAWFS'],
}
foreach name, own_args : loaders
  executable(
    name,
    name_suffix: 'mjs',
    link_whole: capi_part,
    link_args: link_args + own_args,
    link_depends: exports,
    link_language: 'cpp',
  )
endforeach
