# Each name is a processor, defined in the file of that name.
families += {
  'filter': [
    'adaptive_lattice_notch_filter',
    'adaptive_lnc',
    'anti_alias_filter',
    'butterworth_filter',
    'butterworth_zero_phase',
    'chebyshev_filter',
    'comb_filter',
    'cwt',
    'decimate',
    'filter',
    'filterbank',
    'filterbank_design',
    'filtfilt',
    'fir_filter',
    'fir_hilbert_envelope',
    'fir_hilbert_filter',
    'gaussian_smoothing_filter',
    'kaiser_filter',
    'parks_mcclellan_fir',
  ],
}

# What the processors of this family share.
processor_sources += files(
  'bank.c',
  'cascade.c',
  'common.c',
  'convolver.c',
  'equiripple.c',
  'windowed.c',
)
