# test_NAME.c is a CMocka program; its value here is what it links.
unit_tests = {
}

foreach name, dependencies : unit_tests
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: [cmocka_dep, dependencies])
  test(name, program, protocol: 'tap', env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'}, timeout: 900)
endforeach
