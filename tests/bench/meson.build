# native.py loads the two libraries. They are apart, so that no peer's code is linked with ours.
shared_library(
  'bench_engine',
  'native/engine.c',
  'native/timing.c',
  dependencies: host_dep,
)
shared_library('bench_library', 'native/library.c', 'native/timing.c', dependencies: axdsp_dep)
shared_library(
  'bench_peers',
  'native/peers.c',
  'native/timing.c',
  dependencies: [dependency('fftw3f'), dependency('openblas'), cc.find_library('liquid'), math_dep],
)
executable('bench_echo', 'native/echo.c', 'native/timing.c', dependencies: dependency('openssl'))
shared_module('twin', 'native/twin_plugin.c', name_prefix: '', dependencies: processors_dep)
if onnx_prefix != ''
  shared_module('bench_onnx', 'native/bare_onnx.c', 'native/timing.c', c_args: onnx_headers)
endif
shared_module('idle', 'native/idle_plugin.c', name_prefix: '', dependencies: processors_dep)
