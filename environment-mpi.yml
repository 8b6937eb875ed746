# For the tests of a model that is split over ranks. scoria itself is built without MPI.
channels:
  - conda-forge
dependencies:
  - mpich=5.0
