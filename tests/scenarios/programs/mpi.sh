# mpi.sh PROGRAM RANKS [ARGUMENTS]: ranks on this machine alone, which leave nothing behind outside the job's folder.
# The program is mpi_ranks.c under `openmpi`, `openmpi-tcp` or `mpich`; or `mpi4py` or `lammps`, under Open MPI.
program=$1 ranks=$2 here=$(dirname "$0") library=openmpi
shift 2
export PATH HOME=$PWD TMPDIR=$PWD OMPI_MCA_btl_vader_backing_directory=$PWD OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_plm=isolated UCX_TLS=self,sysv
launcher=(mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none)
case $program in
    mpich) library=mpich launcher=(mpirun.mpich -launcher fork -iface lo) ;;
    openmpi-tcp) OMPI_MCA_btl=self,tcp ;;
esac
case $program in
    mpi4py) command=(/usr/bin/python3 "$here/mpi_ranks.py") ;;
    lammps) command=(lmp -log none -screen none -in "$here/melt.lammps") ;;
    *) "mpicc.$library" -O2 -pthread -o ranks "$here/mpi_ranks.c" && command=(./ranks) || exit ;;
esac
exec "${launcher[@]}" -n "$ranks" "${command[@]}" "$@"
