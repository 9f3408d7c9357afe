gfortran -fopenmp -g "$(dirname "$0")/halo.f90" -o halo && exec ./halo
