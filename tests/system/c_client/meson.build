# The programs that the tests in this folder drive.
executable('recode', 'recode.c', dependencies: wire_dep)
