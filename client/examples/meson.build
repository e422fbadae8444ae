# The examples in other languages are built by scripts/build-example.sh.
executable('relabel', 'c/relabel.c', dependencies: axdsp_dep)
