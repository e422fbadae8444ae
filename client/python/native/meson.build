# The native module, for the tests and for a wheel. Through the stable ABI one file serves Python 3.10 and later.
# For a wheel, meson-python names the interpreter.
python = import('python').find_installation(
  get_option('wheel') ? '' : 'python3',
  modules: ['numpy'],
  required: get_option('wheel'),
)
if not python.found()
  subdir_done()
endif
python_headers = []
foreach folder : ['sysconfig.get_path("include")', 'numpy.get_include()']
  found = run_command(python, '-c', 'import numpy, sysconfig; print(@0@)'.format(folder), check: true)
  python_headers += ['-isystem', found.stdout().strip()]
endforeach
python_headers += '-DPy_LIMITED_API=0x030A0000'
if not cc.has_header_symbol('Python.h', 'Py_NewRef', args: python_headers, required: get_option('wheel'))
  subdir_done()
endif

shared_module(
  '_axdsp',
  files(
    'bindings.c',
    'python_input.c',
    'python_module.c',
    'python_output.c',
    'python_reading.c',
    'python_session.c',
  ),
  name_prefix: '',
  name_suffix: 'abi3.so',
  c_args: python_headers,
  # The process may hold other copies of the libraries that are linked in statically.
  link_args: ['-Wl,--exclude-libs,ALL', '-Wl,-Bsymbolic'],
  include_directories: client_lib_include,
  link_with: client_objects,
  dependencies: client_dependencies,
  install: get_option('wheel'),
  install_dir: python.get_install_dir(pure: false),
  install_tag: 'python-runtime',
)

if not get_option('wheel')
  subdir_done()
endif

# The rest of the wheel, which takes whatever has the install tag python-runtime.
package_dir = python.get_install_dir(pure: false) / 'axdsp'
python.install_sources('_axdsp_programs.py', pure: false)
foreach name, program : {'axdsp': cli_program, 'axdsp-server': server_program}
  custom_target(
    name,
    input: program,
    output: name,
    command: [find_program('install'), '-s', '@INPUT@', '@OUTPUT@'],
    install: true,
    install_dir: package_dir / 'bin',
    install_tag: 'python-runtime',
  )
endforeach

if onnx_prefix != ''
  custom_target(
    input: onnx_plugin,
    output: 'onnx.so',
    command: [find_program('install'), '-s', '@INPUT@', '@OUTPUT@'],
    install: true,
    install_dir: package_dir / 'plugins',
    install_tag: 'python-runtime',
  )
endif

custom_target(
  output: 'v1',
  command: [python, files('../stubs.py'), '@OUTPUT@'],
  depend_files: schema_files,
  install: true,
  install_dir: package_dir,
  install_tag: 'python-runtime',
)

install_subdir(
  '../src/axdsp',
  install_dir: package_dir,
  strip_directory: true,
  exclude_directories: 'v1',
  install_tag: 'python-runtime',
)
