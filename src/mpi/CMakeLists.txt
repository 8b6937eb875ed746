# MPI is opened at run time, so nothing of it is needed here.
scoria_layer(mpi USES base LINKS ${CMAKE_DL_LIBS})
