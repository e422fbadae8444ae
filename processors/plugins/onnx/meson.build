# The plug-in needs only ONNX Runtime's header, and opens the library when it is loaded.
onnx_prefix = get_option('onnxruntime')
if onnx_prefix == ''
  subdir_done()
endif
onnx_headers = []
foreach folder : ['include', 'include/onnxruntime', 'include/onnxruntime/core/session']
  onnx_headers += ['-isystem', onnx_prefix / folder]
endforeach
cc.has_header('onnxruntime_c_api.h', args: onnx_headers, required: true)
onnx_library = onnx_prefix / 'lib/libonnxruntime.so.1'

onnx_plugin = shared_module(
  'onnx',
  files('inference.c', 'models.c', 'onnx_stage.c'),
  name_prefix: '',
  c_args: onnx_headers + '-DAX_ONNXRUNTIME="@0@"'.format(get_option('wheel') ? 'libonnxruntime.so.1' : onnx_library),
  link_args: '-Wl,--exclude-libs,ALL',
  include_directories: processors_include,
  dependencies: [sodium_dep, cc.find_library('dl', required: false)],
  override_options: 'optimization=3',
  install: not get_option('wheel'),
  install_dir: plugin_dir,
)
