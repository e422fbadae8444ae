# fuzz_NAME.c is a libFuzzer target; its value here is what it links.
link_harness_dep = declare_dependency(sources: files('link_harness.c'), dependencies: server_dep)
fuzz_targets = {
  'calibration': host_dep,
  'engine': rig_dep,
  'formula': rig_dep,
  'grpc_framing': link_harness_dep,
  'nng_framing': link_harness_dep,
  'pipeline_text': rig_dep,
  'readers': formats_read_dep,
  'request': [codec_dep, xxhash_library_dep],
  'response': codec_dep,
  'snapshot': host_dep,
  'token': auth_dep,
}

fuzzers = []
foreach name, dependencies : fuzz_targets
  fuzzers += executable(
    'fuzz_' + name,
    'fuzz_' + name + '.c',
    c_args: '-Wno-missing-prototypes',
    link_args: '-fsanitize=fuzzer',
    dependencies: dependencies,
  )
endforeach
alias_target('fuzzers', fuzzers)
