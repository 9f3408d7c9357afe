# openmp.sh gnu|llvm critical|regions|one_works|one_naps
here=$(dirname "$0")
[ "$1" = llvm ] && runtime=-lomp5 || runtime=-lgomp
if [ "$2" = critical ]; then
    gfortran -g -fopenmp -c "$here/critical_section.f90" -o team.o && gfortran team.o $runtime -o team
else
    cc -O2 -fopenmp -c "$here/openmp_team.c" -o team.o && cc team.o $runtime -o team
fi || exit
echo begun
OMP_NUM_THREADS=2 OMP_WAIT_POLICY=active exec ./team "$2"
