# Each name is a processor, defined in the file of that name.
families += {
  'learn': [
    'covariance',
    'csp',
    'decide',
    'kalman',
    'lda',
    'lrr',
    'mdm',
    'pca',
    'ridge',
    'tangent_space',
    'whiten',
  ],
}

# What the processors of this family share.
processor_sources += files(
  'classifier.c',
  'estimators.c',
  'riccati.c',
  'riemann.c',
)
