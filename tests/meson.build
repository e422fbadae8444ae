cmocka_dep = dependency('cmocka', required: get_option('tests'))
if cmocka_dep.found()
  subdir('unit')
endif
subdir('system/c_client')
subdir('system/extend/plugins')
subdir('system/server')
if get_option('fuzz')
  subdir('fuzz')
endif
if get_option('bench')
  subdir('bench')
endif
