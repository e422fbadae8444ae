# Each of these is compiled once for every instruction set and real type.
kernel_sources = files(
  'adaptive.c',
  'column_median.c',
  'combine.c',
  'destripe.c',
  'entry.c',
  'evoked.c',
  'fft.c',
  'fir.c',
  'fold.c',
  'fractional_delay.c',
  'iir.c',
  'lanewise.c',
  'level.c',
  'linear.c',
  'matrix.c',
  'moments.c',
  'montage.c',
  'periodogram.c',
  'pointwise.c',
  'polar.c',
  'power_sum.c',
  'reference.c',
  'spikes.c',
)

simd_levels = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  simd_levels += {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx2', '-mfma', '-mavx512f', '-mavx512vl', '-mavx512dq', '-mavx512bw'],
  }
endif

kernel_libs = []
foreach level, flags : simd_levels
  foreach bits : ['32', '64']
    kernel_libs += static_library(
      'ax_kernels_@0@_f@1@'.format(level, bits),
      kernel_sources,
      c_args: flags + ['-DAX_LEVEL=' + level, '-DAX_REAL_BITS=' + bits],
      include_directories: [processors_include, proto_include],
    )
  endforeach
endforeach

processor_sources += files(
  'fft_planning.c',
  'matrix_pack.c',
)
